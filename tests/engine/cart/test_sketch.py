import numpy as np
import pytest

from bocage.engine.cart.partitions.sketch import MOST_VALUES, find_bins, merge_sketches, sketch_column


def columns():
    random = np.random.default_rng(0)
    return {
        "normal": random.normal(size=50_000),
        "heavy tail": random.standard_cauchy(50_000),
        "timestamps": 1.7e9 + random.integers(0, 10**6, 50_000),
        "few": random.choice([-np.inf, -0.0, 0.0, 1e-300, np.nan, np.inf], 500),
    }


@pytest.mark.parametrize("name", columns())
def test_a_sketch_counts_every_value_once_however_the_rows_are_parted(name):
    values = columns()[name]
    whole, ordered = sketch_column(values), np.sort(values[values == values])
    for parts in (np.array_split(values, 3), [values[:0], *np.array_split(ordered, 7)]):
        np.testing.assert_equal(merge_sketches(list(map(sketch_column, parts))), whole)
    inside = np.searchsorted(ordered, whole.highs, "right") - np.searchsorted(ordered, whole.lows)
    np.testing.assert_array_equal(inside, whole.counts)
    assert whole.counts.sum() == len(ordered)


@pytest.mark.parametrize("name", ["normal", "heavy tail", "timestamps"])
def test_quantile_bins_are_nearly_even_and_hold_the_rows_that_they_count(name):
    values = columns()[name]
    bins = sketch_column(values).in_bins(1024)
    np.testing.assert_array_equal(np.bincount(find_bins(values, bins.highs).astype(int)), bins.counts)
    assert bins.counts.max() < 4 * len(values) / 1024


def test_a_sketch_is_exact_up_to_its_bound():
    values = np.random.default_rng(0).normal(size=MOST_VALUES + 1)
    sketch, shares = sketch_column(values[1:]), np.linspace(0, 1, 13)
    assert sketch.exact
    assert not sketch_column(values).exact
    np.testing.assert_array_equal(sketch.quantiles(shares), np.quantile(values[1:], shares, method="higher"))
