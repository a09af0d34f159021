import numpy as np
import polars as pl

from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.study.compare.design_matrix import DesignMatrix


def read():
    table = {"size": [1.0, 3.0, None, np.inf], "town": ["a", "b", "a", None], "flat": [1e300] * 4}
    return learn_dataset(pl.DataFrame(table), np.zeros(4), classify=False, threads=ThreadBudget())


def test_numbers_are_standardised_gaps_flagged_and_rare_levels_pooled():
    data = read()
    expected = [[-2, 0, 1, 0, 0], [2, 0, 0, 1, 0], [0, 1, 1, 0, 0], [0, 1, 0, 1, 0]]
    np.testing.assert_allclose(DesignMatrix(data, most_levels=1, stretch=2).dense(data.matrix), expected)


def test_unscaled_numbers_stay_as_they_are_with_the_mean_in_gaps():
    data = read()
    found = DesignMatrix(data, stretch=None).dense(data.matrix)
    np.testing.assert_allclose(found[:, [0, -1]], [[1, 1e300], [3, 1e300], [2, 1e300], [2, 1e300]])
