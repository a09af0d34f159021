"""Optimal search beside ConTree and greedy trees, and the time that `alternatives` takes.

    python benchmarks/optimal.py [--parts proofs anytime deep alternatives] [--patience SECONDS] [TABLE ...]

Trees learn from three quarters of each table. The default run leaves out `deep`, which takes twenty seconds
a table, and gives ConTree five seconds for each proof.
"""

import argparse
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tables
from harness import OURS, THREADS, Benchmark, measure
from pycontree import ConTree
from sklearn.model_selection import train_test_split

import bocage

NAMES = ("bank", "raisin", "wilt", "rice", "segment", "page", "room", "fault", "avila", "magic")
PARTS = ("proofs", "anytime", "deep", "alternatives")


class Case(NamedTuple):
    name: str
    X: np.ndarray
    X_test: np.ndarray
    y: np.ndarray
    y_test: np.ndarray

    def accuracy(self, model: Any) -> float:
        return float((model.predict(self.X) == self.y).mean())

    def search(self, depth: int, seconds: float | None = None) -> Any:
        model = bocage.TreeClassifier(search="optimal", max_depth=depth, time_limit=seconds, n_jobs=THREADS)
        return model.fit(self.X, self.y)


def load(names: list[str]) -> Iterator[Case]:
    for seed, name in enumerate(names):
        if tables.SHARED.is_dir():
            X = pd.read_parquet(tables.SHARED / "optimal" / f"{name}.parquet")
            y = X.pop("label")
        else:
            name, X, y, _ = tables.generated(500 * (seed + 1), 6, n_classes=2 + seed % 3, seed=seed)
        yield Case(name, *train_test_split(X.to_numpy(float), y.to_numpy(), test_size=0.25, random_state=0))


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def proofs(cases: list[Case], patience: float) -> bool:
    """Where ConTree is stopped, the ratio is a lower bound and its tree need only be no better."""
    holds = True
    for depth in (2, 3):
        benchmark = Benchmark(f"Proofs at depth {depth} (training accuracy)", tolerance=0)
        for case in cases:
            ours, tree = measure(partial(case.search, depth))
            theirs, peer = measure(partial(ConTree(max_depth=depth, time_limit=patience).fit, case.X, case.y))
            scores = {OURS: case.accuracy(tree), "ConTree": case.accuracy(peer)}
            finished = theirs < 0.98 * patience
            benchmark.record(
                case.name + ", ConTree stopped" * (not finished), {OURS: ours, "ConTree": theirs}, scores
            )
            if not tree.proven_optimal_ or (finished and scores[OURS] != scores["ConTree"]):
                print(f"The optimum differs on {case.name}.")
                holds = False
        holds &= benchmark.finish()
    return holds


def anytime(cases: list[Case]) -> bool:
    print(
        "\n### Depth 3 in one second\n\n| Table | Seconds | Points below the optimum |\n| --- | --- | --- |"
    )
    holds = True
    for case in cases:
        best = case.accuracy(case.search(3))
        seconds, tree = timed(partial(case.search, 3, 1.0))
        gap = 100 * (best - case.accuracy(tree))
        print(f"| {case.name} | {seconds:.2f} | {gap:.2f} |", flush=True)
        holds &= gap <= 0.5 and seconds <= 1.1
    largest = max(cases, key=lambda case: case.X.size)
    for limit in (1.0, 4.0):
        tracemalloc.start()
        seconds, _ = timed(partial(largest.search, 5, limit))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"\n{largest.name} at depth 5, limit {limit:g} s: {seconds:.2f} s, peak {peak / 1e6:.1f} MB.")
        holds &= seconds <= 1.1 * limit
    return holds


def deep(cases: list[Case]) -> bool:
    holds = True
    for depth in (4, 5):
        print(f"\n### Depth {depth} in ten seconds (held-out accuracy)\n")
        print("| Table | Seconds | Proven | Greedy | Optimal |\n| --- | --- | --- | --- | --- |")
        gains = []
        for case in cases:
            seconds, tree = timed(partial(case.search, depth, 10.0))
            greedy = bocage.TreeClassifier(max_depth=depth).fit(case.X, case.y)
            before, after = (model.score(case.X_test, case.y_test) for model in (greedy, tree))
            print(
                f"| {case.name} | {seconds:.2f} | {tree.proven_optimal_} | {before:.3f} | {after:.3f} |",
                flush=True,
            )
            gains.append(100 * (after - before))
            holds &= seconds <= 11
        print(f"\nMean gain {statistics.mean(gains):.1f} points, median {statistics.median(gains):.1f}.")
        holds &= statistics.mean(gains) > 0
    return holds


def alternatives() -> bool:
    holds = True
    for table in tables.load(["adult"]):
        model = bocage.TreeClassifier(n_jobs=THREADS).fit(table.X, table.y)
        seconds, found = measure(partial(bocage.alternatives, model, table.X, table.y))
        print(f"\nAlternatives on {table.label}: {len(found.trees) - 1} found in {seconds:.2f} s.")
        holds &= seconds < 5
    return holds


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=("proofs", "anytime", "alternatives"))
    parser.add_argument("--patience", type=float, default=5.0)
    options = parser.parse_args()
    cases = list(load(options.names))
    cases[0].search(3)  # Compiles, if need be.
    parts = {
        "proofs": partial(proofs, cases, options.patience),
        "anytime": partial(anytime, cases),
        "deep": partial(deep, cases),
        "alternatives": alternatives,
    }
    results = [parts[name]() for name in options.parts]
    return all(results)


if __name__ == "__main__":
    sys.exit(not main())
