import numpy as np
import pytest

from bocage.engine.boosting.binning import bin_levels, bin_table
from bocage.engine.boosting.bundles import ALONE, lay_out
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget


def binned(*columns, max_bins=255):
    no = np.zeros(len(columns), bool)
    return bin_table(Matrix(columns), no, no, max_bins, ThreadBudget())


@pytest.mark.parametrize("n_rows", [900, 40_000])
@pytest.mark.parametrize("max_bins", [2, 16, 255])
def test_a_rows_bin_is_the_number_of_edges_below_it(n_rows, max_bins):
    random = np.random.default_rng(max_bins)
    values = random.standard_cauchy(n_rows) * (random.random(n_rows) < 0.6)
    values[:4] = np.inf, -np.inf, 1e300, np.nan
    (binning,), (bins,) = binned(values, max_bins=max_bins)
    assert binning.n_bins == max_bins
    assert np.array_equal(bins, np.where(np.isnan(values), max_bins, binning.edges.searchsorted(values)))
    assert np.bincount(bins).min() > 0
    assert (binning.low, binning.high, binning.whole) == (-np.inf, np.inf, False)


def test_few_values_get_a_bin_each_however_rare_and_readable_edges():
    values = np.repeat([0.3048, 0.6096, 1, 2, 7], [50_000, 1, 1, 50_000, 1])
    (binning,), _ = binned(values)
    assert binning.edges.tolist() == [0.46, 0.8, 1.5, 4.5]


@pytest.mark.parametrize("n_rows", [5_000, 300_000])
def test_rare_extreme_values_share_no_bin_with_the_bulk(n_rows):
    values = np.random.default_rng(0).normal(size=n_rows)
    values[10:15], values[20:25], values[30] = 9_999, -50, 1e12
    _, (bins,) = binned(values)
    assert [np.count_nonzero(bins == bins[row]) for row in (10, 20, 30)] == [5, 5, 1]


def test_one_fraction_among_many_whole_numbers_is_noticed():
    values = np.arange(100_000.0)
    assert binned(values)[0][0].whole
    values[54_321] += 0.5
    assert not binned(values)[0][0].whole


@pytest.mark.parametrize("n_rows", [3, 20_000])
def test_a_column_that_is_always_missing_has_no_edge(n_rows):
    (binning,), (bins,) = binned(np.full(n_rows, np.nan))
    assert not len(binning.edges)
    assert (bins == 1).all()


def test_only_the_commonest_of_many_levels_get_bins():
    assert bin_levels(np.array([1] * 40 + [9, 5, 4]), 255).edges.tolist() == [40, 41]
    assert bin_levels(np.array([1, 0, 7, 3]), 3).edges.tolist() == [2, 3]


def test_bundling_saves_bytes_and_loses_no_bin():
    random = np.random.default_rng(0)
    columns = [random.integers(0, size, 9_000) for size in (2, 200, 3, 2, 5, 40, 1)]
    binnings, bins = binned(*columns)
    table = lay_out(binnings, bins, 1, ThreadBudget())
    assert table.width.tolist() == [3]
    for column, (lane, first) in enumerate(zip(table.lane, table.first_code, strict=True)):
        codes = table.words >> 8 * lane & 255
        assert np.array_equal(codes if first == ALONE else table.bin_of_code[first + codes], bins[column])
