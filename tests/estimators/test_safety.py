"""Fitting from wherever users fit."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from support import ROOT

import bocage

X = np.random.default_rng(0).normal(size=(20_000, 6))
Y = X[:, 0] * X[:, 1]


def predictions(_=None):
    return bocage.TreeRegressor(max_depth=6, n_jobs=2).fit(X, Y).predict(X)


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "estimator", [bocage.TreeRegressor(criterion="absolute_error"), bocage.ForestRegressor(2)]
)
def test_the_callers_data_is_not_modified(estimator):
    given = [X[:500].copy(), Y[:500].copy(), np.abs(X[:500, 2]).round()]
    copies = [array.copy() for array in given]
    estimator.fit(*given).predict(given[0])
    assert all(np.array_equal(*pair) and pair[0].flags.writeable for pair in zip(given, copies, strict=True))


def test_several_threads_fit_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(found, predictions()) for found in pool.map(predictions, range(6)))


def send_predictions(queue):
    queue.put(predictions())


def test_a_forked_child_fits():
    expected, context = predictions(), multiprocessing.get_context("fork")
    queue = context.Queue()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        context.Process(target=send_predictions, args=(queue,)).start()
    assert np.array_equal(queue.get(timeout=120), expected)


@pytest.mark.slow
def test_joblib_workers_fit():
    expected = predictions()
    fits = joblib.Parallel(2)(joblib.delayed(bocage.TreeRegressor(max_depth=6).fit)(X, Y) for _ in range(2))
    assert all(np.array_equal(model.predict(X), expected) for model in fits)


@pytest.mark.slow
@pytest.mark.parametrize("left_out", [[], ["compiled"]], ids=["as built", "with no shipped kernel"])
def test_kernels_run_where_no_directory_is_writable(left_out, tmp_path):
    # A file in the place of each cache folder stops even root from writing there.
    package = shutil.copytree(
        Path(bocage.__file__).parent,
        tmp_path / "bocage",
        ignore=shutil.ignore_patterns("__pycache__", *left_out),
    )
    (blocked := package / "engine/runtime/__pycache__").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    code = "import bocage.engine.runtime.draws as d; print(d.__file__, len(d.bootstrap_counts(9, 0, 0)))"
    assert (
        python(code, env=os.environ | homes | {"PYTHONPATH": str(tmp_path)})
        == f"{package}/engine/runtime/draws.py 9"
    )


def test_importing_and_help_load_nothing_heavy():
    code = """
import sys, bocage.cli
bocage.cli.run(['fit', '--help']), bocage.cli.run(['--help'])
print({'numba', 'sklearn', 'polars', 'numpy'} & {*sys.modules})"""
    assert python(code).endswith("set()")


@pytest.mark.slow
def test_a_second_process_compiles_nothing_and_the_commands_do_without_scikit_learn(tmp_path):
    table, model = str(ROOT / "src/bocage/data/titanic.csv"), str(tmp_path / "m")
    code = f"""
import contextlib, sys, bocage.cli
with contextlib.redirect_stderr(sys.stdout):
    assert not bocage.cli.run(['fit', {table!r}, '--target', 'survived', '--save', {model!r}])
    assert not bocage.cli.run(['predict', {model!r}, {table!r}])
assert 'sklearn' not in sys.modules"""
    python(code)
    assert "Compiling" not in python(code)


@pytest.mark.slow
def test_a_command_imports_only_what_its_job_needs(tmp_path):
    table, model = str(ROOT / "src/bocage/data/titanic.csv"), str(tmp_path / "m")

    def modules(*arguments):
        code = f"import sys, bocage.cli; assert not bocage.cli.run({arguments!r}); print(*sys.modules)"
        return set(python(code).split())

    fitting = modules("fit", table, "--target", "survived", "--max-depth", "2", "--save", model)
    assert not fitting & {"bocage.engine.boosting", "bocage.engine.refined", "pyarrow"}
    assert not modules("predict", model, table) & {"scipy.special", "bocage.learn.fitting", "joblib"}


@pytest.mark.slow
def test_ctrl_c_stops_a_fit_and_its_threads():
    predictions()
    code = """
import signal, numpy, bocage
from bocage.engine.runtime.threads import watching
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
X = numpy.random.default_rng(0).normal(size=(300_000, 20))
bocage.TreeRegressor().fit(X[:50], X[:50, 0])  # Python drops an interrupt that lands in a callback from LLVM.
def watch(name, work):
    if name == "growing":
        print(flush=True)
    return lambda done: None
with watching(watch):
    bocage.TreeRegressor(cv=100).fit(X, X[:, 0] * X[:, 1])"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=120)[1].endswith(b"KeyboardInterrupt\n")


@pytest.mark.slow
def test_the_kernels_pass_their_tests_uncompiled_where_every_index_is_checked():
    tests = [
        "tests/engine/cart/test_growth.py",
        "tests/engine/predict/test_walk.py",
        "tests/engine/cart/test_screening.py",
    ]
    chosen = (
        "(first_best and (1- or 6-)) or large_nodes or their_due or one_question or (as_much and 1-narrow)"
    )
    code = f"import pytest; raise SystemExit(pytest.main({[*tests, '-k', chosen, '-q']}))"
    assert " passed" in python(code, cwd=ROOT, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
