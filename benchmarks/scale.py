"""Time and memory as a table grows tenfold, each size in a process of its own; then how soon Ctrl-C acts.

    python benchmarks/scale.py

Memory is the most that the process holds during the work, beyond what it held before. Linux only.
"""

import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import THREADS, deep_forest
from tables import generated

import bocage

DEPTH_12 = bocage.TreeRegressor(max_depth=12, n_jobs=THREADS)
DEFAULT_TREE = bocage.TreeRegressor(n_jobs=THREADS)
#: The model, then the smaller table's rows and columns, then the larger's.
JOBS = {
    "Tree of depth 12": (DEPTH_12, (1_000_000, 20), (10_000_000, 20)),
    "Default tree": (DEFAULT_TREE, (100_000, 20), (1_000_000, 20)),
    "Default tree, wider": (DEFAULT_TREE, (10_000, 100), (10_000, 1_000)),
    "Forest of 10": (
        bocage.ForestRegressor(10, n_jobs=THREADS, **deep_forest(False)),
        (100_000, 20),
        (1_000_000, 20),
    ),
    "Boosting, 100 rounds": (
        bocage.BoostingRegressor(max_iter=100, early_stopping=False, n_jobs=THREADS),
        (300_000, 20),
        (3_000_000, 20),
    ),
}


def _megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1e3


def fit(name: str, size: int) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
    model, *shapes = JOBS[name]
    model.fit(*generated(5_000)[1:3])
    table = generated(*shapes[size])
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    print(flush=True)
    start, before = time.perf_counter(), _megabytes("VmRSS")
    model.fit(table.X, table.y)
    print(time.perf_counter() - start, _megabytes("VmHWM") - before)


def in_a_process(name: str, size: int) -> list[str]:
    return [sys.executable, __file__, name, str(size)]


def main() -> None:
    print("\n| Fit | Larger table | Time | Of the smaller | Memory | Of the smaller |\n" + "| --- " * 6 + "|")
    for name, (*_, (n_rows, n_columns)) in JOBS.items():
        (small_time, small_memory), (seconds, memory) = (
            map(float, subprocess.check_output(in_a_process(name, size)).split()) for size in (0, 1)
        )
        print(
            f"| {name} | {n_rows:,} × {n_columns:,}, {n_rows * n_columns * 8 / 1e6:,.0f} MB "
            f"| {seconds:.1f} s | {seconds / small_time:.1f}× | {memory:,.0f} MB "
            f"| {memory / small_memory:.1f}× |",
            flush=True,
        )
    for delay in (1, 6):
        command = in_a_process(next(iter(JOBS)), 1)
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
            child.stdout.readline()
            time.sleep(delay)
            child.send_signal(signal.SIGINT)
            start = time.perf_counter()
        print(f"Ctrl-C after {delay} s of the largest fit ends it in {time.perf_counter() - start:.2f} s.")


if __name__ == "__main__":
    fit(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else main()
