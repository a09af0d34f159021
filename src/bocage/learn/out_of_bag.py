"""Judging a forest on its own table: each row by the trees whose resample left it out."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.columns.matrix import Matrix
from bocage.engine.predict.walk import add_leaf_values, find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.model import Model
from bocage.task.sums import ScoreSums

_CURVE_POINTS = 25
#: Rows times trees, whose leaves are held at once.
_MOST_WALKED = 2_000_000
#: Each tree's permutation test uses at most this many of its rows.
_MOST_PERMUTED = 20_000


class Votes:
    """The values that a forest's trees give to the rows of a table, where each tree votes on only some."""

    def __init__(self, model: Model, data: Dataset, rows_of: Callable[[int], NDArray]) -> None:
        self.model, self.data, self.rows_of, self.n_trees = model, data, rows_of, 0
        self.total, self.count = np.zeros((data.n_rows, data.target.n_outputs)), np.zeros(data.n_rows)

    def up_to(self, stop: int) -> Self:
        """Add the votes of the trees before this one. They are added in order, on any number of threads."""
        threads, model = self.data.threads, self.model

        def walk(index: int) -> tuple[NDArray, NDArray]:
            rows, routes = self.rows_of(index).astype(np.uint32), pack_routes(model.trees[index])
            return find_leaves(routes, self.data.matrix, ThreadBudget(), rows), rows

        step = max(threads.size, _MOST_WALKED // self.data.n_rows)
        for first in range(self.n_trees, stop, step):
            indices = range(first, min(first + step, stop))
            for index, (leaves, rows) in zip(indices, threads.map(walk, indices), strict=True):
                add_leaf_values(model.trees[index].value, leaves, rows, self.total)
                self.count[rows] += 1
        self.n_trees = stop
        return self

    @property
    def means(self) -> NDArray[np.float64]:
        """NaN for a row without a vote."""
        with np.errstate(invalid="ignore"):
            return self.total / self.count[:, None]

    def score(self, chosen: NDArray[np.bool_] | None = None) -> ScoreSums | None:
        """Of some rows that have a vote, by default all of them. None if they give no skill."""
        if not len(judged := np.flatnonzero(self.count if chosen is None else chosen)):
            return None
        estimates = self.total[judged] / self.count[judged, None]
        outcomes, weights = self.data.without_features().take(judged), self.model.class_weights
        sums = self.model.task.score_sums(estimates, outcomes, class_weights=weights)
        return None if np.isnan(sums.skill) else sums


def out_of_bag_votes(model: Model, data: Dataset, counts_of: Callable[[int], Any]) -> Votes:
    return Votes(model, data, lambda index: np.flatnonzero(counts_of(index) == 0))


def judge_out_of_bag(
    model: Model, data: Dataset, counts_of: Callable[[int], Any], permute: bool
) -> tuple[NDArray[np.float64], dict[str, Any]]:
    """Each row's values, NaN where every tree saw it; and the figures that go into the model's record."""
    votes = out_of_bag_votes(model, data, counts_of)
    curve: dict[str, list] = {"n_trees": [], "skill": []}
    record: dict[str, Any] = {"out_of_bag": curve}
    for stop in np.unique(np.geomspace(1, len(model.trees), _CURVE_POINTS).round().astype(int)).tolist():
        if sums := votes.up_to(stop).score():
            record["held_out"] = {"skill": sums.skill, "accuracy": sums.accuracy, "n_rows": sums.n_rows}
            curve["n_trees"].append(stop)
            curve["skill"].append(sums.skill)
    if permute:
        record["out_of_bag"] = curve | _importances(model, data, counts_of)
    return votes.means, record


def _importances(model: Model, data: Dataset, counts_of: Callable[[int], Any]) -> dict[str, list[float]]:
    """Breiman's measure: the skill that a tree loses on its own left-out rows when one column is shuffled."""
    unit = np.average(model.task.baseline_losses(data), weights=data.weight) or 1.0
    threads = data.threads.stage("shuffling columns", len(model.trees))

    def rises(index: int) -> NDArray[np.float64]:
        random = np.random.default_rng([model.settings["random_state"], index])
        rows = random.permutation(np.flatnonzero(counts_of(index) == 0))[:_MOST_PERMUTED]
        found, part, routes = np.zeros(data.matrix.n_columns), data.take(rows), model.routes[index]

        def mean_loss(columns: Any) -> float:
            values = model.trees[index].value[find_leaves(routes, Matrix(columns), ThreadBudget())]
            values = model.task.unweighted(values, model.class_weights)
            return float(np.average(model.task.losses(values, part.y), weights=part.weight))

        columns = list(part.matrix.columns)
        before = mean_loss(columns) if len(rows) else 0.0
        for column in routes.used.tolist() if len(rows) else ():
            # The rows are in random order, so moving each value on by one shuffles them.
            shuffled = [*columns[:column], np.roll(columns[column], 1), *columns[column + 1 :]]
            found[column] = mean_loss(shuffled) - before
        threads.advance(1)
        return found / unit

    by_tree = np.array(threads.map(rises, range(len(model.trees))))
    errors = by_tree.std(axis=0) / np.sqrt(len(by_tree))
    return {"importance": by_tree.mean(axis=0).tolist(), "importance_error": errors.tolist()}
