"""From a guide to the questions of a tree, by lookahead."""

import math
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bocage.engine.boosting.binning import Binning
from bocage.engine.cart.categories import CHARGE_PER_LEVEL
from bocage.engine.cart.state import GrowthLimits
from bocage.engine.nodes import best_first
from bocage.engine.refined import state
from bocage.engine.refined.lookahead import GREEDY, Breadth, ChosenCut, split_node
from bocage.engine.refined.state import OpenNode, SearchTable, new_scratch
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.refined.guide import Guide
from bocage.learn.refined.teacher import outcome_matrix
from bocage.learn.tree.questions import ROOT, Outline
from bocage.model.conditions import Split

#: Questions beyond the budget, to take the place of those that are dropped afterwards.
SPARE_QUESTIONS = 4
#: A teacher has smoothed some of the chance out of a level's mean.
TAUGHT_CHARGE = 0.5


def search_table(guide: Guide, limits: GrowthLimits, by_entropy: bool, noise: float) -> SearchTable:
    """`noise` is the share of the outcomes' variance that a tree leaves. `limits` are for the real rows."""
    labels, weight = guide.labels, guide.weight
    # Under squared error, the first of two classes only mirrors the second.
    labels = labels[:, 1:] if labels.shape[1] == 2 and not by_entropy else labels
    n_real, mean = guide.data.n_rows, np.average(labels, axis=0, weights=weight)
    # Single floats keep their digits only near 1.
    spread = math.sqrt(np.average(np.square(labels - mean).sum(axis=1), weights=weight)) or 1.0
    unit = mean.sum() if by_entropy else spread
    labels = labels / unit if by_entropy else (labels - mean) / unit

    n_sums = labels.shape[1]
    sums = np.zeros((len(labels), -(-(state.FIRST_SUM + n_sums) // state.QUAD) * state.QUAD), np.float32)
    sums[:, state.ROWS], sums[:n_real, state.REAL_ROWS], sums[:, state.WEIGHT] = 1, 1, weight
    sums[:, state.FIRST_SUM : state.FIRST_SUM + n_sums] = labels * weight[:, None]

    # What a question gains by chance on the real outcomes, as in `engine.cart.summary`.
    deviations = np.square((outcome_matrix(guide.data)[:, -n_sums:] - mean) / unit)
    deviations /= 2 * np.maximum(mean / unit, 1e-12) if by_entropy else 1.0
    chance = noise * np.square(guide.data.weights) @ deviations.sum(axis=1) / n_real
    return SearchTable(
        bins=guide.bins.T.ravel(),
        sums=sums.ravel(),
        offsets=np.cumsum([0, *(binning.n_bins + 1 for binning in guide.binnings)], dtype=np.int64),
        by_level=np.array([binning.by_level for binning in guide.binnings]),
        direction=guide.direction,
        n_columns=len(guide.binnings),
        n_sums=n_sums,
        stride=sums.shape[1],
        by_entropy=by_entropy,
        min_rows=float(limits.min_leaf),
        min_weight=limits.min_leaf_weight,
        max_depth=limits.max_depth,
        charge=float(chance * CHARGE_PER_LEVEL * (TAUGHT_CHARGE if guide.taught else 1.0)),
    )


class LookaheadSearch:
    """Finds the questions of one tree. Places are those of an `Outline`."""

    def __init__(self, table: SearchTable, threads: ThreadBudget) -> None:
        self.table, self.threads, self.scratch = table, threads, new_scratch(table)
        self.root = OpenNode(0, len(self.scratch.rows), 0, -math.inf, math.inf)

    def run(self, budget: int, breadth: Breadth, least_share: float) -> dict[int, ChosenCut]:
        """A few more questions than the budget has room for.

        The price is the merit of greedy's last question, or `least_share` of all its merit if that is more.
        """
        greedy = self._extend({}, {ROOT: self.root}, budget - 1)
        merits = [cut.merit for cut in greedy.values()] or [0.0]
        price = max(min(merits), least_share * sum(merits))
        self.scratch.rows.sort()
        cuts: dict[int, ChosenCut] = {}
        leaves: dict[int, OpenNode] = {}
        waiting = [(ROOT, self.root)]
        while waiting:
            place, node = waiting.pop()
            if (cut := self._split(node, price, breadth)) and cut.worth > 0:
                cuts[place] = cut
                waiting += enumerate(cut.children, 2 * place)
            else:
                leaves[place] = node
        return self._extend(cuts, leaves, budget - 1 + SPARE_QUESTIONS)

    def _split(self, node: OpenNode, price: float, breadth: Breadth) -> ChosenCut | None:
        self.threads.advance(0)
        return split_node(self.table, self.scratch, node, price, breadth)

    def _extend(
        self, cuts: dict[int, ChosenCut], leaves: dict[int, OpenNode], n_questions: int
    ) -> dict[int, ChosenCut]:
        """Split leaves greedily, best first, up to so many questions in all."""
        nodes, found = dict(leaves), {}

        def priority(place: int) -> float | None:
            if place and (cut := self._split(nodes[place], 0.0, GREEDY)):
                found[place] = cut
                nodes.update(enumerate(cut.children, 2 * place))
                return -cut.merit
            return None if place else 0.0

        # Place 0 stands for the tree so far, whose children are its leaves.
        order = best_first(lambda place: (2 * place, 2 * place + 1) if place else leaves, priority)
        return cuts | {place: found[place] for place in islice(order, 1, 1 + max(n_questions - len(cuts), 0))}


def outline_from(cuts: dict[int, ChosenCut], guide: Guide) -> Outline:
    return {
        place: as_split(int(guide.positions[cut.column]), guide.binnings[cut.column], cut.goes_left > 0)
        for place, cut in cuts.items()
    }


def as_split(position: int, binning: Binning, goes_left: NDArray[np.bool_]) -> Split:
    missing_left, left = bool(goes_left[binning.n_bins]), goes_left[: binning.n_bins]
    if not binning.by_level:
        threshold = math.inf if left.all() else float(binning.edges[left.sum() - 1])
        return Split(position, threshold, missing_left=missing_left)
    # The last bin holds the rare levels, and unseen ones go with them.
    named = binning.edges[left[:-1] != left[-1]].astype(np.intp)
    return Split(
        position, levels=frozenset(named.tolist()), negated=bool(left[-1]), missing_left=missing_left
    )
