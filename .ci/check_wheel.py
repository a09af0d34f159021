"""Install Bocage alone in new environments, and do the main jobs with it outside the checkout.

Every combination of the options' values gets its own environment, in which nothing may be compiled.
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
UV = (sys.executable, "-m", "uv")
RESOLUTIONS = {"oldest": "lowest-direct", "newest": "highest"}
VARIABLES = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
# In each environment's folder, where anything that is compiled would be saved.
VARIABLES["NUMBA_CACHE_DIR"] = "compiled"
MODELS = [
    "--prune cv",
    "--pairs",
    "--search optimal --max-depth 3",
    "--model scorecard",
    "--model forest",
    "--model boosting",
]

ESTIMATORS = """
import sys

import bocage

titanic = bocage.example("titanic")
X, y = titanic.select("pclass", "age", "sex"), titanic["survived"].to_numpy()
tables = [X, X.drop("sex").to_numpy()]
estimators = [bocage.TreeClassifier(), bocage.TreeRegressor()]
if "extras" in sys.argv:
    tables.append(X.to_pandas())
    estimators += [bocage.ForestClassifier(n_estimators=5), bocage.BoostingRegressor()]
for table in tables:
    for estimator in estimators:
        assert estimator.fit(table, y).score(table, y) > 0.05, (estimator, type(table))
"""


def expect(wanted: str, found: str) -> None:
    if wanted not in found:
        sys.exit(f"Expected {wanted!r} in:\n{found}")


class Environment:
    """A virtual environment in a folder, where its commands also run."""

    def __init__(self, folder: Path, python: str, dependencies: str) -> None:
        self.folder = folder
        self.python = folder / "env/bin/python"
        self.bocage = folder / "env/bin/bocage"
        self.resolution = RESOLUTIONS[dependencies]
        self.run(*UV, "venv", "--python", python, "env")

    def run(self, *command: object, status: int = 0) -> str:
        words = list(map(str, command))
        done = subprocess.run(words, cwd=self.folder, env=VARIABLES, capture_output=True, text=True)
        if done.returncode != status:
            sys.exit(f"{words} exited with {done.returncode}:\n{done.stderr}")
        return done.stdout + done.stderr

    def install(self, *arguments: object) -> None:
        self.run(*UV, "pip", "install", "--python", self.python, *arguments)

    def install_dependencies(self, *extras: str) -> None:
        """From pyproject.toml: those of a wheel are not direct, and so would be the newest."""
        chosen = [f"--extra={extra}" for extra in extras]
        project = CHECKOUT / "pyproject.toml"
        self.install("--resolution", self.resolution, "--only-binary", ":all:", "-r", project, *chosen)

    def install_bocage(self, source: str) -> None:
        if source == "git":
            self.install(f"git+{CHECKOUT.as_uri()}")
        else:
            self.run(*UV, "build", "--wheel", "--python", self.python, "--out-dir", ".", CHECKOUT)
            (wheel,) = self.folder.glob("*.whl")
            if not re.search(r"-(cp\d+)-\1t?-(?!any)", wheel.name):
                sys.exit(f"{wheel.name} holds machine code, but its tags do not say so.")
            self.install(wheel)


def check_main_jobs(env: Environment) -> None:
    env.run(env.python, "-c", "import bocage; bocage.example().write_csv('titanic.csv')")
    fit = (env.bocage, "fit", "titanic.csv", "--target", "survived")
    expect("age ≤ 9.5", env.run(*fit, "--save", "model"))
    expect("age ≤ 9,5", env.run(*fit, "--lang", "fr", "--report", "report.html"))
    expect("validation croisée", (env.folder / "report.html").read_text("utf-8"))
    env.run(env.python, "-c", ESTIMATORS)


def check_nothing_is_compiled(env: Environment) -> None:
    for options in MODELS:
        env.run(env.bocage, "fit", "titanic.csv", "--target", "survived", *options.split(), "--save", "other")
    env.run(env.bocage, "predict", "other", "titanic.csv")
    env.run(env.python, "-c", "import bocage as b; b.shap_values(b.load('other'), b.example()[:5])")
    if compiled := [path.name for path in env.folder.glob("compiled/**/*.kernel")]:
        sys.exit(f"The installed package had to compile {compiled}.")
    # Were kernels saved somewhere else, the check above could never fail.
    native = "import os; os.environ['NUMBA_CPU_NAME'] = 'generic'; import bocage.engine.runtime.draws as d"
    env.run(env.python, "-c", f"{native}; d.bootstrap_counts(9, 0, 0)")
    expect("_draw_counts", str(list(env.folder.glob("compiled/**/*.kernel"))))


def check_explorer(env: Environment) -> None:
    command = [env.bocage, "explore", "--no-browser"]
    with subprocess.Popen(
        command, cwd=env.folder, env=VARIABLES, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
                expect("Bocage", page.read().decode())
        finally:
            server.terminate()


def check_absent_extras(env: Environment) -> None:
    onnx, dask = "pip install 'bocage[onnx]'", "pip install 'bocage[dask]'"
    expect(onnx, env.run(env.bocage, "export", "model", "--to", "onnx", "--output", "m.onnx", status=2))
    expect(onnx, env.run(env.python, "-c", "import bocage as b; b.export(b.load('model'), 'onnx')", status=1))
    expect(dask, env.run(env.bocage, "fit", "*.parquet", "--target", "survived", status=2))
    expect(dask, env.run(env.python, "-c", "import bocage.cluster", status=1))


def check_extras(env: Environment) -> None:
    env.install_dependencies("onnx", "dask")
    env.run(env.python, "-c", ESTIMATORS, "extras")
    env.run(env.bocage, "export", "model", "--to", "onnx", "--output", "m.onnx")
    env.run(env.python, "-c", "import onnx; onnx.checker.check_model('m.onnx', full_check=True)")
    env.run(env.python, "-c", "import bocage; bocage.example().write_parquet('titanic.parquet')")
    expect("sex is male", env.run(env.bocage, "fit", "*.parquet", "--target", "survived", "--workers", 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", nargs="+", default=[sys.executable], help="Versions or paths.")
    parser.add_argument("--dependencies", nargs="+", default=["oldest"], choices=RESOLUTIONS)
    parser.add_argument("--source", nargs="+", default=["wheel"], choices=["wheel", "git"])
    parser.add_argument("--extras", action="store_true", help="Then add onnx and dask, and use them.")
    options = parser.parse_args()
    for python, dependencies, source in itertools.product(
        options.python, options.dependencies, options.source
    ):
        with tempfile.TemporaryDirectory() as folder:
            env = Environment(Path(folder), python, dependencies)
            env.install_dependencies()
            env.install_bocage(source)
            check_main_jobs(env)
            check_explorer(env)
            check_absent_extras(env)
            check_nothing_is_compiled(env)
            if options.extras:
                check_extras(env)
        print(f"Bocage works from {source}, on {python}, with the {dependencies} dependencies.", flush=True)


if __name__ == "__main__":
    main()
