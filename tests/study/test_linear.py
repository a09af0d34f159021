import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from support import FEATURES, mixed_table

from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.study.compare import linear
from bocage.study.compare.design_matrix import DesignMatrix
from bocage.task.selection import task_for

TABLE = mixed_table(300)
WEIGHT = np.resize([0.5, 1.5], 300)


def fitted(y, *, classify, stretch=1.0, **settings):
    data = learn_dataset(
        TABLE.select(FEATURES), y, classify=classify, sample_weight=WEIGHT, threads=ThreadBudget()
    )
    predict = linear.fit_linear(data, task_for(data.target, settings))
    return predict(data.matrix), DesignMatrix(data, stretch=stretch).dense(data.matrix), data.y


@pytest.mark.parametrize("target", ["bought", "tier"])
def test_classes_get_scikit_learns_logistic_regression(target):
    found, X, y = fitted(TABLE[target], classify=True)
    assert found == pytest.approx(LogisticRegression(tol=1e-9).fit(X, y, WEIGHT).predict_proba(X), abs=0.01)


def test_counts_get_its_poisson_regression():
    found, X, y = fitted(TABLE["age"] // 10, classify=False, criterion="poisson")
    mean = np.average(y, weights=WEIGHT)
    oracle = PoissonRegressor(alpha=10 / 300, tol=1e-9).fit(X, y / mean, WEIGHT)
    assert found[:, 0] == pytest.approx(mean * oracle.predict(X), rel=0.002)


@pytest.mark.parametrize(("most_solved", "stretch", "tolerance"), [(1_500, 30.0, 1e-9), (0, 1.0, 0.005)])
def test_a_number_gets_its_ridge_regression(monkeypatch, most_solved, stretch, tolerance):
    monkeypatch.setattr(linear, "_MOST_SOLVED", most_solved)
    found, X, y = fitted(TABLE["amount"], classify=False, stretch=stretch)
    assert found[:, 0] == pytest.approx(Ridge().fit(X, y, WEIGHT).predict(X), abs=tolerance * y.std())
