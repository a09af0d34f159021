"""BoostingClassifier and BoostingRegressor."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.estimators.base import Classifier, Estimator, Regressor
from bocage.model.model import Model

_PARAMETERS = """
    learning_rate : float
        The share of each tree's Newton step that is taken.
    max_iter : int
        The most rounds. A round grows one tree, or one per class past two classes.
    max_leaf_nodes, max_depth : int or None
        Limits on the size of each tree, which grows best first.
    min_samples_leaf : int or float
        The fewest rows in a leaf.
    l2_regularization : float or "auto"
        Added to each leaf's curvature, which shrinks the steps of small leaves. "auto" is the mean weight
        of a row if `early_stopping` is "auto" too, else 0.
    max_features : float or "auto"
        The share of the columns that each node may ask about. "auto" is half, but four columns at least, if
        `early_stopping` is "auto" too, else all.
    subsample : float
        The share of the rows that each round learns from.
    max_bins : int
        The most bins for a column's values, up to 255. Missing values have one more.
    monotonic_cst : sequence or mapping, optional
        Per column, 1 if the answer may only rise with it, -1 if it may only fall, else 0.
    categorical_features : names, positions or mask, optional
        Number columns to read as codes. Text and category columns need no mark.
    early_stopping : "auto" or bool
        True holds rows out, and keeps the rounds up to the one that suits them best. "auto" finds the
        number of rounds in that way, then learns from every row. False runs all `max_iter` rounds.
    validation_fraction : float
        The share of the rows held out: by class, by group, or the latest.
    n_iter_no_change, tol : int, float
        Stop when that many rounds have not lowered the held-out loss by `tol`, a share of the first loss.
    random_state : int, RandomState or None
        Seeds the held-out rows, `subsample` and `max_features`.
    n_jobs : int or None
        Threads; -1 is every core. The model is the same on any number.
    """


def _decisions(model: Model, matrix: Matrix, threads: ThreadBudget) -> NDArray[np.float64]:
    scores = model.scores(matrix, threads)
    return scores[:, 0] if scores.shape[1] == 1 else scores


class _Boosting(Estimator):
    family = "boosting"

    @property
    def n_trees_per_iteration_(self) -> int:
        ensemble = self._model.ensemble
        assert ensemble is not None
        return len(set(ensemble.first_score))

    @property
    def n_iter_(self) -> int:
        """The number of rounds in the model."""
        return len(self._model.trees) // self.n_trees_per_iteration_

    @property
    def validation_score_(self) -> NDArray[np.float64]:
        """Minus the held-out loss, before the first round and after each. Empty if no row was held out."""
        return -np.array(self._model.record.get("held_out_losses", []), np.float64)


class BoostingClassifier(Classifier, _Boosting):
    __doc__ = f"""Gradient-boosted trees for classes, stopped early by default.

    Parameters
    ----------
    loss : "log_loss"
        Logistic for two classes, softmax for more.
    class_weight : mapping or "balanced", optional
        Multiplies the weights of each class's rows.{_PARAMETERS}"""

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 1000,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: float = 20,
        l2_regularization: float | str = "auto",
        max_features: float | str = "auto",
        subsample: float = 1.0,
        max_bins: int = 255,
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 20,
        tol: float = 1e-5,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep_parameters(locals())

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The log-odds of the second class; past two classes, a score for each."""
        return self._apply(X, _decisions, "score", self.classes_)


class BoostingRegressor(Regressor, _Boosting):
    __doc__ = f"""Gradient-boosted trees for a number, stopped early by default.

    Parameters
    ----------
    loss : "squared_error", "absolute_error", "quantile" or "poisson"
        What the trees reduce. An `exposure` in `fit` makes it "poisson".
    quantile : float, optional
        The quantile to predict, with `loss="quantile"`.{_PARAMETERS}"""

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 1000,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: float = 20,
        l2_regularization: float | str = "auto",
        max_features: float | str = "auto",
        subsample: float = 1.0,
        max_bins: int = 255,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 20,
        tol: float = 1e-5,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep_parameters(locals())
