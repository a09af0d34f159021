"""The report's time and size, against its targets. Takes the names of `tables`, "titanic" and "season"."""

import sys
import tempfile
from pathlib import Path

import polars as pl
import tables
from harness import THREADS, measure

import bocage
from bocage.apps.report.page import MOST_BYTES

_MOST_SECONDS = {"titanic": 4, "season": 20}


def _tables(names: list[str]):
    if "titanic" in names:
        titanic = bocage.example("titanic")
        yield tables.Table("titanic", titanic.drop("survived"), titanic["survived"], True)
    if "season" in names and (path := tables.SHARED / "shots_2024_25.parquet").exists():
        shots = pl.read_parquet(path)
        yield tables.Table("season", shots.select("shot_distance", "loc_x", "loc_y"), shots["points"], False)
    yield from tables.load(name for name in names if name not in _MOST_SECONDS)


def main(names: list[str]) -> bool:
    print("\n### The report\n\n| Table | Seconds | Target | Size |\n| --- | --- | --- | --- |")
    held = True
    with tempfile.TemporaryDirectory() as folder:
        for table in _tables(names):
            kind = bocage.TreeClassifier if table.classify else bocage.TreeRegressor
            given = kind(n_jobs=THREADS).fit(table.X, table.y), table.X, table.y, Path(folder, "report.html")
            bocage.report(*given)  # Compiles, if need be.
            seconds, path = measure(lambda given=given: bocage.report(*given))
            size, target = path.stat().st_size, _MOST_SECONDS.get(table.name)
            print(f"| {table.label} | {seconds:.1f} | {target or ''} | {size / 1e3:,.0f} kB |", flush=True)
            held &= size < MOST_BYTES and seconds <= (target or seconds)
    return held


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:] or ["titanic", "season", "small"]))
