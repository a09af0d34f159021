"""How often 95% intervals hold the truth, on simulated tables of 1,000 rows. The target is 92% to 98%.

Each figure pools the intervals of tables of noise, of steps and of slopes.

Usage: python benchmarks/interval_coverage.py [TABLES_PER_SIGNAL] [TREE ...]
"""

import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from coverage_tables import DESIGNS, SIGNALS, bin_coverage, coverage

TREES = {
    "default": {},
    "pruned": {"ccp_alpha": "cv"},
    "depth 2": {"max_depth": 2, "search": "greedy"},
    "20 leaves": {"max_leaf_nodes": 20, "search": "greedy"},
    "leaves of 20": {"min_samples_leaf": 20, "ccp_alpha": 0.0},
}


def share_held(runs: Iterable[dict[str, list[bool]]], source: str) -> float:
    return float(np.mean([hit for held in runs for hit in held[source]]))


def main(n_tables: int, trees: Sequence[str]) -> None:
    heads = [*trees, "other rows", "calibration", "groups", "map bins"]
    print(" " * 21, *(f"{head:>12}" for head in heads))
    for name in DESIGNS:
        by_tree = [[coverage(name, signal, n_tables, **TREES[tree]) for signal in SIGNALS] for tree in trees]
        shares = [share_held(signals, "training") for signals in by_tree]
        shares.append(share_held(chain(*by_tree), "supplied"))
        shares += bin_coverage(name, 3 * n_tables).values()
        print(f"{name:21}", *(f"{share:12.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100, sys.argv[2:] or list(TREES))
