"""Each Task against scikit-learn's metrics and against its own definition."""

import math

import numpy as np
import pytest
from sklearn import metrics

from bocage import BocageError
from bocage.data.dataset import learn_dataset
from bocage.data.schema import Target
from bocage.engine.runtime.threads import ThreadBudget
from bocage.task.classes import Classes
from bocage.task.numbers import Count, Mean, Quantile
from bocage.task.selection import task_for
from bocage.task.sums import ScoreSums

N_ROWS = 90
RANDOM = np.random.default_rng(0)
NUMBER, TIERS = Target("y"), Target("y", ("low", "mid", "top"))
WEIGHT, COUNTS = RANDOM.uniform(0.5, 3, N_ROWS), RANDOM.poisson(3, N_ROWS)
GUESSES, CHANCES = RANDOM.uniform(1, 5, (N_ROWS, 1)), RANDOM.dirichlet([1, 1, 1], N_ROWS)


def twice_pinball(y, estimates, **weights):
    return 2 * metrics.mean_pinball_loss(y, estimates, alpha=0.8, **weights)


#: Each task, some estimates, and the mean loss that it stands for.
CASES = {
    "classes": (Classes(TIERS), CHANCES, metrics.brier_score_loss),
    "mean": (Mean(NUMBER), GUESSES, metrics.mean_squared_error),
    "median": (Quantile(NUMBER), GUESSES, metrics.mean_absolute_error),
    "quantile": (Quantile(NUMBER, 0.8), GUESSES, twice_pinball),
    "count": (Count(NUMBER), GUESSES, metrics.mean_poisson_deviance),
}


@pytest.fixture(params=[None, WEIGHT], ids=["unweighted", "weighted"])
def weight(request):
    return request.param


def dataset(task, weight):
    labels = task.target.classes
    y = np.take(labels, COUNTS % 3) if labels else COUNTS
    return learn_dataset(GUESSES, y, classify=bool(labels), threads=ThreadBudget(), sample_weight=weight)


@pytest.mark.parametrize("name", CASES)
def test_the_loss_and_the_skill_are_those_of_scikit_learn(name, weight):
    task, estimates, oracle = CASES[name]
    data = dataset(task, weight)
    own, base = (
        oracle(data.y.astype(int), given.squeeze(), sample_weight=weight)
        for given in (estimates, np.tile(task.baseline(data), (N_ROWS, 1)))
    )
    sums = task.score_sums(estimates, data)
    assert (sums.mean_loss, sums.skill) == pytest.approx((own, 1 - own / base))


@pytest.mark.parametrize("name", CASES)
def test_no_constant_loses_less_than_the_baseline(name, weight):
    task, estimates, _ = CASES[name]
    data = dataset(task, weight)
    baseline = task.baseline(data)
    for other in (*estimates, *(0.99 * baseline + 0.01 * estimates)):
        assert task.score_sums(np.tile(other, (N_ROWS, 1)), data).skill <= 1e-12


@pytest.mark.parametrize("name", CASES)
def test_the_sums_of_the_parts_add_up_to_those_of_the_whole(name, weight):
    task, estimates, _ = CASES[name]
    data = dataset(task, weight)
    parts = np.array_split(np.arange(N_ROWS), 4)
    sums = [task.score_sums(estimates[rows], data.take(rows), task.baseline(data)) for rows in parts]
    whole = vars(task.score_sums(estimates, data))
    assert vars(sum(sums, ScoreSums())) == pytest.approx(whole, nan_ok=True)


def test_only_classes_have_an_accuracy(weight):
    data = dataset(Classes(TIERS), weight)
    expected = metrics.accuracy_score(data.y, CHANCES.argmax(axis=1), sample_weight=weight)
    assert Classes(TIERS).score_sums(CHANCES, data).accuracy == pytest.approx(expected)
    assert Mean(NUMBER).score_sums(GUESSES, dataset(Mean(NUMBER), weight)).accuracy is None


def test_there_is_no_skill_where_the_baseline_loses_nothing():
    assert math.isnan(ScoreSums(loss=1.0, weight=1.0).skill)


def test_the_answer_is_the_likeliest_class_and_the_first_wins_a_tie():
    chances = np.array([[0.1, 0.2, 0.7], [0.2, 0.4, 0.4]])
    assert Classes(TIERS).answers(chances).tolist() == ["top", "mid"]


def test_the_class_followed_is_the_one_named_or_else_the_second_of_two():
    two = Classes(Target("y", (False, True)))
    assert (two.focus(), two.focus("false")) == (1, 0)
    assert (Classes(TIERS).focus(), Classes(TIERS).focus("TOP")) == (None, 2)
    for task in (Classes(TIERS), Mean(NUMBER)):
        with pytest.raises(BocageError, match="no class 'high'"):
            task.focus("high")


@pytest.mark.parametrize(
    ("parameters", "roles", "task"),
    [
        ({}, [], Mean(NUMBER)),
        ({"criterion": "absolute_error"}, [], Quantile(NUMBER, 0.5)),
        ({"loss": "quantile", "quantile": 0.9}, [], Quantile(NUMBER, 0.9)),
        ({"loss": "poisson"}, ["groups"], Count(NUMBER)),
        ({"criterion": "squared_error"}, ["exposure"], Count(NUMBER, per_exposure=True)),
    ],
)
def test_the_parameters_and_the_roles_choose_the_task(parameters, roles, task):
    assert task_for(NUMBER, parameters, roles) == task
