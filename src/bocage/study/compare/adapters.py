"""Whatever `compare` is given, as one kind of thing: something that learns from rows and predicts others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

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
from bocage.study.base.sampling import sampled_rows
from bocage.study.compare import baselines
from bocage.study.compare.baselines import BaselinePredictions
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
    "forest": family_learner("forest", {}),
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
        if self.family:
            return self.family
        from sklearn.pipeline import Pipeline

        return type(self.model[-1] if isinstance(self.model, Pipeline) else self.model).__name__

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
    #: Of more rows than this, it learns from a sample.
    most_rows: int | None = None

    def learn(self, rows: NDArray, asked: Matrix, task: Task) -> BaselinePredictions:
        if (taken := sampled_rows(len(rows), self.most_rows)) is None:
            return self.learner(self.data.take(rows), asked, task)
        return self.learner(self.data.take(rows[taken]), asked, task)._replace(sampled=len(taken))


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


def select_columns(table: Any, columns: Sequence[str]) -> tuple[Frame, list[int]]:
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
        frame, data = select_columns(self.table, columns)[0], self.data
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
        matrix = encode_frame(select_columns(self.table, schema.names)[0], schema, self.data.threads)
        return matrix if self.data.kept is None else matrix.take(self.data.kept)

    @property
    def numbers(self) -> Matrix:
        """Each row's number in the table, as a feature."""
        kept = self.data.kept
        return Matrix([np.arange(self.data.n_rows) if kept is None else np.flatnonzero(kept)])
