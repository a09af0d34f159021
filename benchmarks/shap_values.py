"""SHAP values against the shap package, on the very same trees.

python benchmarks/shap_values.py [TABLE ...]

shap explains scikit-learn's forests itself, on one thread, and hands boosting models to their own libraries.
"""

import sys

import lightgbm
import numpy as np
import shap
import tables
import xgboost
from harness import OURS, THREADS, Benchmark
from sklearn import ensemble

import bocage

DEFAULT = ["small", "digits", "spam", "ames", "california", "adult"]
#: By name: the regressor, the classifier, their settings, and how many rows to explain.
SOURCES = {
    "a forest of 20 trees": (
        ensemble.RandomForestRegressor,
        ensemble.RandomForestClassifier,
        {"n_estimators": 20},
        64,
    ),
    "LightGBM": (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier, {"verbose": -1}, 500),
    "XGBoost": (xgboost.XGBRegressor, xgboost.XGBClassifier, {}, 500),
}


def run(benchmark: Benchmark, table: tables.Table, source: object, n_rows: int) -> None:
    model = bocage.convert(source, table.X).set_params(n_jobs=THREADS)
    explainer = shap.TreeExplainer(source)
    rows = table.X[:n_rows]
    calls = {
        OURS: lambda: bocage.shap_values(model, rows).values,
        "shap": lambda: explainer.shap_values(rows, check_additivity=False),
    }
    theirs = calls["shap"]()
    benchmark.run(
        table.label, calls, lambda _, values: 1 - np.abs(values - theirs).max() / np.abs(theirs).max()
    )


def main(names: list[str]) -> int:
    loaded, agreed = [table.numeric() for table in tables.load(names)], True
    for title, (regressor, classifier, settings, n_rows) in SOURCES.items():
        benchmark = Benchmark(
            f"SHAP values of {n_rows} rows, {title} (quality: agreement with shap)", tolerance=1e-4
        )
        for table in loaded:
            source = (classifier if table.classify else regressor)(**settings, n_jobs=THREADS, random_state=0)
            run(benchmark, table, source.fit(table.X, table.y), n_rows)
        agreed &= benchmark.finish()
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or DEFAULT))
