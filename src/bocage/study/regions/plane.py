"""One or two columns cut into cells, with the value that every other known column has in each cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.encoding import encode_column
from bocage.data.frames import read_series
from bocage.data.schema import Column
from bocage.errors import BocageError
from bocage.study.regions.axis import Axis, cut_axis
from bocage.study.regions.mapped import MappedModel

#: Cells along an axis: where regions are curved, where each cell is a prediction, and on a single axis.
_CURVED, _PREDICTED, _ALONE = 360, 200, 600
_NONE: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class Plane:
    """The cells of a map, or of a staircase if there is no `y`. They are numbered from the lowest row."""

    x: Axis
    y: Axis | None
    #: By column name, the encoded value in every cell.
    known: Mapping[str, NDArray[np.float64]]
    #: The known columns that are functions of the axes.
    derived: tuple[str, ...] = ()
    #: The two axes whose bands, crossed, make `y`, if there are two.
    crossed: tuple[Axis, ...] = ()

    @classmethod
    def over(cls, x: Axis, *sides: Axis) -> "Plane":
        """It knows the axes alone. Two `sides` must be banded, and are crossed."""
        axes = (*sides, x)
        grids = np.meshgrid(*(axis.cells for axis in axes), indexing="ij")
        known = {axis.column.name: grid.ravel() for axis, grid in zip(axes, grids, strict=True)}
        if len(sides) < 2:
            return cls(x, sides[0] if sides else None, known)
        bands = np.arange(len(sides[0].cells) * len(sides[1].cells) + 1.0)
        return cls(x, Axis(sides[0].column, bands - 0.5, bands[:-1], banded=True), known, crossed=sides)

    @property
    def axes(self) -> list[Axis]:
        return [self.x] if self.y is None else [self.x, self.y]

    @property
    def shape(self) -> tuple[int, int]:
        return 1 if self.y is None else len(self.y.cells), len(self.x.cells)

    @property
    def n_cells(self) -> int:
        return self.shape[0] * self.shape[1]

    def cells_of(self, column: Column) -> NDArray[np.float64] | None:
        """A column's value in every cell, if the plane knows it or can work it out."""
        if column.formula and all(name in self.known for name in column.formula.operands):
            return column.formula(*(self.known[name] for name in column.formula.operands))
        return self.known.get(column.name)

    def coarse(self, count: int) -> "Plane":
        """With `count` equal cells along each axis that is not banded."""
        return self.over(*(axis.with_cells(np.linspace(*axis.limits, count + 1)) for axis in self.axes))

    def locate(
        self, mapped: MappedModel, nearest: bool = False
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The rows that fall on the plane and, by axis, their places. See `Axis.place` for `nearest`."""
        axes = [self.x, *self.crossed] if self.crossed else self.axes
        places = [axis.place(mapped.cells(axis.column.name), nearest) for axis in axes]
        if self.crossed:
            places[1:] = [places[1] * len(self.crossed[1].cells) + places[2]]
        rows = np.flatnonzero(~np.isnan(places).any(axis=0))
        return rows, np.take(places, rows, axis=1)

    def cells_at(self, places: NDArray) -> NDArray[np.intp]:
        """The number of the cell that holds each place."""
        cells = np.searchsorted(self.x.edges[1:-1], places[0])
        return cells + self.shape[1] * np.searchsorted(self.y.edges[1:-1], places[1]) if self.y else cells


def plane_of(
    mapped: MappedModel,
    columns: Sequence[Column],
    derived: Mapping[str, Any] | None = None,
    fixed: Mapping[str, float] = _NONE,
    limits: Mapping[str, tuple[float, float]] = _NONE,
    curved_steps: int = _CURVED,
) -> Plane:
    """By default, the `derived` columns are those that the rows show to be functions of the two axes."""
    if len({column.name for column in columns}) < len(columns):
        raise BocageError(f"Both axes are {columns[0].name!r}. Give two columns, or only one.")
    if derived is None:
        others = [one for one in mapped.used if one not in columns and one.name not in fixed]
        found = {one.name: mapped.surface(*columns, one) for one in others if len(columns) == 2}
        derived = {name: surface for name, surface in found.items() if surface}
    if mapped.is_tree and not derived and not any(map(mapped.is_operand, columns)):
        steps = 1  # Its thresholds are all the edges that it needs.
    elif len(columns) == 1:
        steps = _ALONE
    else:
        steps = curved_steps if mapped.is_tree else _PREDICTED
    axes = []
    for column in columns:
        seen, asked = mapped.column(column.name)[1], mapped.questions(column)
        ends, can_pool = limits.get(column.name), mapped.is_tree and not derived
        axes.append(cut_axis(column, seen, asked, steps, ends, mapped.fewest_rows, can_pool))
    bare = Plane.over(*axes)
    known = {**bare.known, **{name: np.full(bare.n_cells, value) for name, value in fixed.items()}}
    for name, function in derived.items():
        values = np.broadcast_to(function(*(known[one.name] for one in columns)), bare.n_cells)
        known[name] = np.asarray(encode_column(mapped.column(name)[0], read_series(values, name)), np.float64)
    return Plane(bare.x, bare.y, known, tuple(derived))
