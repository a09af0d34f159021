"""A trial over one or two columns: its zones, its rows, a forest's vote, and the cuts that can be dragged."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bocage.apps.explorer.live_tree import LiveTree
from bocage.apps.web.maps import TreeMap, atlas_of, dots_of, sheet_of
from bocage.apps.web.occupants import valued_by_rows
from bocage.apps.web.size_slider import SizeSlider, ladder_of
from bocage.data.frames import open_frame
from bocage.data.schema import Column, Kind
from bocage.engine.columns.matrix import Matrix
from bocage.errors import BocageError
from bocage.model.conditions import path_to
from bocage.study.regions.bins import bin_means, bin_numbers, straight_line
from bocage.study.regions.laying import lay_plane
from bocage.study.regions.plane import Axis, middles_of
from bocage.study.regions.subjects import Subject
from bocage.study.regions.surfaces import Surface, find_surface

#: A table with more rows is shown in bins.
MOST_DOTS = 2000
_MOST_SPLITS_ON_A_PLANE, _MOST_SPLITS = 400, 31
#: Cells along an axis, where the forest is asked about each, and where its answers for rows are averaged.
_ASKED, _AVERAGED = 100, 36
#: Curved zones are traced node by node, so a larger tree gets fewer cells.
_CELLS_TRACED, _MOST_CELLS_ACROSS = 700_000, 240

Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Vote:
    """A forest's answers by y, x and class. NaN in a cell without rows."""

    x_edges: NDArray[np.float64]
    y_edges: NDArray[np.float64] | None
    values: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class LiveMap:
    slider: SizeSlider
    sheet: TreeMap
    #: Per axis, each row's place. NaN off the map.
    places: list[NDArray[np.float64]]
    vote: Vote | None


def plane_chart(trial: LiveTree, limits: Mapping[str, Span]) -> LiveMap:
    """Over all of the model's one or two columns, between fixed limits."""
    data, slider = trial.data, ladder_of(trial.model, most_splits=_MOST_SPLITS_ON_A_PLANE)
    subject = Subject(data.schema, data.target, slider.shown, None, None, data.matrix, data)
    plane = lay_plane(subject, list(data.schema.columns), limits=limits)
    places = [np.asarray(cells, np.float64) for cells in data.matrix.columns]
    line = None if plane.y else straight_line(plane.x, places[0], data, 1)
    vote = None
    if trial.forest:
        edges = [np.linspace(*limits[name], _ASKED + 1) for name in data.schema.names]
        grids = np.meshgrid(*map(middles_of, edges))
        values = trial.forest.values(Matrix([grid.ravel() for grid in grids]), data.threads)
        vote = Vote(edges[0], edges[1] if plane.y else None, values.reshape(-1, _ASKED, values.shape[1]))
    return LiveMap(slider, sheet_of(slider, plane, line=line), places, vote)


class TableMaps:
    """Over any of a table's columns, whether or not the model uses them."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = open_frame(frame)
        self._surfaces: dict[tuple[str, ...], Surface | None] = {}

    def best_axes(self, trial: LiveTree) -> list[str]:
        slider, subject = self._read(trial)
        ranked = [trial.data.schema.columns[at] for at in np.argsort(-trial.model.importances, kind="stable")]
        ranked = [one for one in ranked if np.isfinite(subject.cells(one.name)).any()]
        if not ranked:
            raise BocageError("These columns are empty. Choose others to learn from.")
        plane = atlas_of(slider, subject, ranked, [], show_rows=False)[0].plane
        return [axis.column.name for axis in (plane.x, plane.y) if axis]

    def chart(self, trial: LiveTree, axes: Sequence[str]) -> LiveMap:
        slider, subject = self._read(trial)
        columns, cells = zip(*map(subject.column, axes), strict=True)
        for column, values in zip(columns, cells, strict=True):
            if not np.isfinite(values).any():
                raise BocageError(f"Column {column.name!r} has no value to draw. Choose another axis.")
        if len(columns) == 1:
            sheet = atlas_of(slider, subject, [], list(columns), show_rows=False)[0]
        else:
            sheet = self._map(slider, subject, list(columns))
        x, y = sheet.plane.x, sheet.plane.y
        drawn = [x, y] if y else [x]
        places = [axis.place(one) for axis, one in zip(drawn, cells, strict=True)]
        if y:
            sheet = replace(sheet, zones=valued_by_rows(slider, sheet.plane, sheet.zones, trial.data, places))
        if y and trial.data.n_rows > MOST_DOTS:
            sheet = replace(sheet, dots=dots_of(x, y, places, show_rows=False))
        return LiveMap(slider, sheet, places, _mean_vote(trial, drawn, places) if trial.forest else None)

    def _read(self, trial: LiveTree) -> tuple[SizeSlider, Subject]:
        data, slider = trial.data, ladder_of(trial.model, most_splits=_MOST_SPLITS)
        return slider, Subject(data.schema, data.target, slider.shown, None, self._frame, data.matrix, data)

    def _map(self, slider: SizeSlider, subject: Subject, axes: list[Column]) -> TreeMap:
        """As the report's, but with coarser curves, since it is redrawn at every click."""
        found = {one.name: self._surface(subject, [*axes, one]) for one in subject.used if one not in axes}
        derived = {name: surface for name, surface in found.items() if surface}
        steps = min(math.isqrt(_CELLS_TRACED // slider.shown.tree.n_nodes), _MOST_CELLS_ACROSS)
        return sheet_of(slider, lay_plane(subject, axes, derived, curved_steps=steps), derived=tuple(derived))

    def _surface(self, subject: Subject, columns: list[Column]) -> Surface | None:
        """The third column as a function of the first two, if it is one."""
        names = tuple(one.name for one in columns)
        if names not in self._surfaces and all(one.kind == Kind.NUMBER for one in columns):
            self._surfaces[names] = find_surface(*map(subject.cells, names))
        return self._surfaces.get(names)


def _mean_vote(trial: LiveTree, axes: list[Axis], places: list[NDArray]) -> Vote:
    edges = [axis.even_edges(_AVERAGED) for axis in axes]
    inside = ~np.isnan(places).any(axis=0)
    shape = [len(one) - 1 for one in edges[::-1]]
    numbers = [bin_numbers(one, at[inside]) for one, at in zip(edges, places, strict=True)]
    filled, group = np.unique(np.ravel_multi_index(numbers[::-1], shape), return_inverse=True)
    values = np.full((np.prod(shape), trial.values.shape[1]), np.nan)
    values[filled] = bin_means(group, trial.values[inside], trial.data.weights[inside])
    return Vote(edges[0], edges[1] if edges[1:] else None, values.reshape(-1, shape[-1], values.shape[1]))


def threshold_range(trial: LiveTree, node: int) -> Span | None:
    """The least and greatest values at a node that has a threshold, between which it can be moved."""
    model = trial.model
    tree, columns = model.tree, trial.learnt.matrix.columns
    if not tree.left[node] or not np.isfinite(tree.threshold[node]):
        return None
    cells = np.asarray(columns[tree.column[node]], np.float64)
    reached = np.isfinite(cells)
    for condition in path_to(tree, model.schema, node)[-1].rule:
        reached &= condition.passes(columns[condition.position])
    values = cells[reached]
    return (float(values.min()), float(values.max())) if len(values) and np.ptp(values) else None
