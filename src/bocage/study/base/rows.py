"""The rows that a study is given, read as its model reads them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.coverage import left_out
from bocage.data.dataset import OUTCOME_ROLES, Dataset, match_dataset
from bocage.data.frames import Frame, open_frame
from bocage.data.names import fold, match_column
from bocage.data.partitioned import require_in_memory
from bocage.data.schema import Schema, Target
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError, Setting
from bocage.model.feed import warn_of_broken_feed
from bocage.model.levels import with_schema
from bocage.model.model import Model, as_model
from bocage.model.record import Source
from bocage.study.base.result import Style
from bocage.task.numbers import Mean


@dataclass(frozen=True)
class Rows:
    """A table in memory, with the model that reads it."""

    #: The caller's model, moved to the schema of `data`, which may know more levels.
    model: Model
    data: Dataset
    #: How many test rows were left out of `data`, being copies of training rows.
    n_copied: int = 0

    @property
    def is_training(self) -> bool:
        return self.model.learnt_from(self.data.fingerprint)

    @property
    def source(self) -> Source:
        """What to call figures that come from applying the model to these rows as it is."""
        return "training" if self.is_training else "supplied"


def threads_for(model: Any) -> ThreadBudget:
    return ThreadBudget.of(getattr(model, "n_jobs", as_model(model).settings.get("n_jobs", -1)))


class RemoteRows(ABC):
    """Rows that stay on a cluster. A study that can use them hands them the part that reads rows."""

    columns: Sequence[str]

    @abstractmethod
    def count_for_monitoring(self, request: Any) -> Any:
        """As `count_table`."""

    @abstractmethod
    def evaluate(self, model: Any, y: Any, roles: dict[str, Any], style: Style, **options: Any) -> Any:
        """The whole of `evaluate`."""

    @abstractmethod
    def decide(self, model: Model, y: Any, roles: dict[str, Any]) -> Model:
        """The model with its decision's target met on these rows, if it has one, and with what it gives."""

    @abstractmethod
    def find_leaves(self, model: Any, y: Any, roles: dict[str, Any]) -> tuple[Dataset, NDArray, bool]:
        """Rows that stand for these, the leaf of each, and whether these are the training table."""


def bind(model: Any, table: Any, y: Any = None, *, asked_only: bool = False, **roles: Any) -> Rows:
    """With `asked_only`, the study reads no column that the model does not ask about, so it may be absent."""
    require_in_memory(table)
    fitted, frame = as_model(model), open_frame(table)
    y, roles = with_defaults(fitted, frame.names or (), y, roles)
    schema = _without_absent(fitted, frame) if asked_only else fitted.schema
    data = match_dataset(frame, y, schema, fitted.target, threads=threads_for(model), **roles)
    # The data's schema has learnt the new levels, which are just what the model cannot use.
    as_read = data.matrix if data.schema == schema else fitted.encode(frame, data.threads)
    warn_of_broken_feed(fitted, frame, as_read)
    data = fitted.fold_models.with_roles(data) if fitted.fold_models else data
    return Rows(with_schema(fitted, data.schema), data)


def _without_absent(model: Model, frame: Frame) -> Schema:
    """A table as long as the training one may be it, and only all of its columns can show that."""
    schema, names = model.schema, frame.names
    lengths = {column.coverage.n_rows for column in schema.columns if column.coverage}
    could_be_training = model.fingerprint is not None and frame.n_rows in (lengths or model.trees[0].rows[:1])
    if names is None or not schema.named or could_be_training:
        return schema
    needed = {*map(fold, names), *(fold(schema.names[position]) for position in model.used_inputs)}
    columns = tuple(
        column if fold(column.name) in needed else left_out(column) for column in schema.inputs.columns
    )
    return replace(schema, columns=(*columns, *schema.derived))


def with_defaults(fitted: Model, columns: Sequence[str], y: Any, roles: dict[str, Any]) -> tuple[Any, dict]:
    """The target and each role default to the column that played it in training, if the table has it."""
    for role, name in fitted.roles.items():
        if roles.get(role) is None and name is not None:
            roles[role] = match_column(name, columns)
    if "exposure" in fitted.roles and roles.get("exposure") is None:
        name = fitted.roles["exposure"]
        column = f", {name!r}" if name else ""
        raise BocageError(f"The model predicts rates, so counts need their exposure{column}.")
    for role in (*OUTCOME_ROLES, "strata"):
        if role not in fitted.roles and roles.get(role) is not None:
            raise BocageError("The model was fitted without ", Setting(role), ". Leave it out.")
        if role in fitted.roles and roles.get(role) is None:
            name = fitted.roles[role]
            column = f"the column {name!r}" if name else f"{role}="
            raise BocageError(f"The model needs each row's {role} beside its target. Give {column}.")
    if y is None and fitted.target.name in fitted.schema.names:
        raise BocageError(f"Give the target as y: the column {fitted.target.name!r} is one of the features.")
    return fitted.target.name if y is None else y, roles


def bind_features(model: Any, table: Any, **roles: Any) -> Rows:
    """As `bind`, with zeros for a target. Only the roles that are named, if only as None, are read."""
    fitted, frame = as_model(model), open_frame(table)
    reader = replace(
        fitted,
        task=Mean(Target(fitted.target.name)),
        roles={role: name for role, name in fitted.roles.items() if role in roles},
        settings={"n_jobs": threads_for(model).size},
    )
    rows = bind(reader, frame, np.zeros(frame.n_rows), **roles)
    return Rows(
        replace(fitted, schema=rows.model.schema, trees=rows.model.trees, sizes=rows.model.sizes), rows.data
    )
