"""Where the explorer's rows come from: points on a plane, or the user's table."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from bocage.apps.explorer.live_tree import LiveTree
from bocage.apps.explorer.presets import Preset, presets
from bocage.apps.explorer.state import Controls, DataChoice, Refusal, State
from bocage.apps.web.maps import TreeMap, best_planes, map_of
from bocage.apps.web.size_slider import SizeSlider
from bocage.data.dataset import Dataset
from bocage.data.frames import Frame, open_frame
from bocage.learn.settings import check
from bocage.model.model import Model
from bocage.model.record import FEWEST_ROWS
from bocage.study.base.rows import Rows, bind
from bocage.study.regions.mapped import MappedModel
from bocage.study.regions.plane import plane_of
from bocage.study.regions.surfaces import Surface
from bocage.task.selection import task_for
from bocage.views.language.wording import Wording

#: The share of the rows that the page can set aside.
HELD_OUT_SHARE = 0.25
_N_FRESH, _FRESH_SEED = 2000, 1_000
#: Curved zones are traced node by node at every click, so a larger tree gets fewer cells.
_CELLS_TRACED, _MOST_CELLS_ACROSS = 700_000, 240


def criteria_for(data: Dataset) -> list[str]:
    return task_for(data.target, roles=data.roles).criteria_for(data.y)


def _curved_steps(slider: SizeSlider) -> int:
    return min(math.isqrt(_CELLS_TRACED // slider.shown.tree.n_nodes), _MOST_CELLS_ACROSS)


class PointSource:
    """The points of the presets, as the user has changed them."""

    #: How many questions are drawn before the user asks for more.
    most_splits = 400
    identity = "plane"
    opened = None

    def __init__(self, words: Wording) -> None:
        self.words, self.presets = words, presets(words)
        self._fresh = {
            name: preset.dataset(preset.points(_N_FRESH, _FRESH_SEED))
            for name, preset in self.presets.items()
            if preset.has_source
        }

    def for_sample(self, sample: DataChoice) -> Self:
        check("preset", sample.preset, sample.preset in self.presets, f"one of {', '.join(self.presets)}")
        return self

    def starts(self) -> dict[str, State]:
        states = {}
        for name, one in self.presets.items():
            points = tuple((x, y, int(at)) for x, y, at in one.points(one.n_points, one.seed).tolist())
            sample = DataChoice(name, points)
            criterion = criteria_for(self.dataset(sample, self.words))[0]
            states[name] = State(sample, Controls(criterion, one.max_depth))
        return states

    def dataset(self, sample: DataChoice, words: Wording) -> Dataset:
        if not sample.points:
            raise Refusal(words.say("A tree needs at least one point."))
        return self.presets[sample.preset].dataset(np.array(sample.points, np.float64))

    def holds_out(self, sample: DataChoice) -> bool:
        return sample.preset in self._fresh

    def held_out(self, sample: DataChoice, model: Model) -> Rows:
        return Rows(model, self._fresh[sample.preset].with_formulas(model.schema.formulas))

    def tree_map(self, live: LiveTree, slider: SizeSlider, preset: Preset) -> TreeMap:
        """Over all of the model's one or two columns, between the preset's limits."""
        mapped, columns = MappedModel.on_rows(slider.shown, live.data, None), live.data.schema.inputs.columns
        limits = {one.name: (one.low, one.high) for one in (preset.x, preset.y)}
        return map_of(
            slider, mapped, plane_of(mapped, columns, limits=limits, curved_steps=_curved_steps(slider))
        )


@dataclass(frozen=True, eq=False)
class TableSource:
    """The user's table. `data` is `frame`, encoded."""

    name: str
    data: Dataset
    frame: pl.DataFrame
    #: The rows that are set aside.
    test: pl.DataFrame | None = None
    #: For `Model.record`.
    record: Mapping[str, Any] = field(default_factory=dict)
    #: Gives the same table with `HELD_OUT_SHARE` of its rows set aside, if the page may ask for that.
    hold_out: "Callable[[], TableSource] | None" = None
    #: The model to start from, with the rows as it reads them.
    opened: Rows | None = None
    _surfaces: dict[tuple[str, ...], Surface | None] = field(default_factory=dict, init=False)

    most_splits: ClassVar[int] = 31

    @property
    def identity(self) -> tuple:
        data, digest = self.data, hashlib.sha256()
        for array in self.opened.model.tree.arrays().values() if self.opened else ():
            digest.update(array.tobytes())
        columns = [(one.name, one.kind.value) for one in data.schema.columns]
        settings = self.opened and self.opened.model.settings
        rows = data.fingerprint, data.checksum, sorted(data.roles.items())
        return rows, columns, data.target, settings, digest.hexdigest()

    @cached_property
    def _opened_frame(self) -> Frame:
        return open_frame(self.frame)

    @cached_property
    def _with_holdout(self) -> "TableSource":
        return self.hold_out() if self.hold_out else self

    def for_sample(self, sample: DataChoice) -> "TableSource":
        return self._with_holdout if sample.holdout else self

    def starts(self) -> dict[str, State]:
        """The tree that was opened, or else the default tree."""
        data = self.data
        task = self.opened.model.task if self.opened else task_for(data.target)
        controls = Controls(
            criteria_for(data)[0], None, FEWEST_ROWS, "cv", search="opened" if self.opened else "refined"
        )
        label = task.focus() if data.target.classes else None
        return {"": State(DataChoice(features=data.schema.inputs.names), controls, label=label)}

    def best_axes(self, live: LiveTree) -> list[str]:
        """From the columns that the model asks about, unless it asks about none."""
        data = live.data
        mapped = MappedModel.on_rows(live.model, data, None, surfaces=self._surfaces)
        ranked = np.argsort(-live.predictor.importances, kind="stable").tolist()
        asked = [at for at in ranked if at in live.predictor.used_inputs]
        columns = [data.schema.columns[at] for at in asked or ranked]
        drawable = [one for one in columns if np.isfinite(mapped.cells(one.name)).any()]
        if not drawable:
            return [columns[0].name]
        return [axis.column.name for axis in best_planes(mapped, drawable, [])[0].axes]

    def dataset(self, sample: DataChoice, words: Wording) -> Dataset:
        kept = [at for at, name in enumerate(self.data.schema.names) if name in sample.features]
        if not kept:
            raise Refusal(words.say("Tick at least one column to learn from."))
        return self.data.select(kept)

    def holds_out(self, sample: DataChoice) -> bool:
        return self.test is not None

    def held_out(self, sample: DataChoice, model: Model) -> Rows:
        return bind(model, self.test)

    def tree_map(self, live: LiveTree, slider: SizeSlider, axes: Sequence[str], words: Wording) -> TreeMap:
        """Over any of the table's columns, whether or not the model uses them."""
        mapped = MappedModel.on_rows(slider.shown, live.data, self._opened_frame, surfaces=self._surfaces)
        columns = [mapped.column(name)[0] for name in axes]
        for column in columns:
            if not np.isfinite(mapped.cells(column.name)).any():
                raise Refusal(words.say("{name} has no value to draw.", name=words.name(column)))
        return map_of(slider, mapped, plane_of(mapped, columns, curved_steps=_curved_steps(slider)))

    def leaks(self, sample: DataChoice) -> list[dict[str, Any]]:
        return [leak for leak in self.record.get("leaks", ()) if leak["column"] in sample.features]
