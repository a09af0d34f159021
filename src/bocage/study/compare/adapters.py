"""Whatever `compare` is given, as one kind of thing: something that learns from rows and predicts others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from bocage.data.dataset import Dataset, learn_dataset, match_dataset
from bocage.data.encoding import encode_frame
from bocage.data.frames import Frame, open_frame
from bocage.data.names import find_column
from bocage.data.schema import Schema
from bocage.engine.columns.matrix import Matrix
from bocage.errors import BocageError
from bocage.model.levels import with_schema
from bocage.model.model import Family, Model
from bocage.model.record import READABLE
from bocage.study.base.refits import Caveat, refit
from bocage.study.base.rows import Rows
from bocage.study.compare import baselines
from bocage.study.compare.baselines import BaselinePredictions, spread_classes
from bocage.study.compare.design_matrix import DesignMatrix
from bocage.task.task import Task

#: Learns from a Dataset, and predicts a Matrix of the same columns.
Learner = Callable[[Dataset, Matrix, Task], BaselinePredictions]


def family_learner(family: Family, settings: Mapping[str, Any]) -> Learner:
    def learn(data: Dataset, matrix: Matrix, task: Task) -> BaselinePredictions:
        model = refit(family, settings, data)
        return BaselinePredictions(model.values(matrix, data.threads), n_questions=model.n_questions)

    return learn


BASELINES: Mapping[str, Learner] = {
    "average": baselines.average,
    "linear": baselines.linear,
    "neighbours": baselines.neighbours,
    "groups": baselines.group_means,
    "forest": baselines.forest,
    "boosting": family_learner("boosting", {}),
}
_NAMES = (*BASELINES, *READABLE)


@dataclass(frozen=True)
class Entry:
    """One item of `compare`'s first argument."""

    name: str | None
    model: Any
    columns: tuple[str, ...] | None = None

    @property
    def fitted(self) -> Model | None:
        inside = getattr(self.model, "model_", self.model)
        return inside if isinstance(inside, Model) else None

    @property
    def kind(self) -> str:
        """A baseline, a family of Bocage models, or the class of another estimator."""
        if isinstance(self.model, str):
            return self.model
        last = self.model[-1] if isinstance(self.model, Pipeline) else self.model
        return self.family or type(last).__name__

    @property
    def family(self) -> Any:
        """None unless it is a Bocage model, fitted or not."""
        family = getattr(self.fitted or self.model, "family", None)
        return family if family in get_args(Family) else None


@dataclass(frozen=True)
class ModelAdapter:
    """A learner, with the rows that it is run on."""

    learner: Learner
    #: The rows to learn from, and the rows to predict, in this model's own columns.
    data: Dataset
    asked: Matrix
    caveats: tuple[Caveat, ...] = ()
    #: It ignores the rows that it is given to learn from.
    frozen: bool = False


def read_entries(models: Any) -> list[Entry]:
    if isinstance(models, Mapping):
        return [_entry(str(name), item) for name, item in models.items()]
    several = isinstance(models, list | tuple) and not _has_columns(models)
    return [_entry(None, item) for item in (models if several else [models])]


def _has_columns(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], list)


def _entry(name: str | None, item: Any) -> Entry:
    model, columns = item if _has_columns(item) else (item, None)
    model = "neighbours" if isinstance(model, str) and model == "neighbors" else model
    known = model in _NAMES if isinstance(model, str) else isinstance(model, Model) or hasattr(model, "fit")
    if not known or isinstance(model, type) or columns == []:
        raise BocageError(
            f"Cannot compare {item!r}. Give an estimator or one of {', '.join(map(repr, _NAMES))}; or a "
            "pair of one of those and a list of columns."
        )
    if columns is not None:
        columns = tuple(column if isinstance(column, str) else f"x{column}" for column in columns)
    entry = Entry(name, model, columns)
    (entry.fitted.task if entry.fitted else getattr(model, "task_type", Task)).require("compare")
    return entry


def _select(table: Any, columns: Sequence[str]) -> tuple[Frame, list[int]]:
    frame = open_frame(table)
    names = [frame.name(at) for at in range(frame.n_columns)]
    positions = [names.index(find_column(column, names)) for column in columns]
    return Frame(frame.n_rows, len(columns), list(columns), lambda at: frame.series(positions[at])), positions


@dataclass(frozen=True)
class GivenTable:
    """A caller's table, and its rows as the leading model reads them."""

    table: Any
    y: Any
    roles: Mapping[str, Any]
    data: Dataset

    def bind(self, model: Model) -> Rows:
        """The same rows as another model reads them."""
        if ("exposure" in model.roles) != ("exposure" in self.roles) and model.fingerprint is not None:
            raise BocageError(
                "Some of these models predict rates and others counts. Fit all with the exposure."
            )
        threads = self.data.threads
        data = match_dataset(self.table, self.y, model.schema, model.target, threads=threads, **self.roles)
        if self.data.kept is not None and data.n_rows > self.data.n_rows:
            data = data.keeping(self.data.kept if data.kept is None else self.data.kept[data.kept])
        # The leading model may have brought groups or times that the caller left out.
        data = replace(data, groups=self.data.groups, time=self.data.time, roles=self.data.roles)
        return Rows(with_schema(model, data.schema), data)

    def learn(self, columns: Sequence[str], categorical: Any) -> Dataset:
        """The same rows in other columns."""
        frame, data = _select(self.table, columns)[0], self.data
        read = learn_dataset(
            frame,
            np.zeros(frame.n_rows),
            classify=False,
            categorical=categorical,
            threads=data.threads,
            sample_weight=data.kept,
        )
        return replace(data, schema=read.schema, matrix=read.matrix)

    def encode(self, schema: Schema) -> Matrix:
        matrix = encode_frame(_select(self.table, schema.names)[0], schema, self.data.threads)
        return matrix if self.data.kept is None else matrix.take(self.data.kept)

    def raw(self, columns: Sequence[str]) -> Any:
        """Those columns, unread: as pandas or NumPy if they came so, and otherwise as polars."""
        frame, positions = _select(self.table, columns)
        if hasattr(self.table, "iloc") or isinstance(self.table, np.ndarray):
            return _safe_indexing(self.table, positions, axis=1)
        import polars as pl

        return pl.DataFrame({name: frame.series(at) for at, name in enumerate(columns)})

    @property
    def numbers(self) -> Matrix:
        """Each row's number in the table, as a feature."""
        kept = self.data.kept
        return Matrix([np.arange(self.data.n_rows) if kept is None else np.flatnonzero(kept)])


def foreign_adapter(
    estimator: Any, data: Dataset, asked: Matrix, train: GivenTable, test: GivenTable
) -> ModelAdapter:
    """A pipeline prepares the table's own columns. A bare estimator is given numbers."""
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    weighs = data.weight is not None and has_fit_parameter(last, "sample_weight")
    keyword = f"{estimator.steps[-1][0]}__sample_weight" if last is not estimator else "sample_weight"
    caveats: tuple[Caveat, ...] = ("ignores_weights",) if data.weight is not None and not weighs else ()
    frozen = clone(estimator) is estimator
    piped = frozen or any(name.endswith("steps") for name in estimator.get_params())
    tables = [side.raw(data.schema.names) for side in (train, test)] if piped else []

    def learn(part: Dataset, matrix: Matrix, task: Task) -> BaselinePredictions:
        if piped:
            known, new = map(_safe_indexing, tables, (part.matrix.columns[0], matrix.columns[0]))
        else:
            known, new = map(DesignMatrix(part, stretch=None).dense, (part.matrix, matrix))
        # As the caller wrote them, for a parameter such as `class_weight` may name them.
        y = task.decode(part.y)
        fitted = clone(estimator).fit(known, y, **({keyword: part.weight} if weighs else {}))
        return BaselinePredictions(_values(fitted, new, part))

    if piped:
        data, asked = replace(data, matrix=train.numbers), test.numbers
    return ModelAdapter(learn, data, asked, caveats, frozen)


def _values(fitted: Any, table: Any, data: Dataset) -> NDArray[np.float64]:
    if data.target.classes is None:
        return np.asarray(fitted.predict(table), np.float64).reshape(-1, 1)
    classes = np.array(data.target.classes)
    if not hasattr(fitted, "predict_proba"):
        return (np.asarray(fitted.predict(table))[:, None] == classes).astype(np.float64)
    positions = np.array([classes.tolist().index(label) for label in fitted.classes_])
    return spread_classes(fitted.predict_proba(table), positions, len(classes))
