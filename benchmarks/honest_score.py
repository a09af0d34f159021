"""Whether a tree's cross-validated score is what it scores on fresh rows, on average over many tables.

Usage: python benchmarks/honest_score.py [TABLES] [default|pruned]

It fails if the score is more than 0.01 from what the folds' own models score on fresh rows, or more than 0.01
above what the final model scores, beyond two standard errors of the simulation.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from fresh_rows import CASES, TOLERANCE, simulate


def main(n_tables: int = 2_000, tree: str = "default") -> int:
    print(f"{'':20}{'best size':>10}{'score':>10}{'folds':>10}{'model':>10}   score less folds   less model")
    failed = False
    for case in CASES:
        found = simulate(case, n_tables, tree)
        gaps = found[:, [1]] - found[:, 2:]
        gap, error = gaps.mean(axis=0), gaps.std(axis=0) / n_tables**0.5
        failed |= (np.array([abs(gap[0]), gap[1]]) > TOLERANCE + 2 * error).any()
        means = "".join(f"{mean:10.3f}" for mean in found.mean(axis=0))
        print(
            f"{case:20}{means}   {gap[0]:+.3f} ± {error[0]:.3f}   {gap[1]:+.3f} ± {error[1]:.3f}", flush=True
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:2]), *sys.argv[2:]))
