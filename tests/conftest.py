import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from precompile import full_name, is_for_shipping
from support import shared, shipped_files

from bocage.cli import run
from bocage.engine.runtime.jit import KERNELS


@pytest.fixture(scope="session")
def checked_signatures():
    return set()


@pytest.fixture(autouse=True)
def only_shipped_signatures(checked_signatures):
    """Once the kernels are built, fails a test that would have made a user wait for the compiler."""
    yield
    called = {(kernel, types) for kernel in filter(is_for_shipping, KERNELS) for types in kernel.signatures}
    new = called - checked_signatures
    checked_signatures |= new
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
