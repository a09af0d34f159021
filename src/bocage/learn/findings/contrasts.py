"""The comparisons of rows that a tree proposes, and how clear each must be for the search that found it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri_exp

from bocage.data.dataset import Dataset
from bocage.data.schema import Kind
from bocage.model.conditions import Split
from bocage.model.model import Model

#: The chance of any false finding of one kind.
_LEVEL = 0.025
#: Neighbouring thresholds part nearly the same rows. All of a column's count for this many separate tries.
_MOST_CUTS = 20
#: Likewise, all the formulas of two columns count for this many.
_FORMULAS_PER_PAIR = 10
_FEWEST_ROWS = 10
#: Two effects that differ by less than this share of the larger are much the same.
_LEAST_DIFFERENCE = 0.25
_MOST_INTERACTIONS = 12


@dataclass(frozen=True, eq=False)
class Contrast:
    """The rows of a node, parted by the question of one split into two cells, or of two into four.

    Cells go left before right, by the first split and then by the second.
    """

    context: int
    splits: tuple[int, ...]
    #: Per output: the first cell's mean less the second's; of four cells, less the same for the last two.
    sizes: NDArray[np.float64]
    #: The same in rough standard errors, which allow for no other column.
    z: NDArray[np.float64]
    #: How many standard errors it takes to be believed.
    needed: float


class Proposals:
    """The questions at some of a tree's splits, each put to all of some rows."""

    def __init__(self, model: Model, data: Dataset, splits: Sequence[int]) -> None:
        self.tree, self.task, self.data, self.splits = model.tree, model.task, data, splits
        self.goes_left: dict[int, NDArray[np.bool_]] = {}
        self.inside = {0: np.ones(data.n_rows, bool)}
        for node in splits:
            split, left = Split.at(self.tree, node), int(self.tree.left[node])
            cells = np.asarray(data.matrix.columns[split.position], np.float64)
            self.goes_left[node] = sent = split.sends_left(cells)
            self.inside[left], self.inside[left + 1] = self.inside[node] & sent, self.inside[node] & ~sent

    def column(self, node: int) -> int:
        return int(self.tree.column[node])

    def _inputs(self, node: int) -> set[int]:
        return set(self.data.schema.sources(self.column(node)))

    def above(self, node: int) -> Iterator[int]:
        while node:
            node = int(self.tree.parent[node])
            yield node

    def cells(self, context: int, splits: Sequence[int]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows of a contrast, and the cell of each."""
        rows = np.flatnonzero(self.inside[context])
        cell = np.zeros(len(rows), np.intp)
        for node in splits:
            cell = 2 * cell + ~self.goes_left[node][rows]
        return rows, cell

    def reversals(self) -> Iterator[tuple[Contrast, Contrast, int]]:
        """Per ordered column, the two splits that most clearly go opposite ways, and for which output."""
        ordered = [node for node in self.splits if math.isfinite(self.tree.threshold[node])]
        for column in dict.fromkeys(map(self.column, ordered)):
            nodes = [node for node in ordered if self.column(node) == column]
            steps = [step for node in nodes if len(nodes) > 1 and (step := self._contrast(node, (node,)))]
            if len(steps) < 2:
                continue
            clarity = np.array([step.z / step.needed for step in steps])
            output = self.clearest(np.minimum(clarity.max(axis=0), -clarity.min(axis=0)))
            pair = [steps[clarity[:, output].argmax()], steps[clarity[:, output].argmin()]]
            if pair[0].z[output] > 0 > pair[1].z[output]:
                lower, upper = sorted(pair, key=lambda step: self.tree.threshold[step.context])
                yield lower, upper, output

    def interactions(self) -> list[tuple[Contrast, int]]:
        """The clearest pairs of a split and one below it: among the upper one's rows, and among all rows."""
        pairs = {
            (context, self._questions[upper], self._questions[node]): (context, (upper, node))
            for node in reversed(self.splits)
            for upper in self.above(node)
            for context in (0, upper)
            if self._inputs(upper).isdisjoint(self._inputs(node))
        }
        contrasts = [contrast for pair in pairs.values() if (contrast := self._contrast(*pair))]
        found = [(contrast, self.clearest(np.abs(contrast.z))) for contrast in contrasts]
        found = [(contrast, output) for contrast, output in found if contrast.z[output]]
        found.sort(key=lambda pair: -abs(pair[0].z[pair[1]]) / pair[0].needed)
        return found[:_MOST_INTERACTIONS]

    def clearest(self, by_output: NDArray) -> int:
        focus = self.task.focus()
        return int(by_output.argmax()) if focus is None else focus

    @cached_property
    def _questions(self) -> dict[int, bytes]:
        """Equal for splits that ask the same."""
        return {node: np.packbits(sent).tobytes() for node, sent in self.goes_left.items()}

    @cached_property
    def _weights(self) -> NDArray[np.float64]:
        return self.data.weights

    @cached_property
    def _spreads(self) -> NDArray[np.float64]:
        outputs = range(self.task.n_outputs)
        return np.array([np.std(self.task.outcomes(self.data.y, output)) or 1.0 for output in outputs])

    def _contrast(self, context: int, splits: tuple[int, ...]) -> Contrast | None:
        (rows, cell), n_cells = self.cells(context, splits), 2 ** len(splits)
        counts = np.bincount(cell, minlength=n_cells)
        if counts.min() < _FEWEST_ROWS:
            return None
        means = self.task.measures(self.data.y[rows], self._weights[rows], cell, n_cells)
        effects = means[::2] - means[1::2]
        sizes = effects[0] - effects[1:].sum(axis=0)
        sizes[np.abs(sizes) < _LEAST_DIFFERENCE * np.abs(effects).max(axis=0)] = 0
        z = sizes / (self._spreads * math.sqrt((1 / counts).sum()))
        return Contrast(context, splits, sizes, z, self._needed(context, splits))

    def _needed(self, context: int, splits: Sequence[int]) -> float:
        """Bonferroni's bound over every contrast that any tree could propose.

        Each depth of context has half the allowance of the one above it, and twice the sides to share it.
        """
        way = list(self.above(context))
        tries = sum(self._log_tries[self.column(node)] for node in (*way, *splits))
        tries += (2 * len(way) + 1) * math.log(2)
        if len(splits) == 2:  # Two different columns, in either order.
            tries += math.log((1 - 1 / self.data.matrix.n_columns) / 2)
        if self.task.focus() is None:
            tries += math.log(self.task.n_outputs)
        return -float(ndtri_exp(math.log(_LEVEL / 2) - tries))

    @cached_property
    def _log_tries(self) -> dict[int, float]:
        """By column, the logarithm of the number of columns times that of its own questions."""
        tries = {}
        for position in set(map(self.column, self.splits)):
            n_values = max(len(np.unique(self.data.matrix.columns[position])), 2)
            if self.data.schema.columns[position].kind == Kind.CATEGORY:
                n_questions = 2 ** (n_values - 1) - 1
            else:
                n_questions = min(n_values - 1, _MOST_CUTS)
            if self.data.schema.columns[position].formula:
                n_questions *= _FORMULAS_PER_PAIR * self.data.matrix.n_columns
            tries[position] = math.log(self.data.matrix.n_columns * n_questions)
        return tries
