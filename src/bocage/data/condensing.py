"""Scored rows in bounded space: rows that are alike become one that stands for them all.

Rows are alike when they share their labels (class, leaf, group) and the leading bits of their measures
(prediction, error). As few bits are dropped as keep the table within its bound, and usually none is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.matrix import Matrix, hash_rows
from bocage.engine.runtime.threads import ThreadBudget

#: The most numbers in a condensed table.
MOST_CELLS = 2**22
#: How many bits of each double are dropped, step by step. The last step keeps its sign and power of two.
_STEPS = (0, 32, 38, 41, 43, 45, 46, 47, 48, 49, 50, 51, 52)


class Condensed(NamedTuple):
    """Arrays have a row for each field, and a column for each set of rows."""

    labels: NDArray[np.int64]
    measures: NDArray[np.float64]
    #: The target, the exposure, then the predicted values, of one row of the set.
    example: NDArray[np.float64]
    #: The example is the row with the least of these hashes, so that no order of merging changes it.
    priority: NDArray[np.uint64]
    #: The rows, their weight, and their squared weights.
    sums: NDArray[np.float64]
    step: int = 0

    def take(self, sets: NDArray) -> "Condensed":
        return Condensed._make([*(array[..., sets] for array in self[:5]), self.step])


def _joined(parts: Sequence[Condensed]) -> Condensed:
    arrays = (np.concatenate(same, axis=-1) for same in zip(*(part[:5] for part in parts), strict=True))
    return Condensed._make([*arrays, max(part.step for part in parts)])


def condense(parts: Sequence[Condensed]) -> Condensed:
    whole = _joined(parts)
    labels, measures, example, priority, sums, first_step = whole
    most = MOST_CELLS // (len(labels) + len(measures) + len(example) + len(sums) + 1)
    for step in range(first_step, len(_STEPS)):
        cut = (measures.view(np.int64) >> _STEPS[step] << _STEPS[step]).view(np.float64)
        keys = hash_rows(Matrix([*labels, *cut]), ThreadBudget())
        ordered = np.sort(keys)
        starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
        if len(starts) <= most:
            break
    order = np.lexsort((priority, keys))
    return whole.take(order[starts])._replace(sums=np.add.reduceat(sums[:, order], starts, axis=1), step=step)


def in_pieces(parts: Sequence[Condensed], most: int) -> tuple[Condensed, NDArray[np.intp]]:
    """The parts end to end, with each set of rows cut into equal pieces; and the part of each piece.

    There are about `most` pieces, unless there are more sets. A cutoff can then fall among rows that tie.
    """
    whole = _joined(parts)
    rows = whole.sums[0].astype(np.int64)
    counts = np.minimum(rows, np.ceil(rows * (most / rows.sum())).astype(np.int64))
    sets = np.repeat(np.arange(len(rows)), counts)
    places = np.arange(len(sets)) - (np.cumsum(counts) - counts)[sets]
    own_rows = (rows[sets] + places) // counts[sets]
    pieces = whole.take(sets)
    sums = np.vstack([own_rows, pieces.sums[1:] * (own_rows / rows[sets])])
    owners = np.repeat(np.arange(len(parts)), [part.sums.shape[1] for part in parts])
    return pieces._replace(sums=sums), owners[sets]
