"""Time the reason column for a million rows beside `predict`. The target is under three times as long.

Usage: python benchmarks/reasons.py [TABLE ...]
"""

import sys

import numpy as np
from harness import OURS, THREADS, Benchmark
from tables import Table, load

import bocage

ROWS = 1_000_000
TABLES = ("tall_binary", "spam", "california", "bank", "adult", "diamonds")


def run(benchmark: Benchmark, table: Table) -> bool:
    """Whether each reason belongs to one leaf."""
    estimator = bocage.TreeClassifier if table.classify else bocage.TreeRegressor
    model = estimator(n_jobs=THREADS).fit(table.X, table.y)
    rows = table.X.iloc[np.random.default_rng(0).integers(len(table.X), size=ROWS)]
    calls = {OURS: lambda: bocage.explain(model, rows).reasons(), "predict": lambda: model.predict(rows)}
    benchmark.run(f"{table.name}, {model.get_n_leaves():,} leaves", calls)
    return calls[OURS]().n_unique() >= len(np.unique(model.apply(rows)))


def main() -> None:
    benchmark = Benchmark(f"Reasons for {ROWS:,} rows (the target is a ratio above 0.33)")
    sound = [run(benchmark, table) for table in load(sys.argv[1:] or TABLES)]
    sys.exit(not (benchmark.finish() and all(sound)))


if __name__ == "__main__":
    main()
