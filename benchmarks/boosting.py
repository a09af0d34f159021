"""Fitting 100 rounds of 31 leaves, beside LightGBM, XGBoost and HistGradientBoosting.

    python benchmarks/boosting.py [TABLE ...]

Besides the names in `tables.py`, `huge` is five million generated rows. It, `kddcup` and `fashion` take
minutes. Quality is held-out skill.
"""

import sys
from functools import partial

import lightgbm
import xgboost
from harness import OURS, THREADS, Benchmark, held_out_skill
from sklearn import ensemble
from tables import TABLES, generated, load
from threadpoolctl import threadpool_limits

import bocage

DEFAULT = ["small", "spam", "ames", "california", "adult", "diamonds", "digits", "tall_binary"]
TABLES["huge"] = lambda: generated(6_250_000, n_classes=2)


def contenders(classify: bool, threads: int = THREADS) -> dict:
    task = "Classifier" if classify else "Regressor"
    shared = {"max_iter": 100, "max_leaf_nodes": 31, "l2_regularization": 0.0, "early_stopping": False}
    return {
        OURS: getattr(bocage, "Boosting" + task)(**shared, max_features=1.0, n_jobs=threads),
        "LightGBM": getattr(lightgbm, "LGBM" + task)(n_jobs=threads, verbose=-1),
        "XGBoost": getattr(xgboost, "XGB" + task)(
            n_estimators=100,
            learning_rate=0.1,
            grow_policy="lossguide",
            max_leaves=31,
            max_depth=0,
            reg_lambda=0,
            n_jobs=threads,
        ),
        "HistGradientBoosting": getattr(ensemble, "HistGradientBoosting" + task)(**shared),
    }


def main(names: list[str]) -> bool:
    benchmark = Benchmark("Boosting fit, 100 rounds of 31 leaves")
    for table in load(names):
        train, test = table.numeric().split()
        calls = {name: partial(one.fit, train.X, train.y) for name, one in contenders(table.classify).items()}
        benchmark.run(train.label, calls, lambda _, model, test=test: held_out_skill(model, test))
    return benchmark.finish()


if __name__ == "__main__":
    with threadpool_limits(THREADS):
        sys.exit(not main(sys.argv[1:] or DEFAULT))
