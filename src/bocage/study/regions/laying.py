"""Laying a plane under a model: its axes, and the columns that follow from them or are held fixed."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from bocage.data.encoding import encode_column
from bocage.data.frames import read_series
from bocage.data.names import listed
from bocage.data.schema import UNSEEN, Column, Kind
from bocage.errors import BocageError
from bocage.study.regions.plane import Plane, cut_axis
from bocage.study.regions.subjects import Subject
from bocage.study.regions.surfaces import Surface, find_surface

#: Cells along an axis: where regions are curved, where each cell is a prediction, and on a single axis.
_CURVED, _PREDICTED, _ALONE = 360, 200, 600
_NONE: Mapping[str, Any] = MappingProxyType({})


def lay_plane(
    subject: Subject,
    axes: list[Column],
    derived: Mapping[str, Any] = _NONE,
    fixed: Mapping[str, float] = _NONE,
    limits: Mapping[str, tuple[float, float]] = _NONE,
    curved_steps: int = _CURVED,
) -> Plane:
    if len({column.name for column in axes}) < len(axes):
        raise BocageError(f"Both axes are {axes[0].name!r}. Give two columns, or only one.")
    if subject.is_tree and not derived:
        steps = 1  # Its thresholds are all the edges that it needs.
    elif len(axes) == 1:
        steps = _ALONE
    else:
        steps = curved_steps if subject.is_tree else _PREDICTED
    cut = []
    for column in axes:
        seen, asked = subject.column(column.name)[1], subject.questions(column)
        cut.append(cut_axis(column, seen, asked, steps, limits.get(column.name), subject.fewest_rows))
    grids = [grid.ravel() for grid in np.meshgrid(*(axis.cells for axis in cut))]
    known = {name: np.full(len(grids[0]), value) for name, value in fixed.items()}
    for name, function in derived.items():
        values = read_series(np.broadcast_to(function(*grids), grids[0].shape), name)
        known[name] = np.asarray(encode_column(subject.column(name)[0], values), np.float64)
    known |= {column.name: grid for column, grid in zip(axes, grids, strict=True)}
    return Plane(cut[0], cut[1] if len(cut) > 1 else None, known)


def found_surfaces(subject: Subject, axes: list[Column], taken: set[str]) -> dict[str, Surface]:
    """The model's columns, other than those `taken`, that the rows show to be functions of the two axes."""
    if subject.matrix is None or [column.kind for column in axes] != [Kind.NUMBER] * 2:
        return {}
    others = [
        one for one in subject.used if one.kind == Kind.NUMBER and one not in axes and one.name not in taken
    ]
    found = {
        one.name: find_surface(*(subject.cells(column.name) for column in (*axes, one))) for one in others
    }
    return {name: surface for name, surface in found.items() if surface}


def encode_fixed(subject: Subject, fixed: Mapping[str, Any]) -> dict[str, float]:
    encoded = {}
    for name, value in fixed.items():
        column = subject.column(name)[0]
        cell = float(encode_column(column, read_series([value], column.name))[0])
        if column.kind.has_levels and column.all_levels and value is not None and not cell > UNSEEN:
            known = listed(column.levels, 8)
            raise BocageError(f"Column {column.name!r} has no level {value!r}. Fix it at one of {known}.")
        encoded[column.name] = cell
    return encoded


def read_limits(subject: Subject, limits: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
    encoded = {}
    for name, ends in limits.items():
        column = subject.column(name)[0]
        cells = encode_column(column, read_series(list(ends), column.name))
        if len(cells) != 2 or not np.isfinite(cells).all() or cells[0] >= cells[1]:
            raise BocageError(
                f"The limits of {column.name!r} must be a low and a higher value, not {ends!r}."
            )
        encoded[column.name] = float(cells[0]), float(cells[1])
    return encoded
