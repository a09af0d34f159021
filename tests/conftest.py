import gc
from collections import Counter

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from precompile import full_name, is_for_shipping
from support import shared, shipped_files

from bocage.cli import run
from bocage.engine.runtime.jit import KERNELS


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports make millions of objects that stay to the end. Searching them for garbage would be in vain."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def n_checked():
    """By kernel, how many of its signatures earlier tests have called."""
    return Counter()


@pytest.fixture(autouse=True)
def only_shipped_signatures(n_checked):
    """Once the kernels are built, fails a test that would have made a user wait for the compiler."""
    yield
    new = []
    for kernel in filter(is_for_shipping, KERNELS):
        called = list(kernel.overloads)
        new += [(kernel, types) for types in called[n_checked[kernel] :]]
        n_checked[kernel] = len(called)
    missing = [(full_name(kernel), types) for kernel, types in new if not kernel._cache.read_shipped(types)]
    if missing and shipped_files():
        pytest.fail(f"Pass the usual types, or add a job to building/sample_jobs.py. Not shipped: {missing}")


@pytest.fixture
def houses():
    return pl.read_csv(shared("maisons.csv"))


@pytest.fixture
def titanic():
    return pl.read_csv(shared("titanic3.csv"), infer_schema_length=None)


@pytest.fixture
def shots():
    """The training sample and the test sample."""
    return pl.read_csv(shared("shots_train.csv")), pl.read_csv(shared("shots_test.csv"))


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"])
def make_frame(request):
    """Builds a table from a dictionary of lists, in each data-frame library."""
    return request.param


@pytest.fixture
def command(capfd):
    """Runs `bocage` in this process, checks its exit status, and returns its `out` and `err`."""

    def run_command(*arguments, status=0):
        found = run([str(argument) for argument in arguments])
        printed = capfd.readouterr()
        assert found == status, printed.err
        return printed

    return run_command
