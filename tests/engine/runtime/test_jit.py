import numba
import pytest

from bocage.engine.runtime.jit import kernel


def double(x):
    return 2 * x


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_file_that_is_cut_short_is_compiled_again(suffix, kept, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert kernel(double)(1) == 2
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])

    damaged, mended = kernel(double), kernel(double)
    assert damaged(2) == 4 and not damaged.stats.cache_hits
    assert mended(3) == 6 and mended.stats.cache_hits
