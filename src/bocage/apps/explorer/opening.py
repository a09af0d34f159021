"""Setting a saved model on the user's table, so that it can be edited there."""

from dataclasses import replace
from typing import Any

import polars as pl

from bocage.data.dataset import OUTCOME_ROLES, Dataset
from bocage.data.schema import Column
from bocage.errors import BocageError, warn
from bocage.learn.tree.editing import remeasure
from bocage.model.model import Model
from bocage.study.base.rows import Rows, bind

_KINDS = {"forest": "a forest", "boosting": "a boosting model", "scorecard": "a scorecard"}
_BY_ROLE = {"event": "a survival tree", "treatment": "an effect tree"}


def require_editable(model: Model, name: str) -> None:
    kinds = [_BY_ROLE[role] for role in OUTCOME_ROLES if role in model.roles]
    if kind := next(iter(kinds), _KINDS.get(model.family)):
        raise BocageError(
            f"{name} is {kind}. The explorer edits a single tree for classes or for a number; "
            "bocage show reads any model."
        )
    if not model.schema.named:
        raise BocageError(f"{name} was fitted on an array, so its columns cannot be found in a file.")


def opened_on(model: Model, name: str, data: Dataset, frame: pl.DataFrame, holds_out: bool) -> Rows:
    """`data` is `frame` as a fit would encode it."""
    roles: dict[str, Any] = dict(data.roles)
    rows = bind(model, frame, **roles)
    if new := (rows.data.target.classes or ())[rows.model.task.n_outputs :]:
        raise BocageError(f"The table has the class {new[0]!r}, which {name} has never seen.")
    # A saved model has forgotten how the levels that it does not name were filled. Edits may name them.
    known = {(one.name, one.kind): one.coverage for one in data.schema.columns}

    def covered(column: Column) -> Column:
        return replace(column, coverage=known.get((column.name, column.kind), column.coverage))

    schema = replace(rows.data.schema, columns=tuple(map(covered, rows.data.schema.columns)))
    rows = Rows(replace(rows.model, schema=schema), replace(rows.data, schema=schema))
    if rows.is_training:
        return rows
    if holds_out:
        raise BocageError(
            f"{name} did not learn from just the rows that --holdout leaves, so it may have seen the others. "
            "Give the --holdout that it was fitted with, or none."
        )
    warn(
        f"{name} did not learn from just these rows. Its questions are kept, and its figures are worked out "
        "anew. If it was fitted with rows held out, give the same --holdout."
    )
    return Rows(remeasure(rows.model, rows.data), rows.data)
