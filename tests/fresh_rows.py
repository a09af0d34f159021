"""Tables from which fresh rows can be drawn, for the tests of the score and `benchmarks/honest_score.py`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage import TreeClassifier, TreeRegressor
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.model import Model

TOLERANCE = 0.01
TREES = {"default": {}, "pruned": {"ccp_alpha": "cv"}}
_FRESH_ROWS, _FUTURES = 3_000, 40

Table = tuple[NDArray, NDArray]


class SimulatedTable(NamedTuple):
    """A table, and a way to draw the rows that could have come after its first so many."""

    X: NDArray
    y: NDArray
    roles: dict[str, NDArray]
    fresh: Callable[[int, int], Table]
    #: A walk's spread differs wildly between draws, so its losses are set against the expected one.
    variance: float | None = None


def _signal(X: NDArray) -> NDArray:
    return (X[:, 0] > 0) + 0.6 * X[:, 1] * (X[:, 2] > 0)


def independent(random: np.random.Generator, n_rows: int, strength: float, classes: bool) -> SimulatedTable:
    def draw(count: int) -> Table:
        X = random.normal(size=(count, 5))
        y = strength * _signal(X) + random.normal(size=count)
        return X, (y > strength / 2).astype(int) if classes else y

    return SimulatedTable(*draw(n_rows), {}, lambda *_: draw(_FRESH_ROWS))


def grouped(random: np.random.Generator) -> SimulatedTable:
    def draw(n_groups: int) -> Table:
        X = np.repeat(random.normal(size=(n_groups, 5)), 5, axis=0)
        X = 0.8 * X + 0.6 * random.normal(size=X.shape)
        noise = np.repeat(random.normal(size=n_groups), 5) + random.normal(size=len(X))
        return X, 1.5 * _signal(X) + 0.7 * noise

    return SimulatedTable(*draw(60), {"groups": np.arange(300) // 5}, lambda *_: draw(_FRESH_ROWS // 5))


def in_time(random: np.random.Generator) -> SimulatedTable:
    return independent(random, 600, 1.5, False)._replace(roles={"time": np.arange(600)})


def random_walks(random: np.random.Generator) -> SimulatedTable:
    walks = random.normal(size=(600, 5)).cumsum(axis=0)

    def futures(known: int, count: int) -> Table:
        rows = (walks[known - 1] + random.normal(size=(_FUTURES, count, 5)).cumsum(axis=1)).reshape(-1, 5)
        return rows[:, 1:], rows[:, 0]

    return SimulatedTable(walks[:, 1:], walks[:, 0], {"time": np.arange(600)}, futures, variance=500 / 6)


CASES: dict[str, Callable[[np.random.Generator], SimulatedTable]] = {
    "noise, 100 rows": partial(independent, n_rows=100, strength=0, classes=False),
    "numbers, 100 rows": partial(independent, n_rows=100, strength=1.5, classes=False),
    "numbers, 300 rows": partial(independent, n_rows=300, strength=1.5, classes=False),
    "classes, 100 rows": partial(independent, n_rows=100, strength=1.5, classes=True),
    "classes, 300 rows": partial(independent, n_rows=300, strength=1.5, classes=True),
    "60 groups of 5": grouped,
    "time, steady": in_time,
    "time, random walks": random_walks,
}


def _predict(model: Model, X: NDArray) -> NDArray:
    """A number, or the chance of the second class."""
    return model.values(Matrix(list(np.ascontiguousarray(X.T))), ThreadBudget())[:, -1]


def _fresh_skill(table: SimulatedTable, trials: Sequence[tuple[Model, int, int]]) -> float:
    """Each trial is a model, the number of rows that it learnt from, and the number that it is scored on."""
    outcomes, estimates = [], []
    for model, n_known, n_scored in trials:
        X, y = table.fresh(n_known, n_scored)
        outcomes.append(y)
        estimates.append(_predict(model, X))
    y = np.concatenate(outcomes)
    return 1 - np.mean((y - np.concatenate(estimates)) ** 2) / (table.variance or y.var())


def _scores(table: SimulatedTable, settings: Mapping[str, Any]) -> Iterator[float]:
    estimator = TreeClassifier if table.y.dtype.kind == "i" else TreeRegressor
    model = estimator(n_jobs=1, **settings).fit(table.X, table.y, **table.roles).model_
    assert model.sizes and model.sizes.validated and model.fold_models
    yield model.sizes.validated.skill[model.sizes.chosen]
    spread = table.y[100:].var() / table.variance if table.variance else 1.0
    yield 1 - (1 - model.record["cross_validated"]["skill"]) * spread
    pairs = zip(model.fold_models.models, model.fold_models.plan.folds, strict=True)
    yield _fresh_skill(table, [(one, len(train), len(test)) for one, (train, test) in pairs])
    yield _fresh_skill(table, [(model, len(table.y), len(table.y) // 6)])


def simulate(case: str, n_tables: int, tree: str = "pruned") -> NDArray:
    """Per table: the best size's figure, the score, and the folds' and the model's skill on fresh rows."""
    tables = (CASES[case](np.random.default_rng(seed)) for seed in range(n_tables))
    return np.array([list(_scores(table, TREES[tree])) for table in tables])
