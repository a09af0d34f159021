"""Compile the kernels that a wheel ships, into src/bocage/engine/compiled.

Processes share out the sample jobs, and keep every kernel that those call, for the types that it is called
with. A kernel that is already there and up to date is not compiled again.
"""

import argparse
import multiprocessing
import os
import pkgutil
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib
import numba
from llvmlite import binding as llvm
from sample_jobs import CLUSTER_MODULES, JOBS

import bocage.engine
from bocage.engine.runtime import cache
from bocage.engine.runtime.jit import KERNELS

_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


def features_of(level: str) -> str:
    return ",".join(f"+{feature}" for feature in sorted(cache.LEVELS[level]))


class ShippingCache(cache.KernelCache):
    """Saves a kernel for each of `levels`, and takes it as compiled only if all of them are there."""

    def __init__(self, function: Any, levels: list[str]) -> None:
        super().__init__(function)
        self.levels, self.running = levels, numba.config.CPU_NAME

    def load_overload(self, signature: tuple, context: Any) -> Any:
        found = {level: cache.read_kernel(self.shipped_path(signature, level)) for level in self.levels}
        usable = self.running in found and all(found.values())
        return cache.load_kernel(found[self.running], context) if usable else None

    def save_overload(self, signature: tuple, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            raise RuntimeError(f"{self.function.__name__} holds an address, so no other process can run it.")
        for level in self.levels:
            code = None if level == self.running else compiled.library.machine_code(level, features_of(level))
            cache.write_kernel(self.shipped_path(signature, level), compiled, code)


def is_for_shipping(kernel: Any) -> bool:
    return kernel.__module__.startswith("bocage.") and not kernel.__module__.startswith(CLUSTER_MODULES)


def all_kernels() -> list[Any]:
    """Every kernel in the engine, but those that only a cluster calls."""
    for module in pkgutil.walk_packages(bocage.engine.__path__, "bocage.engine."):
        import_module(module.name)
    return list(filter(is_for_shipping, KERNELS))


def full_name(kernel: Any) -> str:
    return f"{kernel.__module__}.{kernel.__name__}"


def run_job(levels: list[str], name: str) -> dict[str, list[Path]]:
    """By kernel, the files of the signatures that this process has called so far."""
    if _IS_X86:
        # LLVM would turn the conditional moves of binary searches into branches, which take thrice as long.
        llvm.set_option("bocage", "-x86-cmov-converter=false")
    kernels = all_kernels()
    for kernel in kernels:
        kernel._cache = ShippingCache(kernel.py_func, levels)
    JOBS[name]()
    return {
        full_name(kernel): [
            kernel._cache.shipped_path(signature, level)
            for signature in kernel.signatures
            for level in levels
        ]
        for kernel in kernels
    }


def files_used(results: list[dict[str, list[Path]]]) -> set[Path]:
    if uncalled := [name for name in results[0] if not any(files[name] for files in results)]:
        sys.exit(f"Nothing in building/sample_jobs.py calls {', '.join(uncalled)}.")
    return {path for files in results for paths in files.values() for path in paths}


def choose_levels(host_only: bool) -> list[str]:
    """The levels to ship. Processes started after this compile for the best that this processor runs."""
    for setting in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[setting]  # Kernels are shipped for Numba's defaults.
    numba.config.reload_config()
    running = cache.host_levels()[0]
    os.environ.update(NUMBA_CPU_NAME=running, NUMBA_CPU_FEATURES=features_of(running))
    if host_only:
        return [running]
    return ["x86-64-v4", "x86-64-v3"] if _IS_X86 else ["generic"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host-only", action="store_true", help="Only for this processor's level.")
    options = parser.parse_args()
    levels = choose_levels(options.host_only)
    print(f"Compiling Bocage's kernels for {' and '.join(levels)}.", flush=True)
    n_processes = min(joblib.cpu_count(), len(JOBS))
    with ProcessPoolExecutor(n_processes, multiprocessing.get_context("spawn")) as pool:
        results = list(pool.map(partial(run_job, levels), JOBS))

    used = files_used(results)
    folders = levels[0] if options.host_only else "*"
    for path in set(cache.SHIPPED.glob(f"{folders}/*")) - used:
        path.unlink()
    print(f"{len(results[0])} kernels are ready, in {len(used)} files.")


if __name__ == "__main__":
    main()
