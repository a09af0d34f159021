"""From a state to what the page shows of it, and to the files that it downloads."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bocage.apps.explorer import scenes
from bocage.apps.explorer.live_tree import N_TREES, Controls, Edit, LiveTree, edited, fit_live, member
from bocage.apps.explorer.panel import panel_of
from bocage.apps.explorer.scores import tiles
from bocage.apps.explorer.sources import PointSource, TableSource
from bocage.apps.explorer.state import DataChoice, State
from bocage.apps.report.page import report
from bocage.apps.web.maps import TreeMap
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
    """Answers the states of one source, and remembers the last few fits."""

    def __init__(self, table: TableSource | None, lang: str = "en") -> None:
        self.words = Wording(Style(lang))
        self.source = table or PointSource(self.words)
        self.starts = self.source.starts()
        self._fitted = lru_cache(_KEPT)(self._fit)
        self._edited = lru_cache(_KEPT)(self._edit)
        self._drawn = lru_cache(_KEPT)(self._draw)

    def _fit(self, sample: DataChoice, controls: Controls) -> LiveTree:
        if controls.forest and controls.resample:
            return member(self._fitted(sample, replace(controls, resample=0)), controls.resample)
        return fit_live(self.source.dataset(sample), controls, validate=not self.source.holds_out(sample))

    def _edit(self, sample: DataChoice, controls: Controls, edits: tuple[Edit, ...]) -> LiveTree:
        if not edits:
            return self._fitted(sample, controls)
        return edited(self._edited(sample, controls, edits[:-1]), edits[-1])

    def warm_up(self) -> None:
        """Load the kernels now, so that no click waits for them."""
        start = next(iter(self.starts.values()))
        self.view(start)
        if isinstance(self.source, PointSource):
            self.view(replace(start, controls=replace(start.controls, forest=True)))
            self.view(replace(start, controls=replace(start.controls, prune="cv")))

    def live_tree(self, state: State) -> LiveTree:
        return self._edited(state.sample, state.controls, state.edits)

    def view(self, state: State) -> dict[str, Any]:
        live, tree_map, answers, view = self._drawn(replace(state, node=0))
        return view | {"panel": panel_of(live, tree_map, answers, state.node)}

    def _draw(self, state: State) -> tuple[LiveTree, TreeMap, ColourScale, dict[str, Any]]:
        source, words, live = self.source, self.words, self.live_tree(state)
        preset = source.preset(state.sample) if isinstance(source, PointSource) else None
        tree_map = source.tree_map(live, state)
        layout = scenes.layout_of(tree_map.slider, words, preset)
        held_out = source.held_out(state.sample, live.predictor) if source.holds_out(state.sample) else None
        view = {
            "tree": tree_scene(tree_map.slider, layout),
            "map": scenes.map_scene(live, tree_map, layout.answers, state.width, preset),
            "axes": [axis.column.name for axis in tree_map.plane.axes],
            "wrong": np.flatnonzero(live.wrong).tolist() if preset else [],
            "faded": np.flatnonzero(live.left_out).tolist() if preset else [],
            "tiles": tiles(live, held_out, words, preset is not None),
            "caption": self._caption(live, state),
            "pruning": self._pruning(self._fitted(state.sample, state.controls)),
            "caution": self._caution(state.sample),
        }
        return live, tree_map, layout.answers, view

    def _caption(self, live: LiveTree, state: State) -> str:
        words, tree, number = self.words, live.model.tree, state.controls.resample
        parts = [words.leaves(tree.n_leaves), words.say("depth {depth}", depth=int(tree.depth[-1]))]
        if live.forest:
            parts.insert(0, words.say("tree {number} of {count}", number=number % N_TREES + 1, count=N_TREES))
        elif number:
            parts.insert(0, words.say("resample {number}", number=number))
        if state.edits:
            parts.append(words.say_count("{count} edit", "{count} edits", len(state.edits)))
        return " · ".join(parts)

    def _pruning(self, live: LiveTree) -> dict[str, Any]:
        """The stops of the slider, as numbers of leaves."""
        if live.forest:
            return {"leaves": [], "chosen": 0, "text": "–"}
        table = pruning_table(live.model).thinned(_MOST_SIZES)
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
        if state.controls.resample and not state.controls.forest:
            raise BocageError("This tree learnt from a resample. Go back to all the rows first.")
        model = self.live_tree(state).predictor
        model = model.with_facts(**{**table.record, "leaks": table.leaks(state.sample), **model.record})
        with TemporaryDirectory() as folder:
            path = Path(folder, kind)
            if kind == "model":
                save_model(model, path)
            else:
                lang = self.words.style.lang
                report(model, table.frame, path=path, test=table.test, axes=state.axes, lang=lang)
            return path.read_bytes()
