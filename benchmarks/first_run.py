"""First-ever runs of `bocage fit` on the Titanic, from a wheel that is built and installed for the purpose.

python benchmarks/first_run.py [--compiling]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from llvmlite import binding as llvm

CHECKOUT = Path(__file__).resolve().parent.parent
UV = (sys.executable, "-m", "uv", "--quiet")
FIT = ("fit", CHECKOUT / "src/bocage/data/titanic.csv", "--target", "survived")
OPTIONS = [
    "--model tree",
    "--prune cv",
    "--pairs",
    "--search optimal --max-depth 3",
    "--model scorecard",
    "--model forest",
    "--model boosting",
    "--report report.html",
]
run = partial(subprocess.run, check=True)


def install(wheel: Path, environment: Path, *options: str) -> Path:
    """The command, in a new environment."""
    run([*UV, "venv", "--python", sys.executable, environment])
    run([*UV, "pip", "install", "--python", environment, "-c", CHECKOUT / "constraints.txt", *options, wheel])
    return environment / "bin/bocage"


def first_run(command: Path, options: str, **settings: str) -> float:
    """Seconds, for a process that finds nothing left by an earlier one."""
    with tempfile.TemporaryDirectory() as home:
        variables = {"PATH": os.defpath, "HOME": home, "NUMBA_CACHE_DIR": home, **settings}
        variables["PYTHONDONTWRITEBYTECODE"] = "1"
        start = time.perf_counter()
        done = run([command, *FIT, *options.split()], cwd=home, env=variables, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if "Compiling" in done.stderr and not settings:
        sys.exit(f"`bocage fit {options}` had to compile.")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--compiling", action="store_true", help="Also time a processor that does not fit.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run([*UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, CHECKOUT])
        (wheel,) = Path(folder).glob("*.whl")
        with_bytecode = install(wheel, Path(folder, "with"), "--compile-bytecode")  # As pip does.
        commands = [with_bytecode, install(wheel, Path(folder, "without"))]
        print("\n| First-ever run | With bytecode | Without | Compiling |\n| --- | --- | --- | --- |")
        for options in OPTIONS:
            runs = [[first_run(command, options) for _ in range(arguments.runs)] for command in commands]
            times = list(map(statistics.median, runs))
            if arguments.compiling:
                times.append(first_run(with_bytecode, options, NUMBA_CPU_NAME=llvm.get_host_cpu_name()))
            print(f"| `{options}` | {' | '.join(f'{seconds:.1f} s' for seconds in times)} |", flush=True)


if __name__ == "__main__":
    main()
