import html
import re
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from bocage.engine.runtime.cache import SHIPPED, host_levels, read_kernel

ROOT = Path(__file__).parent.parent
_SHARED = ROOT.parent / "shared" / "data"


def shared(name):
    """A real table, which cannot be redistributed."""
    if not _SHARED.is_dir():
        pytest.skip("the real tables in ../shared/data are absent")
    return _SHARED / name


@cache
def shipped_files():
    """The kernels that `make kernels` has built from these sources, for this processor."""
    return [path for level in host_levels() for path in (SHIPPED / level).glob("*") if read_kernel(path)]


def slow(*values, id=None):
    """One case of a parametrised test, left to `make test-slow`."""
    return pytest.param(*values, id=id, marks=pytest.mark.slow)


def real_table(name):
    return pl.read_parquet(shared(f"tables/{name}.parquet"))


def mixed_table(n_rows=600, seed=0):
    """Features of most kinds, with gaps; then a number `amount`, two classes `bought` and three `tier`."""
    random = np.random.default_rng(seed)
    age, size = random.integers(18, 80, n_rows), random.normal(size=n_rows)
    town, day = (
        random.choice(["Évry", "Lyon", "Metz", "Nice"], n_rows),
        random.integers(19_000, 19_700, n_rows),
    )
    member, no_size = random.random(n_rows) < 0.4, random.random(n_rows) < 0.15
    signal = (
        2.0 * (age > 45) + np.where(no_size, -1.5, size) + 1.5 * (town == "Lyon") + member + (day > 19_400)
    )
    amount = signal + random.normal(scale=0.5, size=n_rows)
    return pl.DataFrame(
        {
            "age": age,
            "size": pl.Series(np.where(no_size, np.nan, size), nan_to_null=True),
            "town": pl.Series(town).scatter(np.flatnonzero(random.random(n_rows) < 0.05), None),
            "member": member,
            "day": pl.Series(day).cast(pl.Date),
            "amount": amount,
            "bought": amount > 2,
            "tier": np.array(["low", "mid", "top"])[np.digitize(amount, [1, 3])],
        }
    )


FEATURES = ["age", "size", "town", "member", "day"]


def prose(page):
    """The words of a page, as they are printed."""
    body = re.sub(r"<(script|style|template|noscript|button).*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", body)).split())
