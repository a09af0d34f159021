"""Where the explorer's rows come from: points on a plane, or the user's table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bocage.apps.explorer.live_tree import Controls, LiveTree, fit_live
from bocage.apps.explorer.presets import Preset, presets
from bocage.apps.explorer.state import DataChoice, State
from bocage.apps.web.maps import TreeMap, best_planes, map_of
from bocage.apps.web.size_slider import slider_of
from bocage.data.dataset import Dataset
from bocage.data.frames import open_frame
from bocage.data.names import find_column
from bocage.engine.columns.matrix import Matrix
from bocage.errors import BocageError
from bocage.learn.settings import check
from bocage.model.model import Model
from bocage.study.base.rows import Rows, bind
from bocage.study.regions.mapped import MappedModel
from bocage.study.regions.plane import plane_of
from bocage.study.regions.surfaces import Surface
from bocage.task.selection import task_for
from bocage.views.language.wording import Wording

_N_FRESH, _FRESH_SEED = 2000, 1_000
_FIRST_DEPTH = 3
_MOST_SPLITS_ON_A_PLANE, _MOST_SPLITS = 400, 31
#: Curved zones are traced node by node at every click, so a larger tree gets fewer cells.
_CELLS_TRACED, _MOST_CELLS_ACROSS = 700_000, 240


def criteria_for(data: Dataset) -> list[str]:
    return task_for(data.target, roles=data.roles).criteria_for(data.y)


class PointSource:
    """The points of the presets, as the user has changed them."""

    def __init__(self, words: Wording) -> None:
        self.presets = presets(words)
        self._fresh = {
            name: preset.dataset(preset.points(_N_FRESH, _FRESH_SEED))
            for name, preset in self.presets.items()
            if preset.has_source
        }

    def preset(self, sample: DataChoice) -> Preset:
        check("preset", sample.preset, sample.preset in self.presets, f"one of {', '.join(self.presets)}")
        return self.presets[sample.preset]

    def starts(self) -> dict[str, State]:
        states = {}
        for name, one in self.presets.items():
            points = tuple((x, y, int(at)) for x, y, at in one.points(one.n_points, one.seed).tolist())
            sample = DataChoice(name, points)
            states[name] = State(sample, Controls(criteria_for(self.dataset(sample))[0], one.max_depth))
        return states

    def dataset(self, sample: DataChoice) -> Dataset:
        if not sample.points:
            raise BocageError("The plane has no point. Add one.")
        return self.preset(sample).dataset(np.array(sample.points, np.float64))

    def holds_out(self, sample: DataChoice) -> bool:
        return sample.preset in self._fresh

    def held_out(self, sample: DataChoice, model: Model) -> Rows:
        return Rows(model, self._fresh[sample.preset])

    def tree_map(self, live: LiveTree, state: State) -> TreeMap:
        """Over all of the model's one or two columns, between the preset's limits."""
        preset, slider = self.preset(state.sample), slider_of(live.model, most_splits=_MOST_SPLITS_ON_A_PLANE)
        mapped = MappedModel.on_rows(slider.shown, live.data, None)
        limits = {one.name: (one.low, one.high) for one in (preset.x, preset.y)}
        return map_of(slider, mapped, plane_of(mapped, live.data.schema.columns, limits=limits))


class TableSource:
    """`data` is `frame`, encoded. `test` holds any rows set aside, and `record` is for `Model.record`."""

    def __init__(
        self,
        name: str,
        data: Dataset,
        frame: pl.DataFrame,
        test: pl.DataFrame | None = None,
        record: Mapping[str, Any] | None = None,
    ) -> None:
        self.name = name
        self.data = data
        self.frame = frame
        self.test = test
        self.record = record or {}
        self._opened = open_frame(frame)
        self._surfaces: dict[tuple[str, ...], Surface | None] = {}
        self._first_controls = Controls(criteria_for(data)[0], _FIRST_DEPTH)
        self._best_axes: dict[DataChoice, list[str]] = {}

    def starts(self) -> dict[str, State]:
        return {"": State(DataChoice(features=self.data.schema.names), self._first_controls)}

    def axes(self, state: State) -> Sequence[str]:
        """Until the user chooses, they follow the columns but not the tree, or the map would jump about."""
        if not state.axes and state.sample not in self._best_axes:
            data = self.dataset(state.sample)
            model = fit_live(data, self._first_controls, validate=False).model
            mapped = MappedModel.on_rows(model, data, None, surfaces=self._surfaces)
            ranked = [data.schema.columns[at] for at in np.argsort(-model.importances, kind="stable")]
            ranked = [one for one in ranked if np.isfinite(mapped.cells(one.name)).any()]
            if not ranked:
                raise BocageError("These columns are empty. Choose others to learn from.")
            plane = best_planes(mapped, ranked, [])[0]
            self._best_axes[state.sample] = [axis.column.name for axis in plane.axes]
        return state.axes or self._best_axes[state.sample]

    def dataset(self, sample: DataChoice) -> Dataset:
        schema = self.data.schema
        kept = sorted({schema.names.index(find_column(name, schema.names)) for name in sample.features})
        if not kept:
            raise BocageError("Tick at least one column to learn from.")
        return replace(
            self.data,
            schema=replace(schema, columns=tuple(schema.columns[at] for at in kept)),
            matrix=Matrix([self.data.matrix.columns[at] for at in kept]),
        )

    def holds_out(self, sample: DataChoice) -> bool:
        return self.test is not None

    def held_out(self, sample: DataChoice, model: Model) -> Rows:
        return bind(model, self.test)

    def tree_map(self, live: LiveTree, state: State) -> TreeMap:
        """Over any of the table's columns, whether or not the model uses them."""
        slider = slider_of(live.model, most_splits=_MOST_SPLITS)
        mapped = MappedModel.on_rows(slider.shown, live.data, self._opened, surfaces=self._surfaces)
        columns = [mapped.column(name)[0] for name in self.axes(state)]
        for column in columns:
            if not np.isfinite(mapped.cells(column.name)).any():
                raise BocageError(f"Column {column.name!r} has no value to draw. Choose another axis.")
        steps = min(math.isqrt(_CELLS_TRACED // slider.shown.tree.n_nodes), _MOST_CELLS_ACROSS)
        return map_of(slider, mapped, plane_of(mapped, columns, curved_steps=steps))

    def leaks(self, sample: DataChoice) -> list[dict[str, Any]]:
        return [leak for leak in self.record.get("leaks", ()) if leak["column"] in sample.features]
