"""Questions that the tree did not ask, read from what the user names."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bocage.data.encoding import encode_column
from bocage.data.frames import read_series
from bocage.data.names import find_column, listed
from bocage.data.schema import Kind, Schema
from bocage.errors import BocageError
from bocage.model.conditions import Split


def named_questions(schema: Schema, ask: Mapping[str, Any]) -> Iterator[Split]:
    """Read the `ask` of `splits`. Missing values have no side yet."""
    if not isinstance(ask, Mapping):
        raise BocageError(f"ask takes a threshold or levels by column, as {{'age': 30}}, not {ask!r}.")
    for name, given in ask.items():
        position = schema.names.index(find_column(str(name), schema.names))
        column = schema.columns[position]
        if given is None:
            yield Split(position, math.inf)
            continue
        values = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
        cells = encode_column(column, read_series(values, column.name)).astype(np.float64)
        known = cells >= 0 if column.kind.has_levels else np.isfinite(cells)
        if not known.all():
            levels = f" Its levels are {listed(column.levels, 20)}." if column.kind.has_levels else ""
            raise BocageError(f"Column {column.name!r} has no value {values[known.argmin()]!r}.{levels}")
        if column.kind == Kind.CATEGORY:
            yield Split(position, levels=frozenset(map(int, cells)))
        else:
            for cell in [0.5] if column.kind == Kind.BOOLEAN else cells.tolist():
                yield Split(position, cell)
