"""Single trees beside scikit-learn, YDF and rpart.

    python benchmarks/trees.py [--only full|depth6|pruned|predict] [--sklearn-only] [TABLE ...]

Quality is held-out skill for the pruned tree. At equal settings it is the skill in training, since each
library breaks ties in its own way; YDF's is not compared for classes, which it splits by entropy.
"""

import argparse
import sys
from functools import partial

import numpy as np
from harness import OURS, THREADS, Benchmark, held_out_skill, measure
from peers import R, Ydf
from sklearn import tree
from tables import Table, load

import bocage

DEFAULT = [
    "spam",
    "ames",
    "letter",
    "california",
    "bank",
    "adult",
    "diamonds",
    "diabetes",
    "flights",
    "kddcup",
]
DEFAULT += ["small", "wide", "tall_classes", "tall_binary", "tall"]


def ours(table: Table, **parameters):
    return (bocage.TreeClassifier if table.classify else bocage.TreeRegressor)(n_jobs=THREADS, **parameters)


def theirs(table: Table, **parameters):
    return (tree.DecisionTreeClassifier if table.classify else tree.DecisionTreeRegressor)(
        random_state=0, **parameters
    )


def grow(benchmark: Benchmark, train: Table, test: Table, others: bool, depth: int | None) -> None:
    calls = {
        OURS: partial(ours(train, max_depth=depth, ccp_alpha=0).fit, train.X, train.y),
        "scikit-learn": partial(theirs(train, max_depth=depth).fit, train.X, train.y),
    }
    if others:
        # YDF counts the root as a level, and splits classes by entropy.
        calls["YDF"] = Ydf(
            "CartLearner", train, max_depth=depth + 1 if depth else -1, validation_ratio=0.0
        ).fit

    def quality(name: str, model) -> float:
        return np.nan if name == "YDF" and train.classify else held_out_skill(model, train)

    benchmark.run(train.label, calls, quality)


def fit_pruned(benchmark: Benchmark, train: Table, test: Table, others: bool) -> None:
    ours(train, ccp_alpha="cv").fit(train.X[:500], train.y[:500])
    measured = {
        OURS: measure(partial(ours(train, ccp_alpha="cv").fit, train.X, train.y)),
        "unpruned scikit-learn": measure(partial(theirs(train).fit, train.X, train.y)),
    }
    if others:
        fit = "rpart::rpart(target ~ ., train, cp = 1e-4, xval = 5, maxsurrogate = 0)"
        best = 'rpart::prune(model, model$cptable[which.min(model$cptable[, "xerror"]), "CP"])'
        rpart = R(train, test, fit, f"predict({best}, test)")
        measured["rpart"] = rpart.seconds, rpart
    benchmark.record(
        train.label,
        {name: seconds for name, (seconds, _) in measured.items()},
        {name: held_out_skill(model, test) for name, (_, model) in measured.items()},
    )


def predict(
    benchmark: Benchmark, train: Table, test: Table, depth: int | None, n_rows: int, as_array: bool
) -> None:
    train = train._replace(X=train.X[:30_000], y=train.y[:30_000])
    X = test.X.iloc[np.random.default_rng(0).integers(len(test.X), size=n_rows)]
    seen, X = (train.X.to_numpy(float), np.ascontiguousarray(X, float)) if as_array else (train.X, X)
    models = {OURS: ours(train, max_depth=depth, ccp_alpha=0), "scikit-learn": theirs(train, max_depth=depth)}
    benchmark.run(
        train.label, {name: partial(model.fit(seen, train.y).predict, X) for name, model in models.items()}
    )


def main() -> bool:
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=DEFAULT)
    parser.add_argument("--only", nargs="+", default=["full", "depth6", "pruned", "predict"])
    parser.add_argument("--sklearn-only", action="store_true")
    options = parser.parse_args()
    splits = [table.numeric().split() for table in load(options.tables)]
    fits = {
        "full": ("Unpruned tree", partial(grow, depth=None)),
        "depth6": ("Depth 6", partial(grow, depth=6)),
        "pruned": ("Pruned by cross-validation", fit_pruned),
    }
    held = True
    for title, run in (fits[name] for name in options.only if name in fits):
        benchmark = Benchmark(title, tolerance=0.02)
        for train, test in splits:
            run(benchmark, train, test, not options.sklearn_only)
        held &= benchmark.finish()
    for depth, n_rows, as_array in [
        (8, 100_000, False),
        (None, 100_000, True),
        (8, 1, False),
        (8, 1, True),
    ] * ("predict" in options.only):
        benchmark = Benchmark(
            f"Predicting {n_rows:,} rows of {'NumPy' if as_array else 'pandas'}, depth {depth or 'unlimited'}"
        )
        for train, test in splits:
            predict(benchmark, train, test, depth, n_rows, as_array)
        benchmark.finish()
    return held


if __name__ == "__main__":
    sys.exit(not main())
