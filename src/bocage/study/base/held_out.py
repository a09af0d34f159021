"""The rows that a study is given as `test=`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bocage.data.dataset import Dataset
from bocage.data.encoding import with_derived
from bocage.data.schema import UNSEEN, Kind, Schema
from bocage.engine.columns.matrix import Matrix
from bocage.errors import BocageError
from bocage.study.base.rows import Rows, bind


def split_test(test: Any, y: Any) -> tuple[Any, Any]:
    """`test` is a pair of a table and its target, or a table that holds the target."""
    if isinstance(test, tuple | list) and len(test) == 2 and not isinstance(test[0], Mapping):
        return test[0], test[1]
    return test, y if isinstance(y, str) else None


def named_roles(roles: Mapping[str, Any]) -> dict[str, str]:
    """Those that another table can also supply."""
    return {role: name for role, name in roles.items() if isinstance(name, str)}


def bind_test(model: Any, test: Any, y: Any, roles: Mapping[str, Any]) -> Rows | None:
    return None if test is None else bind(model, *split_test(test, y), asked_only=False, **named_roles(roles))


def require_other_rows(data: Dataset, test: Dataset) -> None:
    if test.fingerprint == data.fingerprint:
        raise BocageError("The test rows are the training rows. Leave test out to get cross-validation.")


def seen_as(data: Dataset, schema: Schema) -> Matrix:
    """The features as another reading of the same columns numbers their levels."""
    data = data.without_formulas()
    columns = list(data.matrix.columns)
    for at, (own, other) in enumerate(zip(data.schema.columns, schema.inputs.columns, strict=True)):
        if own.levels != other.levels:
            unseen = UNSEEN if other.kind == Kind.CATEGORY else np.nan
            moves = np.array([*(other.level_index.get(level, unseen) for level in own.levels), np.nan])
            columns[at] = moves[np.nan_to_num(columns[at], nan=-1).astype(np.intp)]
    return with_derived(Matrix(columns), schema)
