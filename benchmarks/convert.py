"""The time to convert 100 trees of 31 leaves, and prediction against the library that they came from.

python benchmarks/convert.py [TABLE ...]
"""

import sys

import lightgbm
import numpy as np
import tables
import xgboost
from harness import OURS, THREADS, Benchmark, measure
from sklearn import ensemble
from threadpoolctl import threadpool_limits

import bocage

DEFAULT = ["small", "spam", "ames", "california", "adult", "diamonds"]
#: By name: the regressor, the classifier and their settings.
SOURCES = {
    "RandomForest": (
        ensemble.RandomForestRegressor,
        ensemble.RandomForestClassifier,
        {"max_leaf_nodes": 31, "max_features": "sqrt", "n_jobs": THREADS},
    ),
    "HistGradientBoosting": (
        ensemble.HistGradientBoostingRegressor,
        ensemble.HistGradientBoostingClassifier,
        {"early_stopping": False},
    ),
    "LightGBM": (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier, {"verbose": -1, "n_jobs": THREADS}),
    "XGBoost": (
        xgboost.XGBRegressor,
        xgboost.XGBClassifier,
        {"max_leaves": 31, "grow_policy": "lossguide", "enable_categorical": True, "n_jobs": THREADS},
    ),
}


def run(benchmark: Benchmark, name: str, table: tables.Table, source: object) -> None:
    bocage.convert(source, table.X)  # Compiles, if need be.
    seconds, model = measure(lambda: bocage.convert(source, table.X))
    model.set_params(n_jobs=THREADS)
    method = "predict_proba" if table.classify else "predict"
    calls = {OURS: lambda: getattr(model, method)(table.X), name: lambda: getattr(source, method)(table.X)}
    theirs = calls[name]()
    benchmark.run(
        f"{table.label}, converted in {seconds * 1e3:.0f} ms",
        calls,
        lambda _, values: 1 - np.abs(values - theirs).max() / np.abs(theirs).max(),
    )


def main(names: list[str]) -> int:
    loaded, agreed = list(tables.load(names)), True
    for name, (regressor, classifier, settings) in SOURCES.items():
        benchmark = Benchmark(
            f"Prediction from a converted {name} (quality: agreement with it)", tolerance=1e-5
        )
        for table in loaded:
            table = table.numeric() if name == "RandomForest" else table
            source = (classifier if table.classify else regressor)(**settings, random_state=0)
            run(benchmark, name, table, source.fit(table.X, table.y))
        agreed &= benchmark.finish()
    return int(not agreed)


if __name__ == "__main__":
    with threadpool_limits(THREADS):
        sys.exit(main(sys.argv[1:] or DEFAULT))
