"""From a state to what the page shows of it, and to the files that it downloads."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bocage.apps.explorer import scenes
from bocage.apps.explorer.live_map import LiveMap
from bocage.apps.explorer.live_scores import tallies_of
from bocage.apps.explorer.live_tree import N_TREES, Controls, Edit, LiveTree, edited, member, run
from bocage.apps.explorer.panel import panel_of
from bocage.apps.explorer.scores import tiles
from bocage.apps.explorer.sources import PointSource, TableSource
from bocage.apps.explorer.state import DataChoice, State
from bocage.apps.report.page import report
from bocage.apps.web.tree import tree_scene
from bocage.errors import BocageError
from bocage.model.file import save_model
from bocage.study.base.result import Style
from bocage.study.describe.pruning import pruning_table
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.wording import Wording

_KEPT = 8
_MOST_SIZES = 40


class Session:
    def __init__(self, table: TableSource | None, lang: str = "en") -> None:
        self.words = Wording(Style(lang))
        self.source = table or PointSource(self.words)
        self.starts = self.source.starts()
        self._fitted = lru_cache(_KEPT)(self._fit)
        self._edited = lru_cache(_KEPT)(self._edit)
        self._drawn = lru_cache(_KEPT)(self._draw)

    def _fit(self, sample: DataChoice, recipe: Controls) -> LiveTree:
        if recipe.forest and recipe.resample:
            return member(self._fitted(sample, replace(recipe, resample=0)), recipe.resample)
        return run(self.source.dataset(sample), recipe, validate=not self.source.holds_out(sample))

    def _edit(self, sample: DataChoice, recipe: Controls, edits: tuple[Edit, ...]) -> LiveTree:
        if not edits:
            return self._fitted(sample, recipe)
        return edited(self._edited(sample, recipe, edits[:-1]), edits[-1])

    def warm_up(self) -> None:
        """Load the kernels now, so that no click waits for them."""
        start = next(iter(self.starts.values()))
        self.view(start)
        if isinstance(self.source, PointSource):
            self.view(replace(start, recipe=replace(start.recipe, forest=True)))
            self.view(replace(start, recipe=replace(start.recipe, prune="cv")))

    def trial(self, state: State) -> LiveTree:
        return self._edited(state.sample, state.recipe, state.edits)

    def view(self, state: State) -> dict[str, Any]:
        trial, chart, answers, view = self._drawn(replace(state, node=0))
        return view | {"panel": panel_of(trial, chart, answers, state.node)}

    def _draw(self, state: State) -> tuple[LiveTree, LiveMap, ColourScale, dict[str, Any]]:
        source = self.source
        words = self.words
        trial = self.trial(state)
        preset = source.preset(state.sample) if isinstance(source, PointSource) else None
        chart = source.chart(trial, state)
        layout = scenes.layout_of(chart.slider, words, preset)
        held_out = source.held_out(state.sample, trial.predictor) if source.holds_out(state.sample) else None
        view = {
            "tree": tree_scene(chart.slider, layout),
            "map": scenes.map_of(trial, chart, layout.answers, state.width, preset),
            "axes": [axis.column.name for axis in (chart.sheet.plane.x, chart.sheet.plane.y) if axis],
            "wrong": np.flatnonzero(trial.wrong).tolist() if preset else [],
            "faded": np.flatnonzero(scenes.left_out(trial)).tolist() if preset else [],
            "tiles": tiles(trial, tallies_of(trial, held_out), words, preset is not None),
            "caption": self._caption(trial, state),
            "pruning": self._pruning(self._fitted(state.sample, state.recipe)),
            "caution": self._caution(state.sample),
        }
        return trial, chart, layout.answers, view

    def _caption(self, trial: LiveTree, state: State) -> str:
        words, tree, number = self.words, trial.model.tree, state.recipe.resample
        parts = [
            words.leaves(tree.n_leaves),
            words.say("depth {depth}", depth=int(tree.depth[-1])),
        ]
        if trial.forest:
            parts.insert(0, words.say("tree {number} of {count}", number=number % N_TREES + 1, count=N_TREES))
        elif number:
            parts.insert(0, words.say("resample {number}", number=number))
        if state.edits:
            parts.append(words.say_count("{count} edit", "{count} edits", len(state.edits)))
        return " · ".join(parts)

    def _pruning(self, trial: LiveTree) -> dict[str, Any]:
        """The stops of the slider, as numbers of leaves."""
        if trial.forest:
            return {"leaves": [], "chosen": 0, "text": "–"}
        table = pruning_table(trial.model).thinned(_MOST_SIZES)
        leaves = table.n_leaves.tolist()
        text = self.words.say("{some} of {all}", some=leaves[table.chosen], all=self.words.count(leaves[-1]))
        return {"leaves": leaves, "chosen": table.chosen, "text": text}

    def _caution(self, sample: DataChoice) -> str:
        leaks = self.source.leaks(sample) if isinstance(self.source, TableSource) else []
        if not leaks:
            return ""
        return self.words.say(
            "Possible leak in {columns}. Untick any column that is known only after the outcome.",
            columns=self.words.both([self.words.name(leak["column"]) for leak in leaks]),
        )

    def download(self, state: State, kind: str) -> bytes:
        """The "model" or the "report"."""
        table = self.source
        if not isinstance(table, TableSource):
            raise BocageError("Downloads need a table: run bocage explore FILE --target COL.")
        if state.recipe.resample and not state.recipe.forest:
            raise BocageError("This tree learnt from a resample. Go back to all the rows first.")
        model = self.trial(state).predictor
        model = model.with_facts(**{**table.record, "leaks": table.leaks(state.sample), **model.record})
        with TemporaryDirectory() as folder:
            path = Path(folder, kind)
            if kind == "model":
                save_model(model, path)
            else:
                lang = self.words.style.lang
                report(model, table.frame, path=path, test=table.test, axes=state.axes, lang=lang)
            return path.read_bytes()
