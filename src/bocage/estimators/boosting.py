"""BoostingClassifier and BoostingRegressor."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset, Inputs
from bocage.data.encoding import encode_frame
from bocage.data.outcomes import encode_target
from bocage.data.parameters import plain_parameters
from bocage.data.partitioned import is_partitioned
from bocage.engine.columns.matrix import Matrix
from bocage.engine.predict.walk import find_leaves
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.estimators.base import Classifier, Estimator, Regressor, one_target
from bocage.learn.bands import with_bands
from bocage.learn.boosting.fit import fit_boosting
from bocage.model.model import Model
from bocage.model.record import BlendRecord

_PARAMETERS = """
    learning_rate : float or "auto"
        The share of each tree's Newton step that is taken. In a single model, "auto" is 0.1.
    max_iter : int
        The most rounds. A round grows one tree, or one per class past two classes.
    max_leaf_nodes : int, None or "auto"
        The most leaves of each tree, which grows best first. In a single model, "auto" is 31.
    max_depth : int or None
        The most questions on the way to a leaf.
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
    interaction_cst : "pairwise", "no_interactions" or lists of columns, optional
        The columns on a path of a tree all come from one list. Those in no list make one more.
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

    Notes
    -----
    By default the model is a blend: the mean of a few boosted models, from stumps to large trees, which
    held-out rows choose. Changing a parameter from `learning_rate` to `max_bins`, or one of early stopping,
    gives a single model. So does a table of over 30,000 rows.
    """


def _as_decisions(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _decisions(model: Model, matrix: Matrix, threads: ThreadBudget) -> NDArray[np.float64]:
    return _as_decisions(model.scores(matrix, threads))


def _validation_rows(data: Dataset, table: Any, given: dict[str, Any], owner: str) -> Dataset:
    """Read as a model of `data` would read them. `given` holds their target and their roles."""
    if given["y"] is None:
        raise BocageError("X_val needs its target: give y_val.")
    if (given["exposure"] is None) != (data.exposure is None):
        raise BocageError("exposure and exposure_val go together: give both, or neither.")
    inputs = Inputs(table, one_target(given.pop("y")), given)
    target, y = encode_target(data.target, inputs.values["y"], all_new_allowed=True)
    if target.n_outputs > data.target.n_outputs:
        label = (target.classes or ())[data.target.n_outputs]
        raise BocageError(f"y_val has the class {label!r}, which no training row has.")
    needed = [at for at, column in enumerate(data.schema.columns) if not column.left_out]
    matrix = encode_frame(inputs.frame, data.schema, data.threads, needed, owner)
    matrix = matrix if inputs.kept is None else matrix.take(inputs.kept)
    return inputs.dataset(data.schema, matrix, data.target, y, data.threads)


@dataclass(kw_only=True, eq=False, repr=False)
class _Boosting(Estimator):
    family = "boosting"

    learning_rate: float | str = "auto"
    max_iter: int = 1000
    max_leaf_nodes: int | str | None = "auto"
    max_depth: int | None = None
    min_samples_leaf: float = 20
    l2_regularization: float | str = "auto"
    max_features: float | str = "auto"
    subsample: float = 1.0
    max_bins: int = 255
    monotonic_cst: Any = None
    interaction_cst: Any = None
    categorical_features: Any = None
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.1
    n_iter_no_change: int = 20
    tol: float = 1e-5
    random_state: Any = 0
    n_jobs: int | None = -1

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        exposure: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        exposure_val: Any = None,
    ) -> Self:
        """Learn from a table. The first six arguments are those of a tree's `fit`.

        Parameters
        ----------
        X_val, y_val, sample_weight_val, exposure_val
            Rows of your own that choose the rounds and give the held-out score. They are never learnt from,
            and every row of `X` is. Where `y`, `sample_weight` or `exposure` names a column, so does its
            counterpart by default.
        """
        roles = {"sample_weight": sample_weight, "groups": groups, "exposure": exposure, "time": time}
        given = {"y": y_val, "sample_weight": sample_weight_val, "exposure": exposure_val}
        if X_val is None:
            if stray := [name for name, cells in given.items() if cells is not None]:
                raise BocageError(f"{stray[0]}_val was given without X_val.")
            return super().fit(X, y, **roles)
        if any(map(is_partitioned, (X, y, X_val))):
            raise BocageError("X_val needs tables in memory. With a Dask table, use validation_fraction.")
        data = self._dataset(X, y, roles)
        named = {name: cells for name, cells in {"y": y, **roles}.items() if isinstance(cells, str)}
        given = {name: named.get(name) if cells is None else cells for name, cells in given.items()}
        validation = _validation_rows(data, X_val, given, type(self).__name__)
        model = fit_boosting(data, plain_parameters(self.get_params(deep=False)), validation=validation)
        self.model_ = with_bands(model, data)
        return self

    def _staged_scores(self, X: Any) -> Iterator[NDArray[np.float64]]:
        model, (matrix, threads) = self._model, self._encode(X)
        scores, per_round = np.tile(model.scale.base, (matrix.n_rows, 1)), self.n_trees_per_iteration_
        for index, (tree, first) in enumerate(zip(model.trees, model.scale.first_score, strict=True)):
            values = tree.value[find_leaves(model.routes[index], matrix, threads)]
            scores[:, first : first + values.shape[1]] += values
            if (index + 1) % per_round == 0:
                yield scores.copy()

    def _staged_values(self, X: Any) -> Iterator[NDArray[np.float64]]:
        return map(self._model.scale.apply_link, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray]:
        """What `predict` would give after each round."""
        return map(self._model.task.answers, self._staged_values(X))

    @property
    def blend_(self) -> list[BlendRecord]:
        """The share, rounds and settings of each model in the blend. Empty for a single model."""
        return [member.copy() for member in self._model.record.get("blend", [])]

    @property
    def n_trees_per_iteration_(self) -> int:
        return len(set(self._model.scale.first_score))

    @property
    def n_iter_(self) -> int:
        """The number of rounds in the model."""
        return len(self._model.trees) // self.n_trees_per_iteration_

    @property
    def validation_score_(self) -> NDArray[np.float64]:
        """Minus the held-out loss, before the first round and after each. Empty if no row was held out.

        A blend's is measured at 21 stages, and interpolated between them.
        """
        return -np.array(self._model.record.get("held_out_losses", []), np.float64)


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingClassifier(Classifier, _Boosting):
    __doc__ = f"""Gradient-boosted trees for classes, stopped early by default.

    Parameters
    ----------
    loss : "log_loss"
        Logistic for two classes, softmax for more.
    class_weight : mapping or "balanced", optional
        Multiplies the weights of each class's rows.{_PARAMETERS}"""

    loss: str = field(default="log_loss", kw_only=False)
    class_weight: Any = None

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The log-odds of the second class; past two classes, a score for each."""
        return self._apply(X, _decisions, "score", self.classes_)

    def staged_decision_function(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """What `decision_function` would give after each round."""
        return map(_as_decisions, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """What `predict_proba` would give after each round."""
        return self._staged_values(X)


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingRegressor(Regressor, _Boosting):
    __doc__ = f"""Gradient-boosted trees for a number, stopped early by default.

    Parameters
    ----------
    loss : "squared_error", "absolute_error", "quantile", "poisson", "gamma" or "tweedie"
        What the trees reduce. An `exposure` in `fit` turns "squared_error" into "poisson".
    power : float
        With `loss="tweedie"`, the power of the mean that the variance follows: above 1 and below 2.
    quantile : float, optional
        The quantile to predict, with `loss="quantile"`.{_PARAMETERS}"""

    loss: str = field(default="squared_error", kw_only=False)
    quantile: float | None = None
    power: float = 1.5
