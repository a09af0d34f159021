"""The rows that a study is given as `test=`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.encoding import with_derived
from bocage.data.schema import UNSEEN, Kind, Schema
from bocage.engine.columns.matrix import Matrix
from bocage.errors import BocageError
from bocage.learn.copies import copied_rows
from bocage.study.base.rows import Rows, bind


def split_test(test: Any, y: Any) -> tuple[Any, Any]:
    """`test` is a pair of a table and its target, or a table that holds the target."""
    if isinstance(test, tuple | list) and len(test) == 2 and not isinstance(test[1], Mapping):
        return test[0], test[1]
    return test, y if isinstance(y, str) else None


def named_roles(roles: Mapping[str, Any]) -> dict[str, str]:
    """Those that another table can also supply."""
    return {role: name for role, name in roles.items() if isinstance(name, str)}


def bind_test(model: Any, data: Dataset, test: Any, y: Any, roles: Mapping[str, Any]) -> Rows | None:
    """Without the rows that were copied from `data`."""
    if test is None:
        return None
    rows = bind(model, *split_test(test, y), asked_only=False, **named_roles(roles))
    fresh = without_copies(data, rows.data)
    return Rows(rows.model, fresh, rows.data.n_rows - fresh.n_rows)


def copied_from(data: Dataset, test: Dataset) -> NDArray[np.bool_]:
    return copied_rows(data.without_formulas(), seen_as(test, data.schema.inputs), test.y)


def without_copies(data: Dataset, test: Dataset) -> Dataset:
    copied = copied_from(data, test)
    if test.fingerprint == data.fingerprint or copied.all():
        raise BocageError("The test rows are the training rows. Leave test out to get cross-validation.")
    return test.keeping(~copied) if copied.any() else test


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
