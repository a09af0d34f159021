"""Choosing how an ensemble's trees are walked, and sharing rows among threads."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import Tree
from bocage.engine.predict.deep import pack_deep
from bocage.engine.predict.shallow import columns_asked, pack_shallow
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget

#: Rows times trees, for one kernel call: enough to be worth a thread, and not so many as to hold Ctrl-C up.
_LEAST_VISITS = 20_000
_MOST_VISITS = 5_000_000
_LEAST_ROWS = 128


class PackedTrees:
    """Trees made ready to predict. `first_score` is, per tree, the first score that its leaves add to."""

    def __init__(self, trees: Sequence[Tree], first_score: Sequence[int]) -> None:
        self.trees, self.first_score, self.used = trees, first_score, columns_asked(trees)
        self.width = max(first + tree.value.shape[1] for tree, first in zip(trees, first_score, strict=True))
        self.packed = pack_shallow(trees, first_score, self.used) or pack_deep(trees, first_score, self.used)

    def sum_leaves(self, matrix: Matrix, n_scores: int, threads: ThreadBudget) -> NDArray[np.float64]:
        if self.width > n_scores or (len(self.used) and self.used[-1] >= matrix.n_columns):
            raise ValueError("The trees need a score or a column that is not there.")
        totals, packed = np.zeros((matrix.n_rows, n_scores)), self.packed
        if packed is None:
            for tree, first in zip(self.trees, self.first_score, strict=True):
                leaves = find_leaves(pack_routes(tree), matrix, threads)
                totals[:, first : first + tree.value.shape[1]] += tree.value[leaves]
        elif matrix.n_rows:
            least, most = (
                visits // len(self.trees) + _LEAST_ROWS for visits in (_LEAST_VISITS, _MOST_VISITS)
            )
            spans = threads.spans(matrix.n_rows, least, most)
            threads.map(lambda span: packed.add_leaves(matrix.cells, *span, totals), spans)
        return totals
