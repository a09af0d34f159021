import numpy as np
import pytest

from bocage.engine.runtime.draws import bootstrap_counts, deal_folds


def test_each_class_is_spread_evenly_over_the_folds():
    classes = np.random.default_rng(0).choice(3, 1_003, p=[0.9, 0.09, 0.01])
    folds = deal_folds(classes, 5, seed=1)
    assert all(np.ptp(np.bincount(folds[classes == label], minlength=5)) <= 1 for label in range(3))
    assert not np.array_equal(folds, deal_folds(classes, 5, seed=2))


def test_a_draw_does_not_depend_on_later_rows():
    classes = np.arange(500) % 3
    assert np.array_equal(deal_folds(classes, 5, 0)[:100], deal_folds(classes[:100], 5, 0))
    assert np.array_equal(bootstrap_counts(500, 0, 7)[:100], bootstrap_counts(100, 0, 7))


@pytest.mark.parametrize("rate", [0.2, 1.0, 30.0])
def test_bootstrap_counts_are_poisson(rate):
    counts = bootstrap_counts(20_000, 0, 0, rate)
    assert (counts.mean(), counts.var()) == pytest.approx((rate, rate), rel=0.05)
    assert abs(np.corrcoef(counts, bootstrap_counts(20_000, 0, 1, rate))[0, 1]) < 0.03


def test_a_resample_is_never_empty():
    assert all(bootstrap_counts(1, 0, index).any() for index in range(20))
