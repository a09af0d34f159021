import numpy as np
import pytest
from scipy import stats

from bocage.data.dataset import Dataset
from bocage.data.schema import Schema, Target
from bocage.engine.columns.matrix import Matrix
from bocage.task.classes import Classes
from bocage.task.intervals import mean_interval, share_interval
from bocage.task.moments import Moments
from bocage.task.numbers import Count, Mean

TASKS = {"mean": Mean(Target("y")), "share": Classes(Target("y", (0, 1))), "rate": Count(Target("y"), True)}


def group_intervals(measure, y, group, n_groups, weight=None, exposure=None):
    task = TASKS[measure]
    data = Dataset(Schema(()), Matrix([y]), task.target, y.astype(float), weight, exposure)
    return task.row_intervals(data, group, n_groups, task.focus())


@pytest.mark.parametrize(("hits", "n"), [(0, 5), (106, 216), (12, 12)])
def test_a_share_has_wilsons_interval(hits, n):
    expected = stats.binomtest(hits, n).proportion_ci(method="wilson")
    assert share_interval(hits / n, n)[1:] == pytest.approx(tuple(expected))


def test_a_mean_has_students_interval():
    y = np.random.default_rng(0).normal(size=9)
    assert mean_interval(y.mean(), y.std() / 3, 9)[1:] == pytest.approx(
        tuple(stats.ttest_1samp(y, 0).confidence_interval())
    )


def test_counts_that_vary_as_poissons_do_get_about_his_interval():
    y = np.random.default_rng(0).poisson(0.1, 4000)
    y[2000:] = 0
    _, low, high = group_intervals("rate", y, np.repeat([0, 1], 2000), 2)
    exact = stats.gamma.ppf([0.025, 0.975], [y.sum(), y.sum() + 1]) / 2000
    assert (low[0], high[0]) == pytest.approx(tuple(exact), rel=0.01)
    assert (low[1], high[1]) == pytest.approx((0, -np.log(0.025) / 2000), rel=0.1)


@pytest.mark.parametrize("measure", ["mean", "share", "rate"])
def test_weighted_intervals_cover_the_truth_nineteen_times_in_twenty(measure):
    random = np.random.default_rng(1)
    group = np.repeat(np.arange(2000), 150)
    weight, exposure = random.uniform(0.1, 3, (2, len(group)))
    if measure == "rate":
        arrays = (random.poisson(0.3 * exposure) / exposure, group, 2000, weight * exposure, exposure)
    else:
        y = random.random(len(group)) < 0.3 if measure == "share" else random.normal(0.3, 2, len(group))
        arrays = (y, group, 2000, weight * 1e-200)
    _, low, high = group_intervals(measure, *arrays)
    assert 0.935 < np.mean((low <= 0.3) & (high >= 0.3)) < 0.97


@pytest.mark.parametrize("measure", ["mean", "share", "rate"])
def test_a_group_without_rows_has_no_interval(measure):
    found = group_intervals(measure, np.array([0.0, 1.0]), np.array([0, 0]), 2)
    assert np.isnan(found).tolist() == [[False, True]] * 3


@pytest.mark.parametrize("in_units", [False, True])
def test_the_moments_of_all_classes_at_once_are_those_of_each_alone(in_units):
    random, task = np.random.default_rng(0), Classes(Target("y", (0, 1, 2)))
    y, group, units = random.integers(0, [[3], [4], [30]], (3, 400))
    data = Dataset(
        Schema(()), Matrix([y]), task.target, y * 1.0, random.random(400), groups=units if in_units else None
    )
    alone = Moments.side_by_side([Moments.of_rows(y == label, data, group, 5) for label in range(3)])
    for found, expected in zip(task.moments(data, group, 5), alone, strict=True):
        np.testing.assert_allclose(found, expected)
