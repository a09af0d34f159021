"""The cache, on kernels of a line. These tests also hold Numba's private parts to what the engine expects."""

import llvmlite
import numba
import pytest
from numba.core import codegen
from precompile import ShippingCache

from bocage.engine.runtime import cache
from bocage.engine.runtime.jit import inner, kernel


@inner
def twice(x):
    return 2 * x


def double(x):
    return twice(x)


def multiply_add(x, y, z):
    return x * y + z


@pytest.fixture(autouse=True)
def empty_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "local"))
    numba.config.reload_config()
    monkeypatch.setattr(cache, "SHIPPED", tmp_path / "shipped")
    yield
    monkeypatch.undo()
    numba.config.reload_config()


def ship(function, *arguments, levels=None):
    compiled = kernel(function)
    compiled._cache = ShippingCache(function, levels or cache.host_levels())
    compiled(*arguments)


def loads():
    """Whether a new process would find `double` on disk. It must give the right answer either way."""
    compiled = kernel(double)
    assert compiled(2) == 4
    return bool(compiled.stats.cache_hits)


@pytest.fixture(params=["shipped", "local"])
def file(request, tmp_path):
    """The one file that holds `double`."""
    if request.param == "shipped":
        ship(double, 1, levels=["generic"])
    else:
        assert not loads()
    assert loads()
    (found,) = tmp_path.rglob("*.kernel")
    assert found.is_relative_to(tmp_path / request.param)
    return found


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole.replace(b"double", b"triple"),
    ],
    ids=["emptied", "cut short", "altered"],
)
def test_a_damaged_file_is_compiled_again(file, damage):
    file.write_bytes(damage(file.read_bytes()))
    assert not loads()
    assert loads()


def test_a_kernel_of_other_sources_versions_or_settings_is_not_used(file, monkeypatch):
    changes = [
        (numba, "__version__", "0.0.1"),
        (llvmlite, "__version__", "0.0.1"),
        (cache, "EXTENSION_SUFFIXES", [".cpython-310-darwin.so"]),
        (numba.config, "BOUNDSCHECK", 1),
        (numba.config, "OPT", 0),
        (cache, "_sources_digest", lambda: b"edited"),
    ]
    compiled = kernel(double)
    signature = (numba.int64,)
    for change in changes:
        with monkeypatch.context() as patch:
            patch.setattr(*change)
            assert compiled._cache.load_overload(signature, compiled.targetctx) is None, change
    assert compiled._cache.load_overload((numba.float64,), compiled.targetctx) is None
    assert compiled._cache.load_overload(signature, compiled.targetctx)


@pytest.mark.parametrize(("setting", "value"), [("CPU_NAME", "generic"), ("CPU_FEATURES", "")])
def test_a_user_who_names_a_processor_gets_no_shipped_kernel(setting, value, monkeypatch):
    ship(double, 1)
    monkeypatch.setattr(numba.config, setting, value)
    assert not loads()


@pytest.mark.parametrize(
    ("lacking", "levels"),
    [("gfni", ["x86-64-v4", "x86-64-v3"]), ("avx512vl", ["x86-64-v3"]), ("bmi2", []), ("avx", [])],
)
def test_a_level_fits_a_processor_that_has_every_feature_of_it(lacking, levels, monkeypatch):
    flags = [("-" if name == lacking else "+") + name for name in {*cache.LEVELS["x86-64-v4"], "gfni"}]
    monkeypatch.setattr(codegen, "get_host_cpu_features", lambda: ",".join(flags))
    monkeypatch.setattr(cache, "_host_features", cache._host_features.__wrapped__)
    assert cache.host_levels() == [*levels, "generic"]


def test_a_processor_that_does_not_fit_compiles_for_itself(monkeypatch):
    ship(double, 1, levels=["generic"])
    monkeypatch.setattr(cache, "LEVELS", {"generic": {"absent"}})
    assert not loads()
    assert loads()


def test_no_level_fuses_a_multiplication_with_an_addition(monkeypatch):
    near_one = 1 + 2**-30  # Its square loses its last bit, unless it is fused.
    ship(multiply_add, 1.0, 1.0, 1.0)
    for level in cache.host_levels():
        monkeypatch.setattr(cache, "host_levels", lambda level=level: [level])
        compiled = kernel(multiply_add)
        assert compiled(near_one, near_one, -1.0) == 2**-29 and compiled.stats.cache_hits


def test_with_the_jit_off_a_shipped_kernel_is_plain_python(monkeypatch):
    ship(multiply_add, 1.0, 1.0, 1.0)
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    assert kernel(multiply_add)("a", 2, "b") == "aab"
