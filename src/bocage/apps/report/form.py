"""What a form must ask for a tree to answer, and a typical case to start from."""

from dataclasses import dataclass

import numpy as np

from bocage.apps.web.size_slider import FEWEST_ROWS
from bocage.data.schema import Column, Kind
from bocage.model.model import Model
from bocage.study.base.rows import Rows

_MOST_COMMON_LEVELS = 60


@dataclass(frozen=True)
class Field:
    column: Column
    position: int
    #: An encoded value: the rounded median or the commonest level. NaN if it is usually missing.
    typical: float
    #: The levels that many rows have.
    common: tuple[int, ...]


def by_importance(model: Model) -> list[int]:
    """The positions of the columns that a model uses, the most important first."""
    return sorted(model.used_columns, key=lambda at: -model.importances[at])


def form_fields(rows: Rows) -> list[Field]:
    return [_field(rows, position) for position in by_importance(rows.model)]


def _field(rows: Rows, position: int) -> Field:
    column, cells = rows.model.schema.columns[position], rows.data.matrix.columns[position]
    present = np.asarray(cells[np.isfinite(cells)], np.float64)
    is_usual = 2 * len(present) >= len(cells)
    if column.kind.has_levels or column.kind == Kind.BOOLEAN:
        counts = np.bincount(present[present >= 0].astype(np.intp))
        ranked = np.argsort(-counts, kind="stable")[:_MOST_COMMON_LEVELS]
        common = ranked[counts[ranked] >= FEWEST_ROWS].tolist()
        return Field(column, position, common[0] if common and is_usual else np.nan, tuple(common))
    if not is_usual:
        return Field(column, position, np.nan, ())
    low, median, high = np.quantile(present, [0.25, 0.5, 0.75]).tolist()
    digits = 1 - int(np.floor(np.log10(high - low))) if high > low else 6
    whole = column.kind != Kind.NUMBER or (present == np.floor(present)).all()
    return Field(column, position, round(median, min(digits, 0) if whole else digits), ())
