"""What a model answers over one or two columns: a staircase or a map."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bocage.data.encoding import encode_column
from bocage.data.frames import read_series
from bocage.data.names import listed
from bocage.data.schema import UNSEEN, Column, Kind
from bocage.errors import BocageError
from bocage.learn.copies import with_copies_grouped
from bocage.learn.settings import check
from bocage.model.observations import Provenance
from bocage.model.record import Source
from bocage.study.base.result import Pictured, Style
from bocage.study.base.style import Names, Units, overridden, saved_style
from bocage.study.regions.axis import Axis
from bocage.study.regions.bins import Bins, bin_means, binned, in_bins, straight_line
from bocage.study.regions.mapped import MappedModel, read_mapped
from bocage.study.regions.plane import Plane, plane_of
from bocage.study.regions.zones import Zone, ZoneFinder
from bocage.task.task import Task

MOST_POINTS = 4000


@dataclass(frozen=True, eq=False)
class Points:
    """At most `MOST_POINTS` of the `n_rows` that fall on the axes."""

    n_rows: int
    x: NDArray[np.float64]
    y: NDArray[np.float64] | None
    #: A number or a class's index, where the rows came with their target.
    outcome: NDArray[np.float64] | None
    #: The model's answers, where they take the place of a map.
    values: NDArray[np.float64] | None


@dataclass(frozen=True, eq=False, repr=False)
class Regions(Pictured):
    """A model's answers over one or two columns, with the rows to show over them."""

    view = "regions"

    task: Task
    roles: tuple[str, ...]
    average: tuple[float, ...]
    x: Axis
    y: Axis | None
    #: The answer in each cell, by y, x and class. None where two axes do not settle it: see `points`.
    values: NDArray[np.float64] | None
    #: For a single tree, each cell's number in `zones`.
    zone: NDArray[np.intp] | None
    zones: tuple[Zone, ...]
    #: The model's other columns: those that follow from the axes, are held at an encoded value, or vary.
    derived: tuple[str, ...]
    fixed: tuple[tuple[Column, float], ...]
    free: tuple[str, ...]
    points: Points | None
    source: Source | None
    #: Over one axis: the rows' binned means, and a straight line's heights at the axis's limits.
    bins: Bins | None
    line: tuple[float, float] | None
    #: That of a single tree. The values here are estimates, and only `bins` are observations.
    provenance: Provenance = "observed"


def regions(
    model: Any,
    x: str | int,
    y: str | int | None = None,
    *,
    X: Any = None,
    target: Any = None,
    derived: Mapping[str, Callable[..., Any]] | None = None,
    fixed: Mapping[str, Any] | None = None,
    others: Literal["rows", "average"] = "rows",
    limits: Mapping[str, tuple[Any, Any]] | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Regions:
    """A model's answers as a map over two columns, or as a staircase over one.

    Parameters
    ----------
    model
        A fitted tree or ensemble, or any scikit-learn estimator.
    x, y
        The columns along the axes, by name or position.
    X, target
        Rows to show, and their outcomes: a series or a column's name, by default the model's target.
    derived
        By column, a function of the axes' values, such as `{"distance": np.hypot}`. By default, the sums,
        products and distances that the rows bear out are found; `{}` finds none.
    fixed
        By column, the value to hold it at. Rows with another level of a fixed column are left out.
    others
        What becomes of the model's remaining columns. "rows" shows the answers for the rows of `X`.
        "average" gives each region of a single tree the mean answer of its rows. Without `X`, or with
        `fixed`, the tree takes both sides of those columns' questions, as training rows did.
    limits
        By axis, its low and high ends. By default a long, thin tail of the rows is left out.
    sample_weight, groups, exposure, time
        As in `fit`.
    lang, names, units
        As in `describe`.
    """
    check("others", others, others in ("rows", "average"), "'rows' or 'average'")
    asked = [int(axis) if isinstance(axis, Integral) else axis for axis in ([x] if y is None else [x, y])]
    if not all(isinstance(axis, str | int) for axis in asked):
        raise BocageError(
            "x and y are the names of the axes' columns. Give rows as X= and outcomes as target=."
        )
    roles = {"sample_weight": sample_weight, "groups": groups, "exposure": exposure, "time": time}
    mapped = read_mapped(model, X, target, asked, **roles)
    style = overridden(saved_style(mapped.model), mapped.schema, mapped.task, lang, names, units)
    axes = [mapped.column(axis)[0] for axis in asked]
    held = dict(_fixed_cell(mapped.column(name)[0], value) for name, value in (fixed or {}).items())
    ends = dict(_encoded_limits(mapped.column(name)[0], pair) for name, pair in (limits or {}).items())
    derived = derived and {mapped.column(name)[0].name: function for name, function in derived.items()}
    parts = Counter([*{column.name for column in axes}, *held, *(derived or ())])
    if twice := [name for name, count in parts.items() if count > 1]:
        raise BocageError(f"Column {twice[0]!r} can be only one of an axis, derived and fixed.")
    return _regions(mapped, plane_of(mapped, axes, derived, held, ends), held, others == "rows", style)


def _fixed_cell(column: Column, value: Any) -> tuple[str, float]:
    cell = float(encode_column(column, read_series([value], column.name))[0])
    if column.kind.has_levels and column.all_levels and value is not None and not cell > UNSEEN:
        known = listed(column.levels, 8)
        raise BocageError(f"Column {column.name!r} has no level {value!r}. Fix it at one of {known}.")
    return column.name, cell


def _encoded_limits(column: Column, ends: Any) -> tuple[str, tuple[float, float]]:
    cells = encode_column(column, read_series(list(ends), column.name))
    if len(cells) != 2 or not np.isfinite(cells).all() or cells[0] >= cells[1]:
        raise BocageError(f"The limits of {column.name!r} must be a low and a higher value, not {ends!r}.")
    return column.name, (float(cells[0]), float(cells[1]))


def _regions(
    mapped: MappedModel, plane: Plane, fixed: Mapping[str, float], by_rows: bool, style: Style
) -> Regions:
    own, task, data = mapped.model, mapped.task, mapped.data
    free = tuple(column.name for column in mapped.used if column.name not in plane.known)
    shown = None if mapped.matrix is None else _RowsOnPlane(mapped, plane, fixed)
    zones: tuple[Zone, ...] = ()
    zone, values, axis = None, None, plane.x
    if shown and free and by_rows:
        if plane.y is None:
            axis, values = shown.mean_answers()
    elif own and mapped.is_tree:
        zone, zones = ZoneFinder(mapped, plane, by_rows=not fixed).zones(own.tree.left == 0)
        values = np.array([one.value for one in zones])[zone]
    elif free:
        raise BocageError(
            f"The model also uses {listed(free)}. Hold them with fixed=, compute them with derived=, or give "
            "rows as X= with others='rows'."
        )
    else:
        values = mapped.values(plane.known, plane.n_cells).reshape(*plane.shape, -1)
    points = shown.points(with_answers=values is None) if shown else None
    bins = line = None
    if shown and shown.data and plane.y is None:
        bins = binned(task, plane.x, shown.places[0], shown.data)
        line = straight_line(task, plane.x, shown.places[0], shown.data)
    source: Source = "training" if own and data and own.learnt_from(data.fingerprint) else "supplied"
    return Regions(
        task=task,
        roles=tuple(own.roles if own else ()),
        average=tuple(_average(mapped, points.values if points and values is None else values).tolist()),
        x=axis,
        y=plane.y,
        values=values,
        zone=zone,
        zones=zones,
        derived=plane.derived,
        fixed=tuple((mapped.column(name)[0], cell) for name, cell in fixed.items()),
        free=free,
        points=points,
        source=source if shown else None,
        bins=bins,
        line=line,
        provenance=own.provenance if own and mapped.is_tree else "observed",
        style=style,
    )


def _average(mapped: MappedModel, values: Any) -> NDArray[np.float64]:
    if mapped.model and mapped.is_tree:
        return mapped.model.tree.value[0]
    if mapped.data:
        return mapped.task.baseline(mapped.data)[: mapped.task.n_outputs]
    return np.nanmean(values.reshape(-1, mapped.task.n_outputs), axis=0)


class _RowsOnPlane:
    """The rows that fall on the plane, and have the fixed levels."""

    def __init__(self, mapped: MappedModel, plane: Plane, fixed: Mapping[str, float]) -> None:
        self.mapped, self.plane, self.fixed = mapped, plane, fixed
        self.rows, self.places = plane.locate(mapped)
        for name, value in fixed.items():
            kind, cells = mapped.column(name)[0].kind, mapped.cells(name)[self.rows]
            if kind.has_levels or kind == Kind.BOOLEAN:
                kept = np.isnan(cells) if np.isnan(value) else cells == value
                self.rows, self.places = self.rows[kept], self.places[:, kept]
        if not len(self.rows):
            raise BocageError("No row of X lies within the limits and has the fixed levels. Widen them.")
        self.data = mapped.data and with_copies_grouped(mapped.data).without_features().take(self.rows)

    def _answers(self, rows: NDArray) -> NDArray[np.float64]:
        known = {column.name: self.mapped.cells(column.name)[rows] for column in self.mapped.used}
        known |= {name: np.full(len(rows), value) for name, value in self.fixed.items()}
        return self.mapped.values(known, len(rows))

    def points(self, *, with_answers: bool) -> Points:
        drawn = np.random.default_rng(0).permutation(len(self.rows))[:MOST_POINTS]
        return Points(
            len(self.rows),
            self.places[0][drawn],
            self.places[1][drawn] if self.plane.y else None,
            self.data.y[drawn] if self.data else None,
            self._answers(self.rows[drawn]) if with_answers else None,
        )

    def mean_answers(self) -> tuple[Axis, NDArray[np.float64]]:
        """The axis in bins, and the mean answer for the rows in each."""
        bins = Plane.over(in_bins(self.plane.x, self.places[0]))
        weight = self.data.weights if self.data else np.ones(len(self.rows))
        means = bin_means(bins.cells_at(self.places), bins.n_cells, self._answers(self.rows).T, weight)
        return bins.x, means[None]
