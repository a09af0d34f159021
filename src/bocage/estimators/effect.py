"""EffectTree."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset, learn_dataset
from bocage.data.parameters import plain_parameters
from bocage.data.partitioned import is_partitioned
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.estimators.base import one_target
from bocage.estimators.trees import OneTree
from bocage.learn.effect import fit
from bocage.model.effect import as_estimate
from bocage.study.base.rows import bind
from bocage.study.effect import held_back_rows, judged_rows
from bocage.task.effect import TreatmentEffect
from bocage.task.scorer import Estimate


class EffectTree(OneTree):
    """Who responds to a treatment, from a randomised experiment with two arms.

    `predict` gives a row's outcome if treated, less its outcome if not. Three rows in four choose the
    questions. The others are held back, and give each segment's interval.

    Parameters
    ----------
    control : optional
        The level of the treatment that stands for none. It is needed unless the levels say so themselves, as
        0, false, no, "control" and "placebo" do.
    label : optional
        Of two classes of outcome, the one whose rate is followed. By default yes, true or 1, or the rarer.
    better : "higher" or "lower"
        Which way the treatment is meant to move the outcome. Only the scores and the advice depend on it.
    cost : float
        What treating one row costs, in the unit of the outcome: 0.02 is two points of a rate. A row is worth
        treating where it gains more than that.
    max_depth, max_leaf_nodes : int, optional
        Limits within which cross-validation chooses the size. By default, up to 20 leaves.
    min_samples_leaf : "auto", int or float
        The fewest rows in a leaf, among those that choose the questions: a count, or a share. "auto" is
        enough to expect 30 in each arm, and 10 of each class.
    categorical_features : names, positions or mask, optional
        Number columns to read as codes.
    cv : int
        The number of folds.
    random_state : int, RandomState or None
        Seeds the held-back rows and the folds.
    n_jobs : int or None
        Threads; -1 is every core. The tree is the same on any number.
    """

    task_type = TreatmentEffect
    control: Any

    def __init__(
        self,
        *,
        control: Any = None,
        label: Any = None,
        better: str = "higher",
        cost: float = 0.0,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float | str = "auto",
        categorical_features: Any = None,
        cv: int = 5,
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
        treatment: Any = None,
        strata: Any = None,
        groups: Any = None,
    ) -> Self:
        """Learn from an experiment. Every argument but `X` is a series or the name of a column of `X`.

        Parameters
        ----------
        X : pandas, polars or Arrow table, or NumPy array
            What was known of each row before it was treated.
        y
            The outcome: a number, or one of two classes.
        sample_weight
            How much each row counts.
        treatment
            Each row's arm.
        strata
            The sets of rows within which the arms were drawn, if the share treated differs between them.
            Unlike the other roles, a column that holds them stays a feature.
        groups
            Rows that were assigned together, or that resemble each other, such as those of one school.
        """
        if treatment is None:
            raise BocageError("An effect tree needs each row's arm: fit(X, y, treatment=...).")
        if any(map(is_partitioned, (X, y))):
            self.task_type.require("Dask")
        roles = {"sample_weight": sample_weight, "groups": groups, "treatment": treatment, "strata": strata}
        parameters = plain_parameters(self.get_params(deep=False))
        self.model_ = fit(self._dataset(X, y, roles), parameters)
        return self

    def _dataset(self, X: Any, y: Any, roles: dict[str, Any]) -> Dataset:
        marks = {"categorical": self.categorical_features, "control": self.control}
        threads = ThreadBudget.of(self.n_jobs)
        return learn_dataset(X, one_target(y), classify=False, threads=threads, **marks, **roles)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """For each row, the estimated outcome if treated, less that if not. Of two classes, in their rate."""
        return super().predict(X)

    @property
    def effect_(self) -> Estimate:
        """The overall effect in the training rows, as a `value` with the `low` and `high` of its interval."""
        return as_estimate(self._model.record["experiment"]["nodes"][0]["effect"])

    def held_back(self, X: Any, y: Any = None, **roles: Any) -> NDArray[np.bool_]:
        """For each row of the training table, whether it was held back to measure the segments."""
        return held_back_rows(bind(self, X, y, **roles))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **roles: Any) -> float:
        """The mean height of the uplift curve above that of treating at random, as `evaluate` gives it."""
        judged = judged_rows(bind(self, X, y, asked_only=True, sample_weight=sample_weight, **roles))
        return as_estimate(judged.ranking.record()["area"]).value

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
