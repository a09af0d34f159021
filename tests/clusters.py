"""Real clusters on loopback, tables cut to order, and what it means for two models to be the same."""

from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from sklearn.base import clone
from support import FEATURES, mixed_table

COLUMNS = [*FEATURES, "street", "grade"]


def start_cluster(n_workers=2, processes=True, **options):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        processes=processes,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        **options,
    )


def partitioned(frame, count, seed=0):
    """Uneven partitions in the order of the rows. With several, one is empty and one has a single row."""
    cuts = np.sort(np.random.default_rng(seed).integers(1, len(frame), max(count - 3, 0)))
    bounds = [0, *([0, 1] if count > 2 else [len(frame) // 2] * (count - 1)), *cuts, len(frame)]
    parts = [dask.delayed(frame.iloc[start:stop], traverse=False) for start, stop in pairwise(bounds)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(parts, meta=frame.iloc[:0], verify_meta=False)


def assert_same_model(found, expected, facts=("schema", "target", "roles", "fingerprint", "settings")):
    found, expected = found.model_, expected.model_
    for name in facts:
        assert getattr(found, name) == getattr(expected, name), name
    assert len(found.trees) == len(expected.trees)
    for one, other in zip(found.trees, expected.trees, strict=True):
        for name, array in other.arrays().items():
            if array.dtype.kind == "f" and name != "threshold":
                margin = 1e-9 * np.abs(array).max()
                np.testing.assert_allclose(
                    getattr(one, name), array, rtol=1e-7, atol=margin, err_msg=name, strict=True
                )
            else:
                np.testing.assert_array_equal(getattr(one, name), array, err_msg=name, strict=True)
    if expected.sizes is not None:
        assert (found.sizes.chosen, found.sizes.folds) == (expected.sizes.chosen, expected.sizes.folds)
        score = expected.record.get("cross_validated", {})
        assert found.record.get("cross_validated", {}) == pytest.approx(score, abs=1e-7)
        assert ("drift" in found.record) == ("drift" in expected.record)
        for name, value in expected.record.get("drift", {}).items():
            assert found.record["drift"][name] == pytest.approx(value)
        for name in ("validated", "measured"):
            if getattr(expected.sizes, name) is not None:
                np.testing.assert_allclose(
                    getattr(found.sizes, name), getattr(expected.sizes, name), atol=1e-7
                )


def table(n_rows=900):
    frame, random = mixed_table(n_rows).to_pandas(), np.random.default_rng(1)
    street = random.integers(0, 60, n_rows)
    grades = ["poor", "fair", "unused", "good"]
    return frame.assign(
        amount=frame["amount"] + street % 3,
        street=[f"street {number}" for number in street],
        grade=pd.Categorical(random.choice(["poor", "fair", "good"], n_rows), grades, ordered=True),
        claims=random.poisson(np.exp(frame["amount"] / 3 - 1)),
        weight=random.integers(0, 4, n_rows) * random.random(n_rows),
        years=random.uniform(0.2, 1, n_rows),
        family=np.where(random.random(n_rows) < 0.1, np.nan, random.integers(0, 300, n_rows)),
        week=random.integers(0, 50, n_rows),
    )


def assert_learns_as_one_machine(model, frame, target, count=4, columns=COLUMNS, **roles):
    frame = frame[[*columns, target, *roles.values()]]
    found = clone(model).fit(partitioned(frame, count), target, **roles)
    assert_same_model(found, clone(model).fit(frame, target, **roles))
    return found
