"""What every estimator shares. All that a fit learns is in one attribute, `model_`."""

import os
import warnings
from collections.abc import Callable, Mapping
from copy import copy
from inspect import Parameter, signature
from numbers import Integral
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from bocage.data.dataset import Dataset, Inputs, learn_dataset
from bocage.data.frames import open_frame
from bocage.data.outcomes import encode_target
from bocage.data.parameters import plain_parameters, plain_setting
from bocage.data.partitioned import is_partitioned, require_in_memory
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.bands import with_bands
from bocage.learn.findings.search import with_findings_if_read
from bocage.learn.fitting import fit_model
from bocage.model.feed import warn_of_broken_feed
from bocage.model.file import save_model
from bocage.model.model import Family, Model
from bocage.model.plain import from_plain, to_plain
from bocage.study.base.style import Names, Units, with_display
from bocage.task.classes import Classes
from bocage.task.decision import Decision
from bocage.task.task import Task


class Estimator(BaseEstimator):
    """Fitting, predicting and saving, for a model of any family."""

    family: ClassVar[Family]
    #: Says, before any fit, what the model may be used for.
    task_type: ClassVar[type[Task]] = Task  # type: ignore[type-abstract]
    model_: Model
    n_jobs: int | None
    categorical_features: Any
    #: The language in which a distilled tree's fidelity prints, if it is not the model's.
    _lang: str | None = None

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()` untouched, as scikit-learn asks."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        exposure: Any = None,
        time: Any = None,
    ) -> Self:
        """Learn from a table.

        Every argument but `X` is a series or the name of a column of `X`, which is then no feature.

        Parameters
        ----------
        X : pandas, polars, Arrow or Dask table, NumPy array or SciPy sparse matrix
            Numbers, booleans, text, categories, dates, times and durations, any of which may be missing.
            A Dask table is learnt where it is, on the current `distributed.Client`.
        y
            The target.
        sample_weight
            How much each row counts. Rows of weight zero are dropped.
        groups
            Rows of one group stay together in cross-validation.
        exposure
            For how long each row was observed. The target is then a count, and predictions are rates.
        time
            Cross-validation judges on rows later than those it learns from.
        """
        roles = {"sample_weight": sample_weight, "groups": groups, "exposure": exposure, "time": time}
        parameters = plain_parameters(self.get_params(deep=False))
        classify = is_classifier(self)
        if y is not None and any(map(is_partitioned, (X, y))):
            from bocage.cluster.fitting import fit_partitions
            from bocage.cluster.table.partitions import Partitions

            self.task_type.require("Dask")
            partitions = Partitions.of(X, y=y, **roles)
            self.model_ = fit_partitions(self.family, partitions, parameters, classify=classify)
            return self
        data = self._dataset(X, y, roles)
        self.model_ = with_bands(with_findings_if_read(fit_model(self.family, data, parameters), data), data)
        return self

    def _dataset(self, X: Any, y: Any, roles: dict[str, Any]) -> Dataset:
        classify, threads = is_classifier(self), ThreadBudget.of(self.n_jobs)
        codes = self.categorical_features
        return learn_dataset(X, one_target(y), classify=classify, categorical=codes, threads=threads, **roles)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """A fitted estimator around a Model."""
        names = cls._get_param_names()
        estimator = cls(**{name: value for name, value in model.settings.items() if name in names})
        estimator.model_ = model
        return estimator

    def _holding(self, model: Model) -> Self:
        """A copy with the same parameters, around another Model."""
        estimator = object.__new__(type(self))
        estimator.__dict__.update(vars(self), model_=model)
        return estimator

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model as plain data, so that it outlives any change to Bocage's own classes."""
        return {name: to_plain(value) if name == "model_" else value for name, value in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A parameter that is newer than the pickle takes its default.
        defaults = {name: entry.default for name, entry in signature(type(self)).parameters.items()}
        state = {name: value for name, value in defaults.items() if value is not Parameter.empty} | state
        if isinstance(state.get("model_"), dict):
            state["model_"] = from_plain(state["model_"])
        if "_style" in state:  # As version 0.1 kept a distilled tree's language.
            state["_lang"] = state.pop("_style").lang
        self.__dict__.update(state)

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _encode(self, X: Any) -> tuple[Matrix, ThreadBudget]:
        require_in_memory(X)
        threads = ThreadBudget.of(self.n_jobs)
        model, frame = self._model, open_frame(X)
        matrix = model.encode(frame, threads, type(self).__name__)
        warn_of_broken_feed(model, frame, matrix)
        return matrix, threads

    def _apply(
        self, X: Any, method: Callable[[Model, Matrix, ThreadBudget], NDArray], name: str, labels: Any = None
    ) -> Any:
        """An array; or for a Dask table a lazy Series of that `name`, or a DataFrame under `labels`."""
        if not is_partitioned(X):
            return method(self._model, *self._encode(X))
        from bocage.cluster.scoring import apply_lazily

        self.task_type.require("Dask")
        return apply_lazily(self._model, X, method, name, labels)

    def predict(self, X: Any) -> NDArray:
        """The class, or the number, for each row. Columns are matched by name.

        The class is the likeliest, unless the model has a decision. A Dask table gives a lazy Dask Series.
        """
        return self._apply(X, Model.answers, "prediction")

    def with_display(self, *, lang: str | None = None, names: Names = None, units: Units = None) -> Self:
        """A copy whose results use this language, these names and these units, which are saved with it.

        They add to those that it has, and a study's own arguments override them. `predict` and the exports
        that run still read and answer the table's own names and values.

        Parameters
        ----------
        lang
            "en" or "fr".
        names
            The name to display for a column, a `(column, level)` or a `(target, class)`.
        units
            By column, the unit to print after its values.
        """
        return self._holding(with_display(self._model, lang, names, units))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `bocage.load` opens. An old file stays whole if writing fails."""
        save_model(self._model, path)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the impurity that the splits remove."""
        return self._model.importances.copy()

    @property
    def n_features_in_(self) -> int:
        return len(self._model.schema.inputs.columns)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if not self._model.schema.named:
            raise AttributeError("The model was fitted on an array, whose columns have no names.")
        return np.array(self._model.schema.inputs.names, object)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted model draws itself."""
        if "model_" not in vars(self):
            return super()._repr_mimebundle_(**options)
        from bocage.views.notebook import model_bundle

        return model_bundle(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def one_target(y: Any) -> Any:
    if y is None:
        raise BocageError("fit requires y to be passed, but the target y is None.")
    if isinstance(y, Integral):  # A column's label, such as a year.
        return str(y)
    y = y if hasattr(y, "shape") or hasattr(y, "type") or isinstance(y, str | list) else np.asarray(y)
    shape: Any = np.shape(y) if isinstance(y, list) else getattr(y, "shape", ())
    if len(shape) != 2:
        return y
    if shape[1] != 1:
        raise BocageError(f"y has {shape[1]} columns, but a model has one target. Fit a model for each.")
    if isinstance(y, np.ndarray):
        warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 4)
    return open_frame(y).series(0)


class _Scoring:
    """In place of scikit-learn's `score`, which comes next among the bases and reads fewer inputs."""

    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that get the right class; for a number, R². Arguments are as in `fit`."""
        model = self._model
        if is_partitioned(X):
            from bocage.cluster.scoring import score_partitions

            return score_partitions(model, X, y, sample_weight)
        inputs = Inputs(X, one_target(y), {"sample_weight": sample_weight})
        _, actual = encode_target(model.target, inputs.values["y"], all_new_allowed=True)
        estimates = model.values(*self._encode(inputs.frame))
        estimates = estimates if inputs.kept is None else estimates[inputs.kept]
        hits = model.task.hits(estimates, actual)
        if hits is None:
            return float(r2_score(actual, estimates[:, 0], sample_weight=inputs.weight))
        return float(np.average(hits, weights=inputs.weight))


class Classifier(_Scoring, ClassifierMixin, Estimator):
    """An estimator whose target is a set of classes."""

    @property
    def classes_(self) -> NDArray:
        return cast(Classes, self._model.task).labels

    @property
    def n_classes_(self) -> int:
        return self._model.task.n_outputs

    @property
    def label_(self) -> Any:
        """The class that text and pictures follow. None among many classes, unless one was chosen."""
        task = self._model.task
        return task.label(task.focus())

    def with_label(self, label: Any) -> Self:
        """A copy whose text, pictures and rules follow this class. It predicts the same.

        By default, of two classes, a model follows yes, true or 1, or else the rarer.
        """
        return self._holding(self._model.with_label(label))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """For each row, the probability of each of `classes_`."""
        return self._apply(X, Model.values, "probability", self.classes_)

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def with_decision(
        self,
        X: Any = None,
        y: Any = None,
        *,
        label: Any = None,
        costs: Mapping[tuple[Any, Any], float] | None = None,
        cutoff: float | None = None,
        recall: float | None = None,
        precision: float | None = None,
        share: float | None = None,
        **roles: Any,
    ) -> Self:
        """A copy that answers by a rule of yours. Its questions and its probabilities do not change.

        Give one of `costs`, `cutoff`, `recall`, `precision` and `share`.

        Parameters
        ----------
        X, y, **roles
            Rows with outcomes, as in `fit`. The training table is predicted out of fold, and other rows by
            the model as it stands. `costs` and `cutoff` need none, but the decision then goes unmeasured.
        label
            The class to act on. By default, the one that the model follows.
        costs
            Maps `(actual, answered)` to a cost. Other errors cost 1, and right answers 0.
        cutoff
            Answer `label` wherever its probability is at least this.
        recall
            Catch at least this share of the class, on as few rows as possible.
        precision
            Act on as many rows as possible, while at least this share of them are of the class.
        share
            Act on at most this share of the rows, the likeliest first.
        """
        from bocage.estimators.studies import remote_if_partitioned
        from bocage.study.deciding import DecisionRequest, decide

        request = DecisionRequest(label, plain_setting("costs", costs), cutoff, recall, precision, share)
        check_is_fitted(self)
        decided = copy(self)
        decided.model_ = decide(self, remote_if_partitioned(X), y, request, roles)
        return decided

    @property
    def decision_(self) -> Decision | None:
        """The rule that the model answers by, with its `cutoff`. None if it answers the likeliest class."""
        return self._model.task.decision


class Regressor(_Scoring, RegressorMixin, Estimator):
    """An estimator whose target is a number."""
