"""The shipped kernels against kernels compiled for this very processor: their speed, and their answers.

make kernels; python benchmarks/shipped.py
"""

import argparse
import hashlib
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numba
import numpy as np
from harness import THREADS
from llvmlite import binding as llvm
from tables import generated

import bocage
from bocage.engine.runtime import cache as kernel_cache
from bocage.engine.runtime.jit import KERNELS

NATIVE = "native"
_MOST_RATIO = 1.1


@cache
def jobs(threads: int) -> dict[str, Callable[[], np.ndarray]]:
    numbers, classes, small = generated(50_000), generated(50_000, n_classes=5), generated(1500, 8, 2)

    def fitting(estimator, table):
        estimator.set_params(n_jobs=threads, random_state=0)
        return lambda: estimator.fit(table.X, table.y).model_.trees[-1].value

    boosted = bocage.BoostingRegressor(max_iter=50, early_stopping=False)
    forest = bocage.ForestRegressor(8, min_samples_leaf=5, max_features=0.3)
    softmax = bocage.BoostingClassifier(max_iter=10, early_stopping=False)
    return {
        "Exact tree, depth 6": fitting(bocage.TreeClassifier(max_depth=6), classes),
        "Exact tree, unpruned": fitting(bocage.TreeRegressor(ccp_alpha=0), numbers),
        "Default tree": fitting(bocage.TreeClassifier(), small),
        "Optimal tree, classes": fitting(bocage.TreeClassifier(search="optimal", max_depth=3, cv=2), small),
        "Optimal tree, a mean": fitting(bocage.TreeRegressor(search="optimal", max_depth=2, cv=2), small),
        "Forest": fitting(forest, numbers),
        "Boosting, a mean": fitting(boosted, numbers),
        "Boosting, classes": fitting(softmax, classes),
        "A forest predicts": lambda: forest.predict(numbers.X),
        "Boosting predicts": lambda: boosted.predict(numbers.X),
        "SHAP values": lambda: bocage.shap_values(boosted, numbers.X[:2000]).values,
    }


def use(level: str) -> None:
    """Have this process load the kernels of one level."""
    if level == NATIVE:
        os.environ["NUMBA_CPU_NAME"] = llvm.get_host_cpu_name()
        numba.config.reload_config()
    else:
        kernel_cache.LEVELS = {level: kernel_cache.LEVELS[level]}


def run(job: str, level: str, threads: int) -> tuple[float, str]:
    """The seconds that a job takes, and a digest of its answer."""
    call, clock = jobs(threads)[job], time.process_time if threads == 1 else time.perf_counter
    start = clock()
    answer = call()
    seconds = clock() - start
    called = [(kernel._cache, signature) for kernel in KERNELS for signature in kernel.signatures]
    if level != NATIVE and not all(files.read_shipped(signature) for files, signature in called):
        raise RuntimeError(f"The kernels for {level} are not there. Run `make kernels`.")
    return seconds, hashlib.sha256(answer.tobytes()).hexdigest()


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--threads", type=int, default=THREADS, help="With one, CPU time is measured.")
    options = parser.parse_args()
    levels = [level for level in kernel_cache.host_levels() if (kernel_cache.SHIPPED / level).exists()]
    if not levels:
        sys.exit("No shipped kernels fit this processor. Run `make kernels`.")
    spawn = multiprocessing.get_context("spawn")
    pools = {level: ProcessPoolExecutor(1, spawn, use, (level,)) for level in (NATIVE, *levels)}
    print(f"| Work | Native | {' | '.join(levels)} | Answers |\n|{' --- |' * (len(levels) + 3)}")
    held = True
    for job in jobs(options.threads):
        least, answers = dict.fromkeys(pools, np.inf), set()
        for _ in range(options.runs):
            for level, pool in pools.items():
                seconds, answer = pool.submit(run, job, level, options.threads).result()
                least[level] = min(least[level], seconds)
                answers.add(answer)
        ratios = [least[level] / least[NATIVE] for level in levels]
        cells = [f"{least[NATIVE] * 1e3:.0f} ms", *(f"{ratio:.2f}" for ratio in ratios)]
        print(f"| {job} | {' | '.join(cells)} | {'equal' if len(answers) == 1 else 'UNEQUAL'} |", flush=True)
        held &= len(answers) == 1 and ratios[0] <= _MOST_RATIO
    return held


if __name__ == "__main__":
    sys.exit(not main())
