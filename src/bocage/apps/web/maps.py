"""The maps of a page: which columns show a tree best, and its zones over them at each size."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from bocage.apps.web.size_slider import FEWEST_ROWS, SizeSlider
from bocage.data.schema import Column, Kind
from bocage.learn.copies import with_copies_grouped
from bocage.study.regions.bins import Bins, binned, straight_line
from bocage.study.regions.mapped import MappedModel
from bocage.study.regions.plane import Plane, plane_of
from bocage.study.regions.zones import Reach, ZoneFinder, Zoning

_MOST_COORDINATES = 7
_MOST_CROSSED_BANDS = 12


@dataclass(frozen=True, eq=False)
class TreeMap:
    """A slider's tree over a plane, with the rows that fall on it."""

    slider: SizeSlider
    plane: Plane
    #: By node of the slider's tree.
    reaches: list[Reach]
    #: By size.
    zones: list[Zoning]
    #: As `Plane.locate` gives them.
    rows: NDArray[np.intp]
    places: NDArray[np.float64]
    #: Over one axis: the rows' binned means, and a straight line's heights at the axis's limits.
    bins: Bins | None = None
    line: tuple[float, float] | None = None


def best_planes(mapped: MappedModel, ranked: list[Column], axes: list[Column]) -> list[Plane]:
    """For a map over `axes`, or over the best of `ranked`; and for a staircase."""
    if not ranked and not axes:
        return []
    chosen = axes or _operands(mapped) or _coordinates(mapped, ranked) or _leading(mapped, ranked)
    planes = []
    if len(chosen) > 1:
        planes.append(plane_of(mapped, axes) if axes else _arranged(mapped, chosen))
    along = axes if len(axes) == 1 else [one for one in ranked[:3] if not plane_of(mapped, [one]).x.banded]
    if along or not planes:
        planes.append(plane_of(mapped, (along or ranked)[:1]))
    return planes


def _operands(mapped: MappedModel) -> list[Column]:
    """The two columns of a formula, if that is what the tree gains most from."""
    if mapped.model is None or not mapped.model.asks_formulas:
        return []
    tree, schema = mapped.model.tree, mapped.schema
    leading = int(np.bincount(tree.column[tree.splits], tree.merit[tree.splits]).argmax())
    return [schema.columns[at] for at in schema.sources(leading)] if schema.columns[leading].formula else []


def _coordinates(mapped: MappedModel, ranked: list[Column]) -> list[Column]:
    """Two columns of which the leading one is a function, though of neither alone."""
    others = [*ranked[1:], *(one for one in mapped.schema.inputs.columns if one not in ranked)]
    numbers = [one for one in others if one.kind == Kind.NUMBER][:_MOST_COORDINATES]
    numbers = [one for one in numbers if not _follows(mapped, ranked[0], one)]
    pairs = combinations(sorted(numbers, key=mapped.schema.columns.index), 2)
    return next(([x, y] for x, y in pairs if mapped.surface(x, y, ranked[0])), [])


def _leading(mapped: MappedModel, ranked: list[Column]) -> list[Column]:
    """Up to three columns, from those that the tree asks about if that leaves two."""
    first, *others = ranked
    others = [one for one in others[:_MOST_COORDINATES] if not _follows(mapped, one, first)]
    return [first, *([one for one in others if one in mapped.used] or others)[:2]]


def _follows(mapped: MappedModel, column: Column, other: Column) -> bool:
    """As a charge does from minutes. Against each other, they would put all the rows on one line."""
    return mapped.surface(other, other, column) is not None


def _arranged(mapped: MappedModel, columns: list[Column]) -> Plane:
    """Over all three columns if two have few bands, and otherwise over the first two."""
    axes = [plane_of(mapped, [column]).x for column in columns]
    for outer, inner in combinations(axes if len(axes) == 3 else (), 2):
        if outer.banded and inner.banded and len(outer.cells) * len(inner.cells) <= _MOST_CROSSED_BANDS:
            return Plane.over(next(axis for axis in axes if axis not in (outer, inner)), outer, inner)
    # The names of bands read best down the side.
    swap = axes[0].banded and (not axes[1].banded or len(axes[0].cells) > len(axes[1].cells))
    return plane_of(mapped, columns[1::-1] if swap else columns[:2])


def map_of(slider: SizeSlider, mapped: MappedModel, plane: Plane) -> TreeMap:
    """`mapped` has the slider's tree, and rows with their outcomes."""
    data, model = mapped.data, slider.shown
    assert data is not None
    finder = ZoneFinder(replace(mapped, model=model, fewest_rows=FEWEST_ROWS), plane)
    zones = [finder.zones(slider.ends(step)) for step in slider.steps]
    tree_map = TreeMap(slider, plane, finder.reaches, zones, *plane.locate(mapped))
    if plane.y is None and len(tree_map.rows):
        outcomes = with_copies_grouped(data).without_features().take(tree_map.rows)
        given = model.task, plane.x, tree_map.places[0], outcomes
        tree_map = replace(tree_map, bins=binned(*given, FEWEST_ROWS), line=straight_line(*given))
    return tree_map
