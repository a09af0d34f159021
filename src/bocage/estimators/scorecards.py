"""ScorecardClassifier and ScorecardRegressor."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from bocage.estimators.base import Classifier, Estimator, Regressor
from bocage.model.card import points_of_rows, score_sign, table_names

if TYPE_CHECKING:
    import polars as pl

_PARAMETERS = """
    max_questions : int
        The most questions in all the tables. A table has one line more than it has questions.
        Cross-validation keeps as many as are worth reading.
    min_samples_leaf : int or float
        The fewest training rows in a line: a count, or a share of the table.
    pairs : bool
        Let a question use two number columns: their ratio, difference or sum, or `a + c × b`.
    monotonic_cst : sequence or mapping, optional
        Per column, 1 if its points may only rise with it, -1 if they may only fall, else 0. A constrained
        column has a table to itself.
    categorical_features : names, positions or mask, optional
        Number columns to read as codes. Text and category columns need no mark.
    cv : int, splitter or list of (train, test) rows
        The folds.
    random_state : int, RandomState or None
        Seeds the folds and the ensemble that guides the search.
    n_jobs : int or None
        Threads; -1 is every core. The card is the same on any number.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class _Scorecard(Estimator):
    family = "scorecard"

    max_questions: int = field(default=20, kw_only=False)
    min_samples_leaf: float = 5
    pairs: bool = False
    monotonic_cst: Any = None
    categorical_features: Any = None
    cv: Any = 5
    random_state: Any = 0
    n_jobs: int | None = -1

    def get_n_questions(self) -> int:
        return self._model.n_questions

    def points(self, X: Any) -> "pl.DataFrame":
        """Each row's whole points, as a data frame with a column per table of the card.

        Past two classes, each table has a column per class, named as in "age: gold".
        """
        import polars as pl

        model = self._model
        points = points_of_rows(model, *self._encode(X))
        names = table_names(model)
        if points.shape[2] > 1:
            names = [f"{name}: {label}" for name in names for label in model.target.classes or ()]
        columns = points.reshape(len(points), len(names)).T
        return pl.DataFrame(dict(zip(names, columns, strict=True)))

    @property
    def step_(self) -> float:
        """What one point adds to the score. Of two classes, that is the log-odds of the one followed."""
        return abs(self._model.scale.step)

    @property
    def offset_(self) -> Any:
        """The score of a total of 0. Past two classes, an array with one for each."""
        base = self._model.scale.base
        return score_sign(self._model) * base[0] if len(base) == 1 else np.array(base)


@dataclass(kw_only=True, eq=False, repr=False)
class ScorecardClassifier(Classifier, _Scorecard):
    __doc__ = f"""Small tables of whole points, whose total gives the probability of a class.

    Parameters
    ----------
    class_weight : mapping or "balanced", optional
        Multiplies the weights of each class's rows.{_PARAMETERS}"""

    class_weight: Any = None


@dataclass(kw_only=True, eq=False, repr=False)
class ScorecardRegressor(Regressor, _Scorecard):
    __doc__ = f"""Small tables of whole points, whose total gives an amount or a rate.

    Parameters
    ----------
    criterion : "squared_error" or "poisson"
        The loss that the points reduce. An `exposure` in `fit` makes it "poisson".{_PARAMETERS}"""

    criterion: str = "squared_error"
