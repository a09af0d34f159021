"""Fitting a forest, beside scikit-learn, scikit-learn-intelex, YDF and ranger.

    python benchmarks/forests.py [--trees N] [--peers NAME ...] [TABLE ...]

Each has scikit-learn's defaults: unpruned trees, and the square root of the columns for classes or all of
them for a number. Missing values are filled with medians for all, since two peers take none. intelex keeps
its default of 256 bins; the others are exact. `huge` is five million generated rows.
"""

import argparse
import math
import sys
from functools import partial

import sklearn.ensemble
import sklearnex.ensemble
from harness import OURS, THREADS, Benchmark, deep_forest, held_out_skill, measure
from peers import R, Ydf
from tables import TABLES, Table, generated, load

import bocage

DEFAULT = ["small", "spam", "letter", "california", "adult", "diamonds", "diabetes", "wide", "tall_classes"]
PEERS = ["scikit-learn", "intelex", "YDF", "ranger"]
TABLES["huge"] = lambda: generated(6_250_000, n_classes=2)


def timed(name: str, train: Table, test: Table, n_trees: int) -> tuple[float, float]:
    task = "Classifier" if train.classify else "Regressor"
    n_tried = int(math.sqrt(train.X.shape[1])) if train.classify else train.X.shape[1]
    if name == "ranger":
        sizes = f"num.trees = {n_trees}, mtry = {n_tried}, min.node.size = 1, num.threads = {THREADS}"
        rest = "probability = classify, oob.error = FALSE, verbose = FALSE"
        fit = f'ranger::ranger(dependent.variable.name = "target", data = train, {sizes}, {rest})'
        model = R(train, test, fit, "predict(model, test, verbose = FALSE)$predictions")
        return model.seconds, held_out_skill(model, test)
    if name == "YDF":
        options = {"max_depth": -1, "winner_take_all": False, "compute_oob_performances": False}
        call = Ydf(
            "RandomForestLearner", train, num_trees=n_trees, num_candidate_attributes=n_tried, **options
        ).fit
    else:
        library = {OURS: bocage, "scikit-learn": sklearn.ensemble, "intelex": sklearnex.ensemble}[name]
        forest = getattr(library, ("Forest" if name == OURS else "RandomForest") + task)
        forest(2, n_jobs=THREADS).fit(train.X[:500], train.y[:500])
        settings = deep_forest(train.classify) | {"n_jobs": THREADS, "random_state": 0}
        call = partial(forest(n_trees, **settings).fit, train.X, train.y)
    seconds, model = measure(call)
    return seconds, held_out_skill(model, test)


def main() -> bool:
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=DEFAULT)
    parser.add_argument("--trees", type=int, default=40)
    parser.add_argument("--peers", nargs="+", default=PEERS, choices=PEERS)
    options = parser.parse_args()
    benchmark = Benchmark(f"Forest fit, {options.trees} trees", tolerance=0.02)
    for table in load(options.tables):
        table = table.numeric()
        train, test = table._replace(X=table.X.fillna(table.X.median())).split()
        found = {name: timed(name, train, test, options.trees) for name in (OURS, *options.peers)}
        benchmark.record(
            train.label, *({name: pair[part] for name, pair in found.items()} for part in (0, 1))
        )
    return benchmark.finish()


if __name__ == "__main__":
    sys.exit(not main())
