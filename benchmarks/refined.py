"""The default tree on generated tables where the truth is known.

    python benchmarks/refined.py [skewed] [noise] [decoys] [large] [classes]

`large` times the whole default fit beside one unpruned scikit-learn tree, on tables of 100,000 rows and more.
`classes` gives the peak memory of the process, so run it alone.
"""

import resource
import statistics
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
from harness import OURS, THREADS, Benchmark
from quality import FOLDER, held_out
from sklearn import tree
from tables import load

import bocage

DECOYED = ("credit", "churn", "concrete", "carseats", "titanic", "california", "oj", "jobs")
LARGE = ("diabetes", "motor", "insurance", "flights", "kddcup")


def skewed() -> None:
    def table(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng(seed)
        X = random.normal(size=(n_rows, 6))
        return X, np.exp(0.7 * X[:, 0] + 0.4 * X[:, 1] + 0.5 * random.normal(size=n_rows))

    fresh = table(50_000, 1_000)
    for name, alpha in (("refined", "auto"), ("greedy", "cv")):
        scores = [
            bocage.TreeRegressor(ccp_alpha=alpha).fit(*table(1_000, seed)).score(*fresh) for seed in range(30)
        ]
        print(f"1,000 skewed rows, mean R² of 30 {name} trees: {statistics.mean(scores):.3f}")


def noise() -> None:
    n_bare = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        n_rows = random.choice([60, 200, 1_000, 3_000])
        X = pd.DataFrame(random.normal(size=(n_rows, random.choice([3, 10])))).add_prefix("x")
        X["level"] = random.integers(0, 8, n_rows).astype(str)
        if seed % 2:
            model = bocage.TreeClassifier().fit(X, random.random(n_rows) < random.choice([0.1, 0.5]))
        else:
            model = bocage.TreeRegressor().fit(X, random.normal(size=n_rows))
        n_bare += model.get_n_leaves() == 1
    print(f"Pure noise: one leaf in {n_bare} of 100 tables")


def decoys() -> None:
    losses = []
    for name in DECOYED:
        table, random = pd.read_parquet(FOLDER / f"{name}.parquet"), np.random.default_rng(0)
        X, y, fold = table.drop(columns=["target", "fold"]), table["target"], table["fold"].to_numpy()
        added = {f"noise{count}": random.integers(0, count, len(X)).astype(str) for count in (20, 200, 2_000)}
        make = bocage.TreeRegressor if pd.api.types.is_numeric_dtype(y) else bocage.TreeClassifier
        plain, decoyed = (
            held_out(make, columns, y, fold).skill
            for columns in (X, X.assign(id=random.permutation(len(X)), **added))
        )
        losses.append(plain - decoyed)
        print(f"{name}: {plain:.3f}, and with an id and three columns of noise, {decoyed:.3f}")
    print(f"Mean skill lost to the decoys: {statistics.mean(losses):.4f}")


def large() -> None:
    benchmark = Benchmark("The default fit against one unpruned tree")
    for table in load(LARGE):
        kind, codes = "Classifier" if table.classify else "Regressor", table.numeric()
        ours, peer = getattr(bocage, "Tree" + kind)(n_jobs=THREADS), getattr(tree, "DecisionTree" + kind)()
        calls = {
            OURS: partial(ours.fit, table.X, table.y),
            "scikit-learn": partial(peer.fit, codes.X, codes.y),
        }
        benchmark.run(table.label, calls)
    benchmark.finish()


def classes() -> None:
    random, y = np.random.default_rng(0), np.arange(40_000) % 2_000
    X = random.normal(size=(2_000, 10))[y] + 0.3 * random.normal(size=(len(y), 10))
    bocage.TreeClassifier().fit(X[:300], y[:300] % 40)
    start = time.perf_counter()
    model = bocage.TreeClassifier(n_jobs=THREADS).fit(X, y)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"2,000 classes: {model.get_n_leaves():,} leaves in {seconds:.1f} s, with a peak of {peak} MB")


if __name__ == "__main__":
    for check in (skewed, noise, decoys, large, classes):
        if check.__name__ in (sys.argv[1:] or [check.__name__]):
            check()
