"""Bocage on a real cluster of two worker processes on loopback.

    python benchmarks/cluster.py [CHECK ...] [--rows N]

same      the tree of one machine on the shots and on nycflights13, for 1, 7 and 64 partitions
killed    the same models after a worker is killed in the middle of a fit
memory    a table three times the workers' memory, fitted and scored
levels    traffic and time per level, as rows grow
race      boosting beside xgboost.dask and lightgbm.dask
"""

import argparse
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, wait
from harness import OURS, Benchmark
from sklearn.base import clone
from sklearn.metrics import r2_score
from tables import SHARED, generated

import bocage
from bocage.cluster.tree.levelwise import LevelwiseGrower
from bocage.engine.runtime.threads import watching

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from clusters import assert_same_model, partitioned, start_cluster

_PARTITION_ROWS = 125_000
_WORKER_MEMORY = 800 * 2**20


@contextmanager
def cluster(**options: object) -> Iterator[Client]:
    with start_cluster(**options) as started, Client(started) as client:
        yield client


def _partition(seed: int, n_columns: int) -> pd.DataFrame:
    table = generated(_PARTITION_ROWS, n_columns, seed=seed)
    return table.X.assign(y=table.y)


def generate(n_rows: int, n_columns: int = 20) -> dd.DataFrame:
    """Made on the workers, a partition at a time."""
    seeds = range(1, 1 + -(-n_rows // _PARTITION_ROWS))
    return dd.from_map(_partition, seeds, n_columns=n_columns, meta=_partition(0, n_columns).iloc[:0])


def same(_: int | None) -> bool:
    if not SHARED.is_dir():
        print("Skipping the real tables, which are not on this machine.")
        return True
    shots = pd.read_parquet(SHARED / "shots_2024_25.parquet").drop(columns="shot_made_flag")
    flights = pd.read_parquet(SHARED / "tables/nycflights13.parquet").dropna(subset="arr_delay")
    flights = flights.drop(columns=["arr_time", "air_time"])
    status = pd.cut(flights["arr_delay"], [-np.inf, 0, 60, np.inf], labels=["early", "late", "very late"])
    by_status = flights.assign(arr_delay=status.astype(str)).sort_values(["arr_delay", "carrier"])
    cases = [
        ("shots", shots.sort_values("shot_zone_basic"), "points", bocage.TreeRegressor),
        ("nycflights13", flights, "arr_delay", bocage.TreeRegressor),
        ("nycflights13, sorted by class", by_status, "arr_delay", bocage.TreeClassifier),
    ]
    with cluster():
        for name, frame, target, learner in cases:
            for price in (0.0, "cv"):
                expected = learner(max_depth=8, ccp_alpha=price).fit(frame, target)
                for count in (1, 7, 64):
                    assert_same_model(clone(expected).fit(partitioned(frame, count), target), expected)
                print(f"{name}, ccp_alpha={price!r}: the same {expected.get_n_leaves()} leaves.", flush=True)
    return True


def _killing_once(client: Client, killed: list[int]) -> Callable:
    """A watcher of progress that kills one of this cluster's workers at the second step of a fit."""
    steps = iter(range(10**9))

    def advance(_: float) -> None:
        if next(steps) == 1:
            killed.append(min(client.run(os.getpid).values()))
            os.kill(killed[0], signal.SIGKILL)

    return lambda *_: advance


def killed(n_rows: int | None) -> bool:
    table = generate(n_rows or 500_000, 8)
    for model in (
        bocage.TreeRegressor(max_depth=6, ccp_alpha="cv"),
        bocage.BoostingRegressor(max_iter=50, early_stopping=False),
    ):
        with cluster() as client:
            expected, victims = clone(model).fit(table, "y"), []
            with watching(_killing_once(client, victims)):
                assert_same_model(model.fit(table, "y"), expected)
        print(f"{type(model).__name__}: the same model after killing {len(victims)} worker.", flush=True)
    return len(victims) == 1


def memory(_: int | None) -> bool:
    n_columns = 20
    table = generate(3 * 2 * _WORKER_MEMORY // (8 * (n_columns + 1)), n_columns)
    with (
        tempfile.TemporaryDirectory() as folder,
        cluster(memory_limit=_WORKER_MEMORY, local_directory=folder) as client,
    ):
        before, n_rows, whole = client.run(os.getpid), table.npartitions * _PARTITION_ROWS, True
        for model in (
            bocage.TreeRegressor(max_depth=3, ccp_alpha="cv"),
            bocage.BoostingRegressor(max_iter=2, max_depth=3, learning_rate=1.0, early_stopping=False),
        ):
            score = model.fit(table, "y").score(table, "y")
            whole &= model.model_.trees[0].rows[0] == n_rows
            print(f"{type(model).__name__}: R² {score:.3f}.", flush=True)
        survived = client.run(os.getpid) == before
    print(
        f"{n_rows:,} rows, {n_rows * 8 * (n_columns + 1) / 2**20:,.0f} MiB, on 2 workers of "
        f"{_WORKER_MEMORY / 2**20:.0f} MiB: {'no' if survived else 'a'} worker restarted, "
        f"{psutil.Process().memory_info().rss / 2**20:.0f} MiB in the client."
    )
    return survived and whole


def _bytes_between_workers(client: Client) -> int:
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


def levels(n_rows: int | None) -> bool:
    """A default fit grows six trees at once: its own and one for each fold."""
    ask, passes = LevelwiseGrower._ask, []
    with cluster() as client:

        def measured(levelwise: LevelwiseGrower, batches: list) -> list:
            sent, start = _bytes_between_workers(client), time.perf_counter()
            answers = ask(levelwise, batches)
            passes.append((time.perf_counter() - start, _bytes_between_workers(client) - sent))
            return answers

        LevelwiseGrower._ask = measured
        model, largest = bocage.TreeRegressor(max_depth=8, ccp_alpha="cv"), n_rows or 4_000_000
        clone(model).set_params(max_depth=1).fit(generate(2 * _PARTITION_ROWS), "y")
        for count in (largest // 4, largest):
            passes.clear()
            model.fit(generate(count), "y")
            print(
                f"\n### {count:,} rows × 20 columns\n\n"
                "| Level | Seconds | MB between workers |\n| --- | --- | --- |"
            )
            for level, (seconds, sent) in enumerate(passes[1:]):
                print(f"| {level} | {seconds:.2f} | {sent / 1e6:.1f} |", flush=True)
        LevelwiseGrower._ask = ask
    return True


def race(n_rows: int | None) -> bool:
    import lightgbm
    import xgboost.dask

    benchmark = Benchmark("Boosting on two workers: 100 rounds of 31 leaves (R²)", 0.002)
    test = _partition(0, 20).iloc[:50_000]
    rounds, few = {"learning_rate": 0.1, "n_estimators": 100}, generate(4 * _PARTITION_ROWS)
    unseen = dd.from_pandas(test.drop(columns="y"), npartitions=2)
    for count in [n_rows] if n_rows else [500_000, 2_000_000, 8_000_000]:
        with cluster():
            wait(table := generate(count).persist())
            X, y, seconds, scores = table.drop(columns="y"), table["y"], {}, {}
            models = {
                OURS: bocage.BoostingRegressor(max_iter=100, early_stopping=False),
                "xgboost": xgboost.dask.DaskXGBRegressor(
                    max_leaves=31, max_depth=0, grow_policy="lossguide", **rounds
                ),
                "lightgbm": lightgbm.DaskLGBMRegressor(verbose=-1, **rounds),
            }
            for name, model in models.items():
                one_round = {"max_iter" if name == OURS else "n_estimators": 1}
                clone(model).set_params(**one_round).fit(few.drop(columns="y"), few["y"])  # Warms up.
                start = time.perf_counter()
                model.fit(X, y)
                seconds[name] = time.perf_counter() - start
                scores[name] = r2_score(test["y"], model.predict(unseen).compute())
        benchmark.record(f"generated ({count:,} × 20)", seconds, scores)
    return benchmark.finish()


if __name__ == "__main__":
    checks = {check.__name__: check for check in (same, killed, memory, levels, race)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checks", nargs="*", default=["levels", "race"], help=", ".join(checks))
    parser.add_argument("--rows", type=int)
    options = parser.parse_args()
    passed = [checks[name](options.rows) for name in options.checks]
    sys.exit(not all(passed))
