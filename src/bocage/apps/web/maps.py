"""The maps of a page: which columns show a tree best, and its zones over them at each size."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.apps.web.occupants import Zoning, valued_by_rows
from bocage.apps.web.size_slider import FEWEST_ROWS, SizeSlider
from bocage.data.schema import Column, Kind
from bocage.study.regions.bins import Bins, bin_numbers, binned, straight_line
from bocage.study.regions.laying import found_surfaces, lay_plane
from bocage.study.regions.plane import Axis, Plane, middles_of
from bocage.study.regions.subjects import Subject
from bocage.study.regions.surfaces import find_surface
from bocage.study.regions.zones import Reach, reaches, zones_of

_MOST_COORDINATES = 7
_MOST_CROSSED_BANDS = 12
_MOST_DOTS_ACROSS = 44
_MOST_ROWS_SHOWN = 2000


@dataclass(frozen=True, eq=False)
class Dots:
    """Where the rows are: the middles of bins with their counts or, if `width` is 0, single rows."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    rows: NDArray[np.int64]
    #: A bin's share of the x axis.
    width: float


@dataclass(frozen=True, eq=False)
class TreeMap:
    plane: Plane
    #: By node of the ladder's tree.
    reaches: tuple[Reach, ...]
    #: By size.
    zones: tuple[Zoning, ...]
    derived: tuple[str, ...] = ()
    #: The columns whose bands, crossed, make the y axis, if there are two.
    crossed: tuple[Axis, ...] = ()
    dots: Dots | None = None
    bins: Bins | None = None
    line: tuple[float, float] | None = None


def sheet_of(slider: SizeSlider, plane: Plane, **extras: Any) -> TreeMap:
    found = tuple(sorted(reaches(slider.shown, plane), key=lambda reach: reach.step.node))
    zones = tuple(
        zones_of(slider.shown, plane, [found[node] for node in np.flatnonzero(slider.ends(slider_step))])
        for slider_step in slider.slider_steps
    )
    return TreeMap(plane, found, zones, **extras)


def atlas_of(
    slider: SizeSlider, subject: Subject, ranked: list[Column], axes: list[Column], show_rows: bool
) -> list[TreeMap]:
    """A map over `axes`, or over the best of `ranked`; and a staircase. `subject` has the ladder's tree."""
    if not ranked and not axes:
        return []
    chosen = axes or _coordinates(subject, ranked) or ranked[:3]
    sheets = [_map(slider, subject, chosen, bool(axes), show_rows)] if len(chosen) > 1 else []
    along = axes if len(axes) == 1 else [one for one in ranked[:3] if not _axis(subject, one).banded]
    if along or not sheets:
        sheets.append(_staircase(slider, subject, (along or ranked)[0]))
    return sheets


def _axis(subject: Subject, column: Column) -> Axis:
    return lay_plane(subject, [column]).x


def _coordinates(subject: Subject, ranked: list[Column]) -> list[Column]:
    """Two columns of which the leading one is a function."""
    if ranked[0].kind != Kind.NUMBER:
        return []
    others = [*ranked[1:], *(one for one in subject.schema.columns if one not in ranked)]
    numbers = [one for one in others if one.kind == Kind.NUMBER][:_MOST_COORDINATES]
    for x, y in combinations(sorted(numbers, key=subject.schema.columns.index), 2):
        if find_surface(*(subject.cells(one.name) for one in (x, y, ranked[0]))):
            return [x, y]
    return []


def _map(
    slider: SizeSlider, subject: Subject, columns: list[Column], given: bool, show_rows: bool
) -> TreeMap:
    axes = [_axis(subject, column) for column in columns]
    for outer, inner in combinations(axes if len(axes) == 3 else (), 2):
        if outer.banded and inner.banded and len(outer.cells) * len(inner.cells) <= _MOST_CROSSED_BANDS:
            x = next(axis for axis in axes if axis not in (outer, inner))
            return _crossed_map(slider, subject, x, outer, inner, show_rows)
    # The names of bands read best down the side.
    swap = not given and axes[0].banded and (not axes[1].banded or len(axes[0].cells) > len(axes[1].cells))
    pair = columns[1::-1] if swap else columns[:2]
    derived = found_surfaces(subject, pair, set())
    plane = lay_plane(subject, pair, derived)
    assert plane.y is not None
    places = [axis.place(subject.cells(axis.column.name)) for axis in (plane.x, plane.y)]
    sheet = sheet_of(slider, plane, derived=tuple(derived), dots=dots_of(plane.x, plane.y, places, show_rows))
    return _with_rows(sheet, slider, subject, places)


def _crossed_map(
    slider: SizeSlider, subject: Subject, x: Axis, outer: Axis, inner: Axis, show_rows: bool
) -> TreeMap:
    grids = np.meshgrid(outer.cells, inner.cells, x.cells, indexing="ij")
    known = {axis.column.name: grid.ravel() for axis, grid in zip((outer, inner, x), grids, strict=True)}
    count = len(outer.cells) * len(inner.cells)
    y = Axis(outer.column, np.arange(count + 1, dtype=np.float64) - 0.5, np.arange(float(count)), banded=True)
    across, major, minor = (axis.place(subject.cells(axis.column.name)) for axis in (x, outer, inner))
    places = [across, major * len(inner.cells) + minor]
    sheet = sheet_of(
        slider, Plane(x, y, known), crossed=(outer, inner), dots=dots_of(x, y, places, show_rows)
    )
    return _with_rows(sheet, slider, subject, places)


def _with_rows(sheet: TreeMap, slider: SizeSlider, subject: Subject, places: list[NDArray]) -> TreeMap:
    if subject.data is None:
        return sheet
    return replace(sheet, zones=valued_by_rows(slider, sheet.plane, sheet.zones, subject.data, places))


def dots_of(x: Axis, y: Axis, places: list[NDArray], show_rows: bool) -> Dots:
    across, up = (one[~np.isnan(places).any(axis=0)] for one in places)
    if show_rows:
        drawn = np.random.default_rng(0).permutation(len(across))[:_MOST_ROWS_SHOWN]
        return Dots(across[drawn], up[drawn], np.ones(len(drawn), np.int64), 0.0)
    most = _MOST_DOTS_ACROSS // 2 if x.banded or y.banded else _MOST_DOTS_ACROSS
    count = int(np.clip(np.sqrt(len(across)) / 3, 6, most))
    edges = [x.even_edges(count), y.even_edges(count)]
    cells, rows = np.unique(
        bin_numbers(edges[0], across) * len(edges[1]) + bin_numbers(edges[1], up), return_counts=True
    )
    at = np.divmod(cells[rows >= FEWEST_ROWS], len(edges[1]))
    middles = [middles_of(one)[index] for one, index in zip(edges, at, strict=True)]
    return Dots(middles[0], middles[1], rows[rows >= FEWEST_ROWS], 1 / (max(map(len, edges)) - 1))


def _staircase(slider: SizeSlider, subject: Subject, column: Column) -> TreeMap:
    plane = lay_plane(subject, [column])
    places = plane.x.place(subject.cells(column.name))
    inside = ~np.isnan(places)
    if subject.data is None or not inside.any():
        return sheet_of(slider, plane)
    given = plane.x, places[inside], subject.data.without_features().take(inside), subject.target.n_outputs
    sheet = sheet_of(slider, plane, bins=binned(*given, FEWEST_ROWS), line=straight_line(*given))
    return _with_rows(sheet, slider, subject, [places])
