"""The depth curve against `validation_curve`, and `stability` against the same loop on scikit-learn.

python benchmarks/studies.py [TABLE ...]
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from harness import OURS, THREADS, Benchmark
from sklearn import tree
from sklearn.model_selection import KFold, validation_curve
from tables import SHARED, TABLES, Table, load

import bocage

DEFAULT = ["shots", "small", "digits", "spam", "letter", "california"]
DEPTHS, RESAMPLES = 20, 100
TABLES["shots"] = lambda: Table(
    "shots", (rows := pd.read_csv(SHARED / "shots_train.csv"))[["distance", "x", "y"]], rows["points"], False
)


def models(table: Table, **settings: float | str) -> Iterator:
    """Ours, fitted, then scikit-learn's."""
    ours = bocage.TreeClassifier if table.classify else bocage.TreeRegressor
    yield ours(n_jobs=THREADS, **{"ccp_alpha": 0} | settings).fit(table.X, table.y)
    yield (tree.DecisionTreeClassifier if table.classify else tree.DecisionTreeRegressor)(**settings)


def time_depths(benchmark: Benchmark, table: Table) -> None:
    """The quality is the best cross-validated accuracy or R² that the curve finds."""
    (ours, peer), folds = models(table), KFold(5, shuffle=True, random_state=0)

    def our_curve() -> np.ndarray:
        curve = bocage.depth_curve(ours, table.X, table.y, max_depth=DEPTHS, cv=folds)
        return curve.cv_accuracy if table.classify else curve.cv_score

    def their_curve() -> np.ndarray:
        options = {"param_name": "max_depth", "param_range": range(1, DEPTHS + 1), "cv": folds}
        return validation_curve(peer, table.X, table.y, n_jobs=THREADS, **options)[1].mean(axis=1)

    benchmark.run(table.label, {OURS: our_curve, "scikit-learn": their_curve}, lambda _, scores: scores.max())


def time_stability(benchmark: Benchmark, table: Table, label: str, **settings: float | str) -> None:
    """scikit-learn only refits and predicts: it is spared the matching of questions."""
    ours, peer = models(table, **settings)
    X, y = table.X.to_numpy(np.float32), table.y.to_numpy()

    def resample(seed: int) -> np.ndarray:
        rows = np.random.default_rng(seed).integers(len(y), size=len(y))
        return type(peer)(**settings).fit(X[rows], y[rows]).predict(X[:3_000])

    def their_loop() -> np.ndarray:
        with ThreadPoolExecutor(THREADS) as pool:
            return np.std(list(pool.map(resample, range(RESAMPLES))), axis=0)

    def our_loop() -> object:
        return bocage.stability(ours, table.X, table.y, n_resamples=RESAMPLES)

    benchmark.run(f"{table.label}, {label}", {OURS: our_loop, "scikit-learn": their_loop})


def main(names: list[str]) -> bool:
    tables = [table.numeric() for table in load(names or DEFAULT)]
    depths = Benchmark(f"Depth curve to depth {DEPTHS} (target 30×)", tolerance=0.02)
    for table in tables:
        time_depths(depths, table)
    held = depths.finish()
    resamples = Benchmark(f"Stability over {RESAMPLES} resamples (target 10× on the shots)")
    for table in tables if names else tables[:1]:
        time_stability(resamples, table, "depth 3", max_depth=3, min_samples_leaf=len(table.y) // 11)
        alpha = next(models(table, ccp_alpha="cv")).ccp_alpha_
        time_stability(resamples, table, "pruned", ccp_alpha=alpha)
        time_stability(resamples, table, "unpruned")
    return resamples.finish() and held


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
