"""What a model answers over one or two columns: a staircase or a map."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bocage.data.names import listed
from bocage.data.schema import Column, Kind
from bocage.errors import BocageError
from bocage.learn.settings import check
from bocage.model.losses import average_answer
from bocage.study.base.result import Pictured, Source, Style
from bocage.study.regions.bins import Bins, bin_edges, bin_means, bin_numbers, binned, straight_line
from bocage.study.regions.laying import encode_fixed, found_surfaces, lay_plane, read_limits
from bocage.study.regions.plane import Axis, Plane, middles_of
from bocage.study.regions.subjects import Subject, read_subject
from bocage.study.regions.zones import Zone, reaches, zones_of
from bocage.task.selection import task_for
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
    lang: str = "en",
    names: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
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
        "average", or no `X`, lets a single tree take both sides of their questions, as training rows did.
    limits
        By axis, its low and high ends. By default a long, thin tail of the rows is left out.
    sample_weight, groups, exposure, time
        As in `fit`.
    lang, names, units
        As in `describe`.
    """
    style = Style(lang, names, units)
    check("others", others, others in ("rows", "average"), "'rows' or 'average'")
    asked = [int(axis) if isinstance(axis, Integral) else axis for axis in ([x] if y is None else [x, y])]
    if not all(isinstance(axis, str | int) for axis in asked):
        raise BocageError(
            "x and y are the names of the axes' columns. Give rows as X= and outcomes as target=."
        )
    roles = {"sample_weight": sample_weight, "groups": groups, "exposure": exposure, "time": time}
    subject = read_subject(model, X, target, asked, **roles)
    axes = [subject.column(axis)[0] for axis in asked]
    held = encode_fixed(subject, fixed or {})
    functions: Mapping[str, Any] = (
        found_surfaces(subject, axes, set(held))
        if derived is None
        else {subject.column(name)[0].name: function for name, function in derived.items()}
    )
    parts = Counter([*{column.name for column in axes}, *held, *functions])
    if twice := [name for name, count in parts.items() if count > 1]:
        raise BocageError(f"Column {twice[0]!r} can be only one of an axis, derived and fixed.")
    plane = lay_plane(subject, axes, functions, held, read_limits(subject, limits or {}))
    free = tuple(column.name for column in subject.used if column.name not in plane.known)
    by_rows = bool(free) and others == "rows" and subject.matrix is not None
    if free and not by_rows and not subject.is_tree:
        raise BocageError(
            f"The model also uses {listed(free)}. Hold them with fixed=, compute them with derived=, or give "
            "rows as X= with others='rows'."
        )
    shown = _Shown(subject, plane, held) if subject.matrix is not None else None
    zones: tuple[Zone, ...] = ()
    zone, values, axis = None, None, plane.x
    if shown and by_rows:
        if plane.y is None:
            axis, values = shown.mean_answers()
    elif subject.model and subject.is_tree:
        ends = [reach for reach in reaches(subject.model, plane) if reach.step.is_leaf]
        zone, zones = zones_of(subject.model, plane, ends)
        values = np.array([one.value for one in zones])[zone]
    else:
        values = subject.values(plane.known, plane.n_cells).reshape(*plane.shape, -1)
    points = shown.points(with_answers=values is None) if shown else None
    bins, line = shown.trend() if shown and plane.y is None else (None, None)
    own, data = subject.model, subject.data
    source: Source = "training" if own and data and data.fingerprint == own.fingerprint else "supplied"
    return Regions(
        task=own.task if own else task_for(subject.target),
        roles=tuple(own.roles if own else ()),
        average=_average(subject, points.values if points and values is None else values),
        x=axis,
        y=plane.y,
        values=values,
        zone=zone,
        zones=zones,
        derived=tuple(functions),
        fixed=tuple((subject.column(name)[0], cell) for name, cell in held.items()),
        free=free,
        points=points,
        source=source if shown else None,
        bins=bins,
        line=line,
        style=style,
    )


def _average(subject: Subject, values: Any) -> tuple[float, ...]:
    count = subject.target.n_outputs
    if subject.model and subject.is_tree:
        average = subject.model.tree.value[0]
    elif subject.data:
        average = average_answer("brier" if subject.target.classes else "squared_error", subject.data)[:count]
    else:
        average = np.nanmean(values.reshape(-1, count), axis=0)
    return tuple(average.tolist())


class _Shown:
    """The rows that fall on the plane."""

    def __init__(self, subject: Subject, plane: Plane, fixed: Mapping[str, float]) -> None:
        self.subject, self.plane, self.fixed = subject, plane, fixed
        places = [axis.place(subject.cells(axis.column.name)) for axis in (plane.x, plane.y) if axis]
        inside = ~np.isnan(places).any(axis=0)
        for name, value in fixed.items():
            kind, cells = subject.column(name)[0].kind, subject.cells(name)
            if kind.has_levels or kind == Kind.BOOLEAN:
                inside &= np.isnan(cells) if np.isnan(value) else cells == value
        if not inside.any():
            raise BocageError("No row of X lies within the limits and has the fixed levels. Widen them.")
        self.rows = np.flatnonzero(inside)
        self.places = [one[inside] for one in places]
        self.data = subject.data and subject.data.without_features().take(self.rows)

    def _answers(self, rows: NDArray) -> NDArray[np.float64]:
        known = {column.name: self.subject.cells(column.name)[rows] for column in self.subject.used}
        return self.subject.values(
            known | {name: np.full(len(rows), at) for name, at in self.fixed.items()}, len(rows)
        )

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
        axis = self.plane.x
        edges = bin_edges(axis, self.places[0])
        filled, group = np.unique(bin_numbers(edges, self.places[0]), return_inverse=True)
        values = np.full((1, len(edges) - 1, self.subject.target.n_outputs), np.nan)
        weight = self.data.weights if self.data else np.ones(len(group))
        values[0, filled] = bin_means(group, self._answers(self.rows), weight)
        if axis.banded:
            return axis, values
        cells = middles_of(edges)
        if axis.has_missing:
            cells[-1] = np.nan
        return Axis(axis.column, edges, cells, banded=False), values

    def trend(self) -> tuple[Bins | None, tuple[float, float] | None]:
        if self.data is None:
            return None, None
        given = self.plane.x, self.places[0], self.data, self.subject.target.n_outputs
        return binned(*given), straight_line(*given)
