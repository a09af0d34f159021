"""A forest's leaf size and columns per node, chosen out of bag by a few trees.

One set of deep trees scores every leaf size: a row stops at the last node on its path that is large enough.
A few trees vary more than the whole forest will, which would favour large leaves. The jackknife removes that.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.task.task import Task

#: On fewer rows, the rows left out of a bag cannot tell the choices apart.
FEWEST_TUNED_ROWS = 100
_LEAF_SIZES = (1, 2, 3, 5, 8, 12, 20, 35, 60, 100, 200, 400)
_FEWEST_LEAVES = 15
#: Larger leaves are tried until this many in a row have been no better.
_PATIENCE = 3
#: The trees of one trial see about this many rows in all.
_TRIAL_ROWS, _FEWEST_TRIAL_TREES, _MOST_TRIAL_TREES = 200_000, 6, 40
#: At most this many estimates are judged for each tree.
_MOST_JUDGED = 15_000
#: Where an estimate of zero would have an infinite loss, this share of it is the baseline's.
_BASELINE_SHARE = 0.05


def count_trial_trees(n_rows: int, n_estimators: int) -> int:
    return max(min(_TRIAL_ROWS // n_rows, n_estimators // 2, _MOST_TRIAL_TREES), _FEWEST_TRIAL_TREES)


def leaf_sizes(n_rows: float) -> list[int]:
    """For a tree on so many rows."""
    return [size for size in _LEAF_SIZES if size == 1 or size * _FEWEST_LEAVES <= n_rows]


def column_counts(n_columns: int, task: Task) -> list[int]:
    """Rising. Classes start from the usual square root, so that a wide table stays cheap."""
    if task.forest_max_features == "sqrt":
        counts = [math.isqrt(n_columns) * factor for factor in (1, 2, 4)]
    else:
        counts = [round(n_columns * share) for share in (0.25, 0.5, 1.0)]
    return sorted({min(max(count, 1), n_columns) for count in counts})


class OutOfBagJudge:
    """Judges sets of trees that were grown on the same resamples."""

    def __init__(
        self, data: Dataset, task: Task, weight: NDArray | None, counts: Sequence[NDArray], n_estimators: int
    ) -> None:
        """`counts` are each tree's resample. The losses are those expected of `n_estimators` trees."""
        self.data, self.task, self.n_estimators = data, task, n_estimators
        left_out = np.array(counts) == 0
        weight = data.weights if weight is None else weight
        rows = np.flatnonzero((left_out.sum(axis=0) >= 2) & (weight > 0))
        most = _MOST_JUDGED // max(task.n_outputs - 1, 1)
        if len(rows) > most:
            rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        self.rows, self.left_out = rows.astype(np.uint32), left_out[:, rows]
        self.y, self.weight = data.y[rows], weight[rows] / weight.max()

    def best_size(self, trees: Sequence[Tree], sizes: Sequence[int]) -> tuple[float, int]:
        """The least loss, and its leaf size. Each loss is averaged with its neighbours, to damp the noise."""
        losses: list[float] = []
        for loss in self.losses(trees, sizes):
            losses.append(loss)
            if len(losses) - np.argmin(losses) > _PATIENCE:
                break
        smooth = np.convolve(np.pad(losses, 1, "edge"), np.ones(3) / 3, "valid")
        return float(smooth.min()), sizes[int(smooth.argmin())]

    def losses(self, trees: Sequence[Tree], sizes: Sequence[int]) -> Iterator[float]:
        """For each of some rising leaf sizes."""
        starts = np.cumsum([0, *(tree.n_nodes for tree in trees[:-1])])
        parent = np.concatenate([np.maximum(t.parent, 0) + at for t, at in zip(trees, starts, strict=True)])
        n_rows = np.concatenate([tree.rows for tree in trees])
        n_rows[starts] = np.iinfo(np.int64).max  # No row climbs past a root.
        values = np.concatenate([tree.value for tree in trees])
        values += _BASELINE_SHARE * self.task.prior_rows * (self.task.baseline(self.data) - values)
        nodes = self._leaves(trees, starts)
        for size in sizes:
            climbing = np.flatnonzero(n_rows[nodes] < size)
            while len(climbing):
                nodes[climbing] = parent[nodes[climbing]]
                climbing = climbing[n_rows[nodes[climbing]] < size]
            with np.errstate(over="ignore", invalid="ignore"):
                loss = self._forest_loss(values.take(nodes, axis=0))
            yield loss

    def _leaves(self, trees: Sequence[Tree], starts: NDArray) -> NDArray[np.int64]:
        """Row after row, its leaf in each tree that left it out."""
        leaves = np.zeros(self.left_out.shape, np.int64)
        for index, (tree, left_out) in enumerate(zip(trees, self.left_out, strict=True)):
            found = find_leaves(pack_routes(tree), self.data.matrix, ThreadBudget(), self.rows[left_out])
            leaves[index, left_out] = found + starts[index]
        return leaves.T[self.left_out.T]

    def _forest_loss(self, votes: NDArray) -> float:
        """The mean of m trees loses L + V / m. Leaving each vote out in turn measures V."""
        n_votes = self.left_out.sum(axis=0)
        firsts = np.cumsum(n_votes) - n_votes
        totals = np.add.reduceat(votes, firsts)
        loss = self.task.losses(totals / n_votes[:, None], self.y)
        others = (totals.repeat(n_votes, axis=0) - votes) / (n_votes - 1).repeat(n_votes)[:, None]
        loss_of_others = np.add.reduceat(self.task.losses(others, self.y.repeat(n_votes)), firsts) / n_votes
        variance = (loss_of_others - loss) * n_votes * (n_votes - 1)
        return float(self.weight @ (loss + variance * (1 / self.n_estimators - 1 / n_votes)))
