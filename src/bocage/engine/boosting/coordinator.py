"""Choosing one boosted tree from histograms that are gathered elsewhere, by `worker`, a level at a time.

Best-first growth splits one leaf at a time. A coordinator instead splits every leaf that best-first growth
would if nothing lay below the nodes seen so far. Once that adds none, it keeps just the true splits.
"""

from itertools import count, islice

import numpy as np
from numpy.typing import NDArray

from bocage.engine.boosting.booster import Grown
from bocage.engine.boosting.choose import CHOICE_BITS
from bocage.engine.boosting.columns import draw_columns
from bocage.engine.boosting.growth import pick_column, set_steps, set_units, split_node
from bocage.engine.boosting.leaves import weight_scale
from bocage.engine.boosting.state import JOB, NODE, BoostingLimits
from bocage.engine.boosting.team import TeamArrays, judge_columns, total_of
from bocage.engine.boosting.worker import LevelSplits
from bocage.engine.nodes import best_first
from bocage.engine.runtime.intrinsics import as_int, pointers
from bocage.engine.runtime.jit import kernel


class Coordinator:
    """Chooses the splits of one tree, and says which histograms it needs next."""

    def __init__(self, team: TeamArrays, round_number: int, score: int, sums: NDArray) -> None:
        """`team` lends its terms and scratch space, and has no rows. `sums` are from `differentiate`."""
        self.team, self.limits, self.score = team, team.limits, score
        self.jobs, self.nodes = np.zeros(1, JOB), np.zeros(1, NODE)
        self.jobs["round"], self.jobs["score"] = round_number, score
        self.nodes["low"], self.nodes["high"] = -np.inf, np.inf
        _open(self.limits, self.jobs, *sums.tolist())
        self.scales = float(self.jobs["gradient_scale"][0]), float(self.jobs["hessian_scale"][0])
        self.histograms = np.empty((4 * min(self.limits.max_leaves, 32), team.table.first_cell[-1]), np.int64)
        self.splits = LevelSplits(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, 256), np.uint8))
        #: The nodes whose histograms are needed next; and their siblings, whose histograms follow.
        self.wanted, self.derived = np.zeros(1, np.int64), np.empty(0, np.int64)
        self.chosen: list[int] = []

    def _with_histograms(self) -> TeamArrays:
        return self.team._replace(space=self.team.space._replace(histograms=self.histograms.ravel()))

    def learn(self, histograms: NDArray[np.int64]) -> None:
        """Take those of the `wanted` nodes, and split what now deserves it."""
        # Row by row, as a Dask worker gets each large temporary afresh from the system, which is slow.
        for slot, histogram in zip(self.nodes["slot"][self.wanted].tolist(), histograms, strict=True):
            self.histograms[slot] = histogram
        for slot, histogram in zip(self.nodes["slot"][self.derived].tolist(), histograms, strict=False):
            self.histograms[slot] -= histogram
        _examine(self._with_histograms(), self.nodes, self.jobs, np.concatenate([self.wanted, self.derived]))
        self.chosen = self._best_first()
        parents = np.array(self.chosen, np.int64)
        parents = parents[self.nodes["left"][parents] == 0]
        n_old, goes_right = len(self.nodes), np.zeros((len(parents), 256), np.uint8)
        self.nodes = nodes = np.concatenate([self.nodes, np.zeros(2 * len(parents), NODE)], dtype=NODE)
        _split(self._with_histograms(), nodes, self.jobs, parents, goes_right)
        new = LevelSplits(parents, nodes["column"][parents], goes_right)
        self.splits = LevelSplits._make(np.concatenate([self.splits[at], new[at]]) for at in range(len(new)))

        left = np.arange(n_old, len(nodes), 2)
        smaller = left + (nodes["rows"][left + 1] < nodes["rows"][left])
        larger = 2 * left + 1 - smaller
        nodes["slot"][smaller], nodes["slot"][larger] = (left + 1) // 2, nodes["slot"][parents]
        if len(self.splits.parent) >= len(self.histograms):
            self.histograms = np.pad(self.histograms, ((0, len(self.splits.parent)), (0, 0)))
        # The last split of a full tree can only lose its place, so its children never get one.
        last = self.chosen[-1] if len(self.chosen) == self.limits.max_leaves - 1 and self.chosen else -1
        growing = (nodes["rows"][larger] >= 2 * self.limits.min_rows) & (
            nodes["depth"][larger] < self.limits.max_depth
        )
        self.wanted, self.derived = smaller[growing & (parents != last)], larger[growing & (parents != last)]

    def _best_first(self) -> list[int]:
        """A tie goes to the node that best-first growth would have made first."""
        choices, lefts = self.nodes["choice"].tolist(), self.nodes["left"].tolist()
        made = count()
        ranked = best_first(
            lambda node: (lefts[node], lefts[node] + 1) if lefts[node] else (),
            lambda node: (-(choices[node] >> CHOICE_BITS), next(made)) if choices[node] else None,
        )
        return list(islice(ranked, self.limits.max_leaves - 1))

    def _in_charge(self) -> NDArray[np.intp]:
        """Per node: itself, or if it lies below a split that was not kept, the leaf that holds its rows."""
        holder, kept = np.arange(len(self.nodes)), set(self.chosen)
        for split, parent in enumerate(self.splits.parent.tolist()):
            if parent not in kept:
                holder[2 * split + 1 : 2 * split + 3] = holder[parent]
        return holder

    def close(self) -> NDArray[np.float64]:
        """What to add to the scores of each node's rows."""
        _close(self.limits, self.nodes, self.jobs)
        return self.nodes["value"][self._in_charge()]

    def grown(self, weights: NDArray[np.int64] | None) -> Grown:
        """`weights` are from `Descent.settle`, where rows have any."""
        nodes, chosen = self.nodes, np.array(self.chosen, np.intp)
        nodes["weight"] = nodes["rows"]
        if weights is not None:
            nodes["weight"] = np.bincount(self._in_charge(), weights / _weight_scale(self.limits), len(nodes))
        lefts = np.zeros(len(nodes), np.int64)
        lefts[chosen] = 2 * np.arange(len(chosen)) + 1
        order = np.append(0, nodes["left"][chosen, None] + np.arange(2))
        tree = nodes[order]
        tree["left"] = lefts[order]
        return Grown(tree.tobytes(), self.scales[1] / self.scales[0] ** 2)


@kernel
def _open(limits: BoostingLimits, jobs: NDArray, size: float, curvature: float, square: float) -> None:
    set_units(pointers(limits), jobs[0], size, curvature, square)


@kernel
def _examine(arrays: TeamArrays, nodes: NDArray, jobs: NDArray, examined: NDArray) -> None:
    team, job, zero = pointers(arrays), jobs[0], as_int(0)
    for index in examined:
        node = nodes[index]
        node["gradient"], node["packed"] = total_of(team, node, zero)
        node["rows"] = node["packed"] & ((1 << team.limits.count_bits) - 1)
        draw_columns(team, nodes, index, job, zero)
        judge_columns(team, node, job, zero, zero, zero, team.table.n_columns)
        pick_column(team, node, zero)


@kernel
def _split(arrays: TeamArrays, nodes: NDArray, jobs: NDArray, parents: NDArray, goes_right: NDArray) -> None:
    team = pointers(arrays)
    for split in range(len(parents)):
        split_node(team, nodes, jobs[0], parents[split])
        for index in range(256):
            goes_right[split, index] = team.shards.goes_right[index]


@kernel
def _close(limits: BoostingLimits, nodes: NDArray, jobs: NDArray) -> None:
    set_steps(pointers(limits), nodes, jobs[0])
    for index in range(len(nodes)):
        nodes[index]["value"] *= limits.learning_rate


@kernel
def _weight_scale(limits: BoostingLimits) -> float:
    return weight_scale(pointers(limits))
