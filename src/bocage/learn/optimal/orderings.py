"""The questions that the search may ask, as orderings of the rows: a question is a cut of one of them.

A number has one ordering, or two if values are missing: with those last, and first. A category has enough
orderings for every set of its levels to be a cut of one, as long as its levels are few.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart import state
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import NodeMeasurer, Outline, cells_of

#: Up to this many levels, of which "missing" is one, every set is tried. They take ten orderings.
MOST_EXHAUSTED = 6
_MOST_CLASSES = 4
#: Among many levels, those with fewer rows than either of these stay together, or they would fit noise.
_RARE_ROWS, _RARE_SHARE = 20, 0.01


class Ordering(NamedTuple):
    """An order of the rows by one column's codes."""

    position: int
    #: For each of the column's codes, its place in the ordering. None keeps the codes' own order.
    keys: NDArray | None = None


class Orderings:
    """Every ordering of a table that the search cuts."""

    def __init__(self, measurer: NodeMeasurer, greedy: Outline) -> None:
        self.measurer, grower = measurer, measurer.grower
        self.all: list[Ordering] = []
        #: The categories of which only some sets are tried.
        self.sampled: list[int] = []
        for position, column in enumerate(grower.ranks.columns):
            if grower.split_kind[position] == state.ORDERED:
                missing_first = [np.roll(np.arange(column.n_codes), -1)] if column.has_missing else []
                keys: list = [None, *missing_first]
            elif column.n_codes <= MOST_EXHAUSTED:
                keys = _every_set(column.n_codes)
            else:
                self.sampled.append(position)
                keys = self._by_target(position) + _asked(grower, position, greedy)
            self.all += [Ordering(position, key) for key in keys]

    def keys_of(self, ordering: Ordering) -> NDArray:
        codes = self.measurer.grower.ranks.columns[ordering.position].codes[self.measurer.rows]
        return codes if ordering.keys is None else ordering.keys[codes]

    def _by_target(self, position: int) -> list[NDArray]:
        """Levels in order of their mean target, or of their share of each of the commonest classes."""
        grower, rows = self.measurer.grower, self.measurer.rows
        n_codes, codes = grower.ranks.columns[position].n_codes, self.keys_of(Ordering(position))
        group = np.arange(n_codes)
        if grower.split_kind[position] == state.MANY_LEVELS:
            group[np.bincount(codes, minlength=n_codes) < max(_RARE_ROWS, _RARE_SHARE * len(rows))] = n_codes
        groups, weight, target = group[codes], self.measurer.weight[rows], grower.target[rows]
        targets = [target]
        if not grower.task.has_one_figure:
            commonest = np.argsort(-np.bincount(target.astype(np.intp), weight), kind="stable")
            targets = [target == label for label in commonest[:_MOST_CLASSES]]
        totals = np.bincount(groups, weight, n_codes + 1)
        totals[totals == 0] = 1.0
        means = [np.bincount(groups, weight * amounts, n_codes + 1) / totals for amounts in targets]
        return [mean.argsort(kind="stable").argsort()[group] for mean in means]


def _every_set(n_codes: int) -> list[NDArray]:
    """The last code stays right. The sets of the others fall into chains, each set holding the one before.

    This is the symmetric chain decomposition, which has the fewest chains possible.
    """
    chains: list[list[set[int]]] = [[set()]]
    for code in range(n_codes - 1):
        longer = [[*chain, chain[-1] | {code}] for chain in chains]
        chains = longer + [[part | {code} for part in chain[:-1]] for chain in chains if chain[1:]]
    return [
        np.array([sum(code not in part for part in chain) for code in range(n_codes)]) for chain in chains
    ]


def _asked(grower: TreeGrower, position: int, outline: Outline) -> list[NDArray]:
    """An ordering with one cut for each of the outline's questions on a column."""
    column = grower.ranks.columns[position]
    example = np.empty(column.n_codes, np.intp)
    example[column.codes] = np.arange(len(column.codes))
    cells = cells_of(grower, position, example)
    asked = dict.fromkeys(question for question in outline.values() if question.position == position)
    return [(~question.sends_left(cells)).astype(np.intp) for question in asked]
