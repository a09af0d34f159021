"""Count the findings on additive tables, where there is none to find, and on tables with one planted.

The targets are a finding on at most 5% of the first, and on at least 80% of the second.

Usage: python benchmarks/findings.py [TABLES_PER_CASE [ROWS ...]]
"""

import sys
from itertools import product
from pathlib import Path

import bocage

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from additive_tables import TARGETS, on_additive_table, on_planted_table

#: The default tree, and one that is grown to a screenful however little that gains.
SIZES = ({}, {"max_leaf_nodes": 20})
CORRELATIONS = (0.0, 0.7)
PLANTED_ROWS = 3_000


def share_of_false_findings(target: str, n_tables: int, n_rows: int) -> float:
    cases = list(product(CORRELATIONS, (False, True), range(n_tables)))
    found = [
        bocage.describe(on_additive_table(seed, target, n_rows, correlation, curved, **SIZES[index % 2]))
        for seed, (correlation, curved, index) in enumerate(cases)
    ]
    return sum(bool(tree.reversals or tree.one_sided) for tree in found) / len(found)


def share_found(target: str, n_tables: int, kind: str) -> float:
    cases = list(product(CORRELATIONS, range(n_tables)))
    found = [
        bocage.describe(on_planted_table(seed, target, PLANTED_ROWS, correlation, kind))
        for seed, (correlation, _) in enumerate(cases)
    ]
    return sum(bool(tree.reversals if kind == "reversal" else tree.one_sided) for tree in found) / len(found)


def main() -> None:
    n_tables, *sizes = [int(word) for word in sys.argv[1:]] or [100]
    sound = True
    for target in TARGETS:
        false = {
            rows: share_of_false_findings(target, n_tables, rows) for rows in sizes or (300, 2_000, 20_000)
        }
        found = {kind: share_found(target, n_tables, kind) for kind in ("reversal", "one_sided")}
        figures = [f"false on {rows:,} rows {share:.1%}" for rows, share in false.items()]
        print(
            f"{target:14}",
            *figures,
            *(f"{kind} found {share:.0%}" for kind, share in found.items()),
            sep="  ",
        )
        sound &= max(false.values()) <= 0.05 and min(found.values()) >= 0.8
    sys.exit(not sound)


if __name__ == "__main__":
    main()
