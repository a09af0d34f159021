"""Where the explorer's rows come from: points on a plane, or the user's table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bocage.apps.explorer.live_map import LiveMap, TableMaps, plane_chart
from bocage.apps.explorer.live_tree import Controls, LiveTree, run
from bocage.apps.explorer.presets import Preset, presets
from bocage.apps.explorer.state import DataChoice, State
from bocage.data.dataset import Dataset
from bocage.data.names import find_column
from bocage.data.schema import Column, Schema, Target
from bocage.engine.columns.matrix import Matrix
from bocage.errors import BocageError
from bocage.learn.settings import check
from bocage.model.model import Model
from bocage.study.base.rows import Rows, bind
from bocage.views.language.wording import Wording

_N_FRESH, _FRESH_SEED = 2000, 1_000
_FIRST_DEPTH = 3


def criteria_for(data: Dataset) -> list[str]:
    """The usual one first."""
    if data.target.classes is not None:
        return ["gini", "entropy"]
    if data.exposure is not None:
        return ["poisson"]
    return ["squared_error", "absolute_error", *(["poisson"] if data.y.min() >= 0 and data.y.any() else [])]


class PointSource:
    def __init__(self, words: Wording) -> None:
        self.presets = presets(words)
        self._colours = Target(words.say("colour"), (words.say("blue"), words.say("red")))
        self._fresh = {
            name: self._dataset(preset, preset.points(_N_FRESH, _FRESH_SEED))
            for name, preset in self.presets.items()
            if preset.has_source
        }

    def preset(self, sample: DataChoice) -> Preset:
        check("preset", sample.preset, sample.preset in self.presets, f"one of {', '.join(self.presets)}")
        return self.presets[sample.preset]

    def starts(self) -> dict[str, State]:
        return {
            name: State(
                DataChoice(
                    name, tuple((x, y, int(at)) for x, y, at in one.points(one.n_points, one.seed).tolist())
                ),
                Controls("gini" if one.classifies else "squared_error", one.max_depth),
            )
            for name, one in self.presets.items()
        }

    def dataset(self, sample: DataChoice) -> Dataset:
        if not sample.points:
            raise BocageError("The plane has no point. Add one.")
        return self._dataset(self.preset(sample), np.array(sample.points, np.float64))

    def _dataset(self, preset: Preset, points: NDArray[np.float64]) -> Dataset:
        x, y, index = points.T.copy()
        columns = Column(preset.x.name), Column(preset.y.name)
        if preset.classifies:
            return Dataset(Schema(columns), Matrix([x, y]), self._colours, index)
        return Dataset(Schema(columns[:1]), Matrix([x]), Target(preset.y.name), y)

    def holds_out(self, sample: DataChoice) -> bool:
        return sample.preset in self._fresh

    def held_out(self, sample: DataChoice, model: Model) -> Rows:
        return Rows(model, self._fresh[sample.preset])

    def chart(self, trial: LiveTree, state: State) -> LiveMap:
        preset = self.preset(state.sample)
        return plane_chart(trial, {one.name: (one.low, one.high) for one in (preset.x, preset.y)})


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
        self._charts = TableMaps(frame)
        self._first_recipe = Controls(criteria_for(data)[0], _FIRST_DEPTH)
        self._best_axes: dict[DataChoice, list[str]] = {}

    def starts(self) -> dict[str, State]:
        return {"": State(DataChoice(features=self.data.schema.names), self._first_recipe)}

    def axes(self, state: State) -> Sequence[str]:
        """Until the user chooses, they follow the columns but not the tree, or the map would jump about."""
        if not state.axes and state.sample not in self._best_axes:
            trial = run(self.dataset(state.sample), self._first_recipe, validate=False)
            self._best_axes[state.sample] = self._charts.best_axes(trial)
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

    def chart(self, trial: LiveTree, state: State) -> LiveMap:
        return self._charts.chart(trial, self.axes(state))

    def leaks(self, sample: DataChoice) -> list[dict[str, Any]]:
        return [leak for leak in self.record.get("leaks", ()) if leak["column"] in sample.features]
