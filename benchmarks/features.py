"""Time each default model and what is done with it, in Python and as a command, on three sizes of one table.

    python benchmarks/features.py [--rows N ...] [--only TEXT ...]

No other library does these jobs, so the times stand alone. The table has numbers, text, gaps, groups and a
date, and two classes.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import THREADS, measure

import bocage

ROLES = ["customer", "day"]
COMMANDS = {
    "fit": "fit table.csv --target y --ignore customer,day --save model.bocage",
    "fit --pairs": "fit table.csv --target y --ignore customer,day --pairs",
    "fit --model scorecard": "fit table.csv --target y --ignore customer,day --model scorecard",
    "fit --model forest": "fit table.csv --target y --ignore customer,day --model forest",
    "fit --model boosting": "fit table.csv --target y --ignore customer,day --model boosting",
    "fit --recall": "fit table.csv --target y --ignore customer,day --recall 0.8",
    "fit --report": "fit table.csv --target y --ignore customer,day --report out.html",
    "predict": "predict model.bocage table.csv --output out.csv",
    "evaluate": "evaluate model.bocage table.csv",
    "monitor": "monitor model.bocage later.csv --by day",
}


def customers(n_rows: int, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    numbers = {f"x{index}": random.normal(size=n_rows).round(index % 4) for index in range(8)}
    region, plan = random.integers(0, 40, n_rows), random.integers(0, 4, n_rows)
    income = random.lognormal(10, 0.6, n_rows).round()
    score = numbers["x1"] * (plan < 2) - np.abs(numbers["x2"]) + (region % 5 == 0) - np.log(income / 22_000)
    return pl.DataFrame(numbers).with_columns(
        income=pl.Series(np.where(random.random(n_rows) < 0.1, np.nan, income), nan_to_null=True),
        region="r" + pl.Series(region).cast(pl.String),
        plan=pl.Series(np.array(list("ABCD"))[plan]),
        customer=random.integers(0, n_rows // 3, n_rows),
        day=pl.Series(np.datetime64("2024-01-01") + np.sort(random.integers(0, 365, n_rows))),
        y=np.where(score + random.logistic(size=n_rows) > 0.5, "yes", "no"),
    )


def calls_on(n_rows: int, folder: Path) -> dict[str, Callable[[], Any]]:
    whole, later = customers(n_rows, 0), customers(n_rows, 1)
    whole.write_csv(folder / "table.csv")
    later.write_csv(folder / "later.csv")
    table = whole.drop(ROLES)

    def fit(kind: type = bocage.TreeClassifier, rows: Any = table, roles: Any = (), **settings: Any) -> Any:
        return kind(n_jobs=THREADS, **settings).fit(rows, "y", **dict(roles))

    tree = cache(fit)
    calls = {
        "Default tree": fit,
        "With `groups`": partial(fit, rows=whole.drop("day"), roles={"groups": "customer"}),
        "With `time`": partial(fit, rows=whole.drop("customer"), roles={"time": "day"}),
        "With `costs`": partial(fit, costs={("yes", "no"): 5}),
        "With `pairs`": partial(fit, pairs=True),
        "Scorecard": partial(fit, bocage.ScorecardClassifier),
        "Default forest": partial(fit, bocage.ForestClassifier),
        "Default boosting": partial(fit, bocage.BoostingClassifier),
        "`describe`": lambda: str(bocage.describe(tree())),
        "`rules`": lambda: str(bocage.rules(tree(), table)),
        "`evaluate`": lambda: str(bocage.evaluate(tree(), table)),
        "`with_decision`": lambda: tree().with_decision(table, label="yes", recall=0.8),
        "`monitor`": lambda: str(bocage.monitor(tree(), later, by="day")),
        "`stability`": lambda: str(bocage.stability(tree(), table)),
        "`report`": lambda: bocage.report(tree(), table, path=folder / "report.html"),
    }
    run = partial(subprocess.run, check=True, capture_output=True, cwd=folder)
    commands = {
        f"`bocage {name}`": partial(run, [sys.executable, "-m", "bocage", *line.split()])
        for name, line in COMMANDS.items()
    }
    return calls | commands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", nargs="+", type=int, default=[1_000, 50_000, 500_000])
    parser.add_argument("--only", nargs="+", help="Only the calls whose names hold one of these.")
    options = parser.parse_args()
    cells: dict[str, list[str]] = {}
    for n_rows in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            for name, call in calls_on(n_rows, Path(folder)).items():
                if not options.only or any(text in name for text in options.only):
                    seconds = measure(call)[0]
                    cells.setdefault(name, []).append(
                        f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1e3:.0f} ms"
                    )
                    print(n_rows, name, cells[name][-1], sep=": ", file=sys.stderr, flush=True)
    rows = [["Call", *(f"{n_rows:,} rows" for n_rows in options.rows)], ["---"] * (len(options.rows) + 1)]
    for row in rows + [[name, *times] for name, times in cells.items()]:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
