"""Questions that the tree did not ask, as the same pairs of Conditions as those that it did."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.encoding import encode_column
from bocage.data.frames import read_series
from bocage.data.names import find_column, listed
from bocage.data.schema import Column, Kind, Schema
from bocage.engine.columns.thresholds import thresholds_between
from bocage.errors import BocageError
from bocage.model.conditions import Condition

Pair = tuple[Condition, Condition]


def at_threshold(column: Column, position: int, threshold: float) -> Pair:
    blank = Condition(column, position)
    if threshold == math.inf:
        return blank, replace(blank, present=False)
    return replace(blank, high=threshold), replace(blank, low=threshold)


def sending_missing(pair: Pair, left: bool, seen: bool) -> Pair:
    return (
        replace(pair[0], missing=left, saw_missing=seen and left),
        replace(pair[1], missing=not left, saw_missing=seen and not left),
    )


def separating(column: Column, position: int, cells: NDArray, goes_left: NDArray, heavier_left: bool) -> Pair:
    """The question that sends a node's rows, whose values are `cells`, the ways that a search found."""
    missing = np.isnan(cells)
    left, right = cells[goes_left & ~missing], cells[~goes_left & ~missing]
    if column.kind == Kind.CATEGORY:
        own, other = (
            frozenset(np.flatnonzero(np.bincount(side.astype(np.intp))).tolist())
            for side in ((left, right) if heavier_left else (right, left))
        )
        heavy = Condition(column, position, levels=other, negated=True, seen=own)
        light = Condition(column, position, levels=other, seen=other)
        pair = (heavy, light) if heavier_left else (light, heavy)
    elif len(right):
        threshold = thresholds_between(
            left.max(keepdims=True), right.min(keepdims=True), column.kind.in_seconds
        )
        pair = at_threshold(column, position, float(threshold[0]))
    else:
        pair = at_threshold(column, position, math.inf)
    seen = bool(missing.any())
    return sending_missing(pair, bool(goes_left[missing.argmax()]) if seen else heavier_left, seen)


def named_questions(schema: Schema, ask: Mapping[str, Any]) -> Iterator[Pair]:
    """Read the `ask` of `splits`. Missing values have no side yet."""
    if not isinstance(ask, Mapping):
        raise BocageError(f"ask takes a threshold or levels by column, as {{'age': 30}}, not {ask!r}.")
    for name, given in ask.items():
        position = schema.names.index(find_column(str(name), schema.names))
        column = schema.columns[position]
        if given is None:
            yield at_threshold(column, position, math.inf)
            continue
        values = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
        cells = encode_column(column, read_series(values, column.name)).astype(np.float64)
        known = cells >= 0 if column.kind.has_levels else np.isfinite(cells)
        if not known.all():
            levels = f" Its levels are {listed(column.levels, 20)}." if column.kind.has_levels else ""
            raise BocageError(f"Column {column.name!r} has no value {values[known.argmin()]!r}.{levels}")
        if column.kind == Kind.CATEGORY:
            inside = Condition(column, position, levels=frozenset(map(int, cells)))
            yield inside, replace(inside, negated=True)
        else:
            for cell in [0.5] if column.kind == Kind.BOOLEAN else cells.tolist():
                yield at_threshold(column, position, cell)
