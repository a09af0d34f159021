"""Small jobs that between them call every kernel, with every type that it ever gets.

The build fails if a kernel is left out, and the tests fail if a signature is. The kernels of one job share
their inner functions, which a process compiles once.
"""

import warnings
from typing import Any

import numpy as np
import polars as pl

import bocage

#: Only Dask's workers and client call these kernels, and a build starts no cluster.
CLUSTER_MODULES = (
    "bocage.engine.cart.partitions.",
    "bocage.engine.boosting.coordinator",
    "bocage.engine.boosting.worker",
)


def _table(n_rows: int) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    """Columns of each kind, a number to predict, and three classes."""
    random = np.random.default_rng(0)
    amount, count, level = random.normal(size=n_rows), *random.integers(0, 4, (2, n_rows))
    columns = {
        "amount": amount,
        "gaps": np.where(random.random(n_rows) < 0.2, np.nan, count),
        "flag": amount > 0.5,
        "level": pl.Series(level).cast(pl.String),
    }
    number = amount + count + level % 2 + random.normal(size=n_rows)
    return pl.DataFrame(columns), number, np.digitize(number, [1, 3])


def _use(estimator: Any, X: pl.DataFrame, y: np.ndarray, **roles: Any) -> Any:
    with warnings.catch_warnings(action="ignore", category=bocage.BocageWarning):
        estimator.fit(X, y, **roles).predict(X)
    return estimator


def exact_trees() -> None:
    X, number, classes = _table(300)
    bocage.splits(_use(bocage.TreeClassifier(ccp_alpha="cv"), X, classes), X, classes)
    _use(bocage.TreeClassifier(max_depth=2), X.select("flag", "level"), classes)  # Rows repeat.
    bocage.splits(_use(bocage.TreeRegressor(criterion="absolute_error", max_depth=3), X, number), X, number)


def boosting() -> None:
    X, number, classes = _table(300)
    _use(bocage.BoostingClassifier(max_iter=3), X, classes)
    bocage.shap_values(_use(bocage.BoostingRegressor(max_iter=3), X, number), X[:2])
    X, number, _ = _table(300_000)  # Bins then come from a sample.
    _use(bocage.BoostingRegressor(max_iter=1), X, number)


def optimal_trees() -> None:
    X, _, classes = _table(60)
    optimal = {"search": "optimal", "max_depth": 3, "max_leaf_nodes": 4, "cv": 2}
    _use(bocage.TreeClassifier(**optimal, objective="brier"), X, classes)
    counting = bocage.TreeClassifier(**optimal, objective="misclassification")
    _use(counting, X, classes)
    _use(counting, X, classes, sample_weight=np.linspace(1, 2, len(X)))
    X, _, classes = _table(40_000)  # Too many rows to count in 16 bits.
    _use(counting, X.drop("amount"), classes)


def refined_trees_and_forests() -> None:
    X, number, classes = _table(300)
    _use(bocage.TreeClassifier(pairs=True), X, classes)
    _use(bocage.ScorecardRegressor(max_questions=4), X, number)
    X, number, _ = _table(3000)  # Trees that are too deep to be walked as shallow ones.
    _use(bocage.ForestRegressor(3, min_samples_leaf=1), X, number)


#: The longest first, so that the processes finish together.
JOBS = {job.__name__: job for job in (exact_trees, boosting, optimal_trees, refined_trees_and_forests)}
