"""Time every public function and command, on awkward tables that the engine was not designed around.

    python benchmarks/everything.py [--parts PART ...] [--calls TEXT ...] [--tables NAME ...] [--alone]

A cell is Bocage's time, then the other's time over it. A `!` marks a held-out skill more than 0.02 below
that of every peer. The part `scripts`, which is run only if named, runs every other benchmark here.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import workloads
from harness import OURS, THREADS, Timings, held_out_skill
from tables import load
from threadpoolctl import threadpool_limits
from workloads import Case, Workload

SHAPES = ["100 rows", "5,000 columns", "200 classes", "90% missing", "heavy ties", "sorted", "motor", "large"]
#: By name: the workloads, their tables, and the libraries that hold those.
PARTS = {
    "learning": (workloads.LEARNING + workloads.FILES, SHAPES, ["pandas"]),
    "studies": (workloads.STUDIES, SHAPES, ["pandas"]),
    "commands": (workloads.COMMANDS, ["100 rows", "5,000 columns", "motor", "large"], ["pandas"]),
    "sources": (workloads.LEARNING + workloads.STUDIES, ["100 rows", "heavy ties"], list(workloads.SOURCES)),
}
_MODULES = {"workloads", "everything", "harness", "peers", "tables"}
_NOISE = 0.02


def cell(workload: Workload, case: Case, alone: bool) -> str:
    ours, *others = workload.calls(case)
    calls = {OURS: ours} | ({} if alone else {f"peer {at}": call for at, call in enumerate(others)})
    skill = (lambda _, model: held_out_skill(model, case.test)) if workload.fits and not alone else None
    timings = Timings.of(calls, skill, case.timed)
    seconds = timings.seconds[OURS]
    text = f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1e3:.{int(seconds < 0.01)}f} ms"
    if alone or not others:
        return text
    worse, ratio = len(timings.better_peers(_NOISE)) == len(others), min(timings.ratios.values())
    return f"{text}, {ratio:.{(ratio < 10) + (ratio < 0.1)}f}×{' !' * worse}"


def run(part: str, options: argparse.Namespace, folder: Path) -> bool:
    chosen, names, sources = PARTS[part]
    chosen = [one for one in chosen if not options.calls or any(text in one.name for text in options.calls)]
    columns: dict[str, list[str]] = {}
    first = Case(next(load(SHAPES)), "pandas", folder)
    for workload in chosen:
        workload.calls(first)[0]()  # Compiles, if need be.
    for table in load(options.tables or names) if chosen else ():
        for source in sources:
            case, title = Case(table, source, folder), table.name + f", {source}" * (len(sources) > 1)
            for workload in chosen:
                columns.setdefault(title, []).append(cell(workload, case, options.alone))
                print(title, workload.name, columns[title][-1], sep=": ", file=sys.stderr, flush=True)
    rows = [["Call", "Against", *columns], ["---"] * (len(columns) + 2)]
    rows += [[one.name, one.against, *cells] for one, *cells in zip(chosen, *columns.values(), strict=True)]
    print(f"\n### {part.title()}\n", *(f"| {' | '.join(row)} |" for row in rows), sep="\n", flush=True)
    return not any("!" in text for cells in columns.values() for text in cells)


def run_scripts() -> bool:
    scripts = sorted(path for path in Path(__file__).parent.glob("*.py") if path.stem not in _MODULES)
    return not sum(subprocess.call([sys.executable, script]) != 0 for script in scripts)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=[*PARTS, "scripts"])
    parser.add_argument("--calls", nargs="+", help="Only the calls whose names hold one of these.")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--alone", action="store_true", help="Time no peer.")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(THREADS):
        held = [
            run_scripts() if part == "scripts" else run(part, options, Path(folder)) for part in options.parts
        ]
    return all(held)


if __name__ == "__main__":
    sys.exit(not main())
