"""SurvivalTree."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bocage.data.parameters import plain_parameters
from bocage.data.partitioned import is_partitioned
from bocage.errors import BocageError, warn
from bocage.estimators.base import one_target
from bocage.estimators.trees import OneTree
from bocage.learn.fitting import fit_model
from bocage.model.survival import survival_at
from bocage.study.base.rows import bind
from bocage.task.scorer import Scorer
from bocage.task.survival import Survival
from bocage.task.survival_scores import concordance


class SurvivalTree(OneTree):
    """A tree for the time to an event, where some rows have not had it yet. Each leaf has its own curve.

    Parameters
    ----------
    horizon : float, optional
        The time at which results give survival, and up to which the Brier score runs. By default a round
        one at which at least a quarter of the rows are still followed.
    max_depth, max_leaf_nodes : int, optional
        Limits on size. Without either, cross-validation chooses a size of at most 20 leaves.
    min_samples_leaf : int, float or "auto"
        The fewest rows in a leaf, 5 or more, or a share of the table. "auto" is 20, or fewer under 200 rows.
    search : "auto", "refined" or "greedy"
    categorical_features, ccp_alpha, cv, prune_rule, random_state, n_jobs
        As in `TreeRegressor`.
    """

    task_type = Survival

    def __init__(
        self,
        *,
        horizon: float | None = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float | str = "auto",
        categorical_features: Any = None,
        ccp_alpha: float | str = "auto",
        cv: Any = 5,
        prune_rule: str = "paired",
        search: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep_parameters(locals())

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        event: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Learn from a table. Every argument but `X` is a series or the name of a column of `X`.

        Parameters
        ----------
        y
            How long each row was followed: until its event, or until it was censored. It may also be a
            structured array of the event and that time, as scikit-survival takes, in place of `event`.
        event
            1, true or yes where the event happened; 0, false or no where the row was censored.
        sample_weight, groups, time
            As for other trees. `time` is when each row started, and only orders the folds.
        """
        if any(map(is_partitioned, (X, y))):
            Survival.require("Dask")
        y, event = _time_and_event(y, event)
        if event is None:
            raise BocageError("fit needs event=, which says of each row whether it had the event.")
        data = self._dataset(
            X, y, {"sample_weight": sample_weight, "event": event, "groups": groups, "time": time}
        )
        self.model_ = fit_model(self.family, data, plain_parameters(self.get_params(deep=False)))
        return self

    def predict(self, X: Any) -> NDArray:
        """Each row's relative risk: its hazard over that of all the training rows. Higher means sooner."""
        return super().predict(X)

    def predict_survival(self, X: Any, times: ArrayLike | None = None) -> NDArray[np.float64]:
        """By row and time, the chance of still being without the event. By default at each of `times_`.

        It is NaN beyond the follow-up of the training rows.
        """
        model = self._model
        asked = _read_times(self.times_ if times is None else times)
        found = survival_at(model.record["survival"], model.tree, asked)[self.apply(X)]
        if np.isnan(found).any():
            warn(f"No training row was followed beyond {self.times_[-1]:g}, so later survival is NaN.")
        return found

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, *, event: Any = None) -> float:
        """Harrell's concordance on these rows. `y` and `event` default to their training columns."""
        y, event = _time_and_event(y, event)
        rows = bind(self, X, y if y is None else one_target(y), sample_weight=sample_weight, event=event)
        risk = rows.model.answers(rows.data.matrix, rows.data.threads)
        return concordance(Scorer(rows.data), risk).value

    @property
    def times_(self) -> NDArray[np.float64]:
        """The round times at which the leaves' Kaplan-Meier curves are kept."""
        return np.array(self._model.record["survival"]["times"])

    @property
    def horizon_(self) -> float:
        return self._model.record["survival"]["horizon"]


def _time_and_event(y: Any, event: Any) -> tuple[Any, Any]:
    fields = y.dtype.names if isinstance(y, np.ndarray) else None
    if fields is None:
        return y, event
    if event is not None or len(fields) != 2 or y.dtype[0].kind != "b":
        raise BocageError("A structured y holds a boolean event, then a time, and takes the place of event=.")
    return y[fields[1]], y[fields[0]]


def _read_times(times: ArrayLike) -> NDArray[np.float64]:
    asked = np.atleast_1d(times)
    if asked.ndim != 1 or asked.dtype.kind not in "iuf" or not (asked >= 0).all():
        raise BocageError("times must be a list of numbers of 0 or more, in the unit of the training times.")
    return asked.astype(np.float64)
