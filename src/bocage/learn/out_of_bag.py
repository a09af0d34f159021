"""Judging a forest on its own table: each row by the trees whose resample left it out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.columns.matrix import Matrix
from bocage.engine.predict.walk import find_leaves
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.model import Model

_CURVE_POINTS = 25
#: Each tree's permutation test uses at most this many of its rows.
_MOST_PERMUTED = 20_000


def judge_out_of_bag(
    model: Model, data: Dataset, counts_of: Callable[[int], Any], permute: bool
) -> tuple[NDArray[np.float64], dict[str, Any]]:
    """Each row's values, NaN where every tree saw it; and the figures that go into the model's record."""
    n_trees = len(model.trees)
    total, n_votes = np.zeros((data.n_rows, data.target.n_outputs)), np.zeros(data.n_rows)
    stops = set(np.geomspace(1, n_trees, _CURVE_POINTS).round().astype(int).tolist())
    curve: dict[str, list] = {"n_trees": [], "skill": []}
    record: dict[str, Any] = {"out_of_bag": curve}
    outcomes = data.without_features()
    for index, (tree, routes) in enumerate(zip(model.trees, model.routes, strict=True)):
        rows = np.flatnonzero(counts_of(index) == 0).astype(np.uint32)
        total[rows] += tree.value[find_leaves(routes, data.matrix, data.threads, rows)]
        n_votes[rows] += 1
        if index + 1 in stops and len(judged := np.flatnonzero(n_votes)):
            estimates, weights = total[judged] / n_votes[judged, None], model.class_weights
            sums = model.task.score_sums(estimates, outcomes.take(judged), class_weights=weights)
            if np.isnan(sums.skill):
                continue
            record["held_out"] = {"skill": sums.skill, "accuracy": sums.accuracy, "n_rows": sums.n_rows}
            curve["n_trees"].append(index + 1)
            curve["skill"].append(sums.skill)
    if permute:
        record["out_of_bag"] = curve | _importances(model, data, counts_of)
    with np.errstate(invalid="ignore"):
        return total / n_votes[:, None], record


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
