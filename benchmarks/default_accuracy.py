"""Held-out skill with every parameter at its default: boosting beside LightGBM, forests beside scikit-learn.

    python benchmarks/default_accuracy.py [--all-rows] [--only boosting|forest] [TABLE ...]

Skill is 1 less the ratio of Brier's loss, or the squared error, to that of a constant answer. Tables are cut
to 15,000 rows unless `--all-rows` is given. LightGBM gets categories as such, and scikit-learn their codes.
"""

import argparse
import statistics
import sys

import lightgbm
from harness import THREADS, held_out_skill
from sklearn import ensemble
from tables import Table, load

import bocage

DEFAULT = [
    *("soybean", "ames", "spam", "letter", "california", "bank", "adult", "diamonds"),
    *("insurance", "diabetes", "motor", "flights", "kddcup"),
]
_MOST_ROWS = 15_000
#: The mean over a dozen tables moves by about this much with the seed.
_NOISE = 0.002


def skill(model, table: Table) -> float:
    train, test = table.split()
    return held_out_skill(model.fit(train.X, train.y), test)


def workload(family: str, table: Table) -> tuple[float, float]:
    task = "Classifier" if table.classify else "Regressor"
    ours = skill(getattr(bocage, family.title() + task)(n_jobs=THREADS), table)
    if family == "boosting":
        return ours, skill(getattr(lightgbm, "LGBM" + task)(n_jobs=THREADS, verbose=-1), table)
    peer = getattr(ensemble, "RandomForest" + task)(n_jobs=THREADS, random_state=0)
    return ours, skill(peer, table.numeric())


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=DEFAULT)
    parser.add_argument("--all-rows", action="store_true")
    parser.add_argument("--only", choices=["boosting", "forest"])
    arguments, held = parser.parse_args(), True
    for family, peer in (("boosting", "LightGBM"), ("forest", "scikit-learn")):
        if arguments.only not in (None, family):
            continue
        print(f"\n### Default {family}\n\n| Table | Bocage | {peer} |\n| --- | --- | --- |")
        pairs = []
        for table in load(arguments.tables):
            if not arguments.all_rows and len(table.X) > _MOST_ROWS:
                rows = table.X.sample(_MOST_ROWS, random_state=0).index
                table = table._replace(X=table.X.loc[rows], y=table.y.loc[rows])
            pairs.append(workload(family, table))
            print(f"| {table.label} | {pairs[-1][0]:.4f} | {pairs[-1][1]:.4f} |", flush=True)
        if pairs:
            ours, theirs = (statistics.mean(skills) for skills in zip(*pairs, strict=True))
            print(f"| Mean | {ours:.4f} | {theirs:.4f} |")
            print(f"\nMedian lead: {statistics.median(one - other for one, other in pairs):+.4f}.")
            held &= ours >= theirs - _NOISE
    return held


if __name__ == "__main__":
    sys.exit(not main())
