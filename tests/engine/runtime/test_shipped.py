"""What `make kernels` has built. After every test of the suite, conftest.py checks what it called."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from llvmlite import binding as llvm
from precompile import all_kernels, files_used, full_name
from support import shipped_files

import bocage
from bocage.engine.runtime import cache

pytestmark = pytest.mark.filterwarnings("ignore::bocage.BocageWarning")
built = pytest.mark.skipif(not shipped_files(), reason="`make kernels` has not built these sources")

MODELS = [
    bocage.TreeClassifier(max_leaf_nodes=3, cv=2),
    bocage.TreeClassifier(search="optimal", max_depth=2, cv=2),
    bocage.TreeRegressor(criterion="absolute_error", max_depth=2),
    bocage.ForestClassifier(2, min_samples_leaf=1, max_features=1.0),
    bocage.BoostingRegressor(max_iter=2),
]


def read_only(array):
    array.flags.writeable = False
    return array


@built
@pytest.mark.parametrize(
    "form",
    [
        read_only,
        lambda array: np.asfortranarray(array, np.float32),
        lambda array: np.repeat(array.astype(np.int16), 2, axis=0)[::2],
    ],
    ids=["read-only", "float32 by columns", "strided int16"],
)
def test_the_form_of_the_arrays_needs_no_other_kernel(form):
    random = np.random.default_rng(0)
    X = random.integers(0, 9, (60, 2)).astype(float)
    X, y, weight = form(X), form(X[:, 0] // 3), form(random.integers(1, 3, 60).astype(float))
    for model in MODELS:
        assert model.fit(X, y, sample_weight=weight).score(X, y) > 0


@built
def test_wide_codes_and_many_levels_or_classes_need_no_other_kernel():
    random = np.random.default_rng(0)
    number = random.random(70_000)
    X = pl.DataFrame({"number": number, "level": pl.Series((number * 300).astype(int)).cast(pl.String)})
    many_classes = bocage.TreeClassifier(max_depth=2).fit(X[:3000], (number[:3000] * 300).astype(int))
    assert many_classes.predict_proba(X[:1]).shape == (1, 300)
    for model in (bocage.TreeRegressor(max_depth=2), bocage.BoostingRegressor(max_iter=2)):
        assert model.fit(X, number).score(X, number) > 0
        assert bocage.shap_values(model, X[:1]).values.shape == (1, 2)


@built
def test_every_kernel_is_shipped():
    shipped = {path.name.partition("-")[0] for path in shipped_files()}
    assert {kernel.__name__ for kernel in all_kernels()} == shipped


def test_a_kernel_that_no_job_calls_fails_the_build():
    first, second = map(full_name, all_kernels()[:2])
    assert files_used([{first: [Path("a")], second: []}, {first: [], second: [Path("b")]}]) == {
        Path("a"),
        Path("b"),
    }
    with pytest.raises(SystemExit, match=f"calls {second}"):
        files_used([{first: [Path("a")], second: []}])


@built
@pytest.mark.slow
def test_no_kernel_lets_the_compiler_change_its_rounding():
    """So every processor gives the same models, whatever its vectors and whether it can fuse operations."""
    for path in shipped_files():
        (_, _, (_, bitcode)), *_ = pickle.loads(cache.read_kernel(path))
        code = str(llvm.parse_bitcode(bitcode))
        assert "define" in code
        assert not re.findall(r"llvm\.fmuladd| (?:fast|reassoc|contract|arcp|afn) ", code), path.name


@built
@pytest.mark.slow
def test_kernels_compiled_for_the_plainest_processor_give_the_same_bits(monkeypatch):
    code = """
import hashlib, numpy, bocage
X = numpy.random.default_rng(0).normal(size=(3001, 3))
model = bocage.BoostingClassifier(max_iter=20).fit(X, X[:, 0] * X[:, 1] > X[:, 2])
arrays = [array for tree in model.model_.trees for array in tree.arrays().values()]
print(hashlib.sha256(b"".join(map(numpy.ndarray.tobytes, [*arrays, model.predict_proba(X)]))).hexdigest())"""
    shipped = subprocess.check_output([sys.executable, "-c", code])
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    assert subprocess.check_output([sys.executable, "-c", code]) == shipped
