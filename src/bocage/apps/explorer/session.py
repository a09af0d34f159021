"""From a state to what the page shows of it."""

from collections import OrderedDict
from dataclasses import replace
from functools import lru_cache
from threading import Lock
from typing import Any, Literal, NamedTuple

import numpy as np

import bocage
from bocage.apps.explorer import scenes
from bocage.apps.explorer.answering import answering
from bocage.apps.explorer.downloads import download
from bocage.apps.explorer.edits import edited
from bocage.apps.explorer.live_tree import N_TREES, LiveTree, fit_live, follow, member
from bocage.apps.explorer.panel import panel_of
from bocage.apps.explorer.scores import tiles
from bocage.apps.explorer.sources import PointSource, TableSource
from bocage.apps.explorer.state import Controls, DataChoice, Refusal, State
from bocage.apps.web.maps import TreeMap
from bocage.apps.web.size_slider import slider_of
from bocage.apps.web.tree import tree_scene
from bocage.learn.tree.cart import pruned
from bocage.model.levels import with_schema
from bocage.model.model import Model
from bocage.study.base.result import Style
from bocage.study.base.rows import Rows
from bocage.study.describe.description import Description
from bocage.study.describe.pruning import pruning_table
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.wording import Wording
from bocage.views.text.description import constraint_lines

_KEPT, _KEPT_EDITS = 8, 64
_MOST_SIZES = 40


class _Drawing(NamedTuple):
    """All of a view that does not depend on the chosen node, and what the node's panel is made from."""

    live: LiveTree
    held_out: Rows | None
    tree_map: TreeMap
    answers: ColourScale
    view: dict[str, Any]


class Session:
    """Answers the states of one source, and remembers the last few fits."""

    def __init__(self, table: TableSource | None, lang: str = "en") -> None:
        self.words = Wording(Style(lang))
        self.source = table or PointSource(self.words)
        self.starts = self.source.starts()
        self._fitted = lru_cache(_KEPT)(self._fit)
        self._drawn = lru_cache(_KEPT)(self._draw)
        self._edited: OrderedDict[tuple, LiveTree] = OrderedDict()
        self._editing = Lock()

    @property
    def identity(self) -> str:
        """All that the meaning of a state depends on. Another version may grow another tree."""
        return repr((bocage.__version__, self.source.identity, self.starts))

    def _fit(self, sample: DataChoice, controls: Controls) -> LiveTree:
        """A fit is shared by every state that differs only in what is taken from it."""
        source = self.source.for_sample(sample)
        if controls.forest and controls.resample:
            return member(self._fitted(sample, replace(controls, resample=0)), controls.resample)
        grown: Literal["cv"] | None = None if controls.search == "greedy" else "cv"
        if not controls.forest and controls.prune not in ("cv", grown):
            live = self._fitted(sample, replace(controls, prune=grown))
            return replace(live, model=pruned(live.model, int(controls.prune or live.data.n_rows)))
        if controls.search == "opened":
            if source.opened is None:
                raise Refusal(self.words.say("No model was opened."))
            return LiveTree(source.opened.data, source.opened.model)
        data = source.dataset(sample, self.words)
        return fit_live(data, controls, validate=not source.holds_out(sample))

    def _edit(self, state: State) -> LiveTree:
        """Replays only the edits that follow the longest remembered start."""
        with self._editing:
            start, count = (state.sample, state.controls), len(state.edits)
            while count and (start, state.edits[:count]) not in self._edited:
                count -= 1
            live = self._edited[start, state.edits[:count]] if count else self._fitted(*start)
            for done, edit in enumerate(state.edits[count:], count + 1):
                live = self._edited[start, state.edits[:done]] = edited(live, edit, self.words)
            if count:
                self._edited.move_to_end((start, state.edits[:count]))
            while len(self._edited) > _KEPT_EDITS:
                self._edited.popitem(last=False)
            return live

    def warm_up(self) -> None:
        """Load the kernels now, so that no click waits for them."""
        start = next(iter(self.starts.values()))
        self.view(start)
        if isinstance(self.source, PointSource):
            self.view(replace(start, controls=replace(start.controls, forest=True)))
            self.view(replace(start, controls=replace(start.controls, prune="cv")))

    def live_tree(self, state: State) -> LiveTree:
        # A copy, so that the many remembered edits do not each keep an estimate for every row.
        return answering(replace(self._edit(state)), state, self.words)

    def view(self, state: State) -> dict[str, Any]:
        is_whole = self._edit(state).model.tree.n_leaves <= self.source.most_splits + 1
        opened = () if is_whole else tuple(sorted({*state.opened, state.chosen}))
        live, held_out, tree_map, answers, view = self._drawn(replace(state, chosen="", opened=opened))
        on_plane = isinstance(self.source, PointSource)
        return view | {"panel": panel_of(live, held_out, tree_map, answers, state.chosen, on_plane)}

    def _draw(self, state: State) -> _Drawing:
        source, words, live = self.source.for_sample(state.sample), self.words, self.live_tree(state)
        slider = slider_of(live.model, most_splits=source.most_splits, opened=state.opened)
        preset = None
        if isinstance(source, PointSource):
            preset = source.presets[state.sample.preset]
            tree_map = source.tree_map(live, slider, preset)
        else:
            # Neither an edit nor a resample moves the axes, or the map would jump about.
            axes = state.axes or source.best_axes(
                self._fitted(state.sample, replace(state.controls, resample=0))
            )
            tree_map = source.tree_map(live, slider, axes, words)
        layout = scenes.layout_of(slider, words, preset)
        held_out = source.held_out(state.sample, live.predictor) if source.holds_out(state.sample) else None
        view = {
            "tree": tree_scene(slider, layout),
            "map": scenes.map_scene(live, tree_map, layout.answers, state.width, preset),
            "axes": [axis.column.name for axis in tree_map.plane.axes],
            "tiles": tiles(live, held_out, words, preset is not None),
            "sources": self._sources(held_out is not None, preset is not None),
            "caption": self._caption(live, state),
            "edited": [
                follow(slider.shown.tree, one.path)[0] for one in live.standing if one.kind != "prune"
            ],
            "notice": live.notice,
            "pruning": self._pruning(live, state),
        }
        if isinstance(source, TableSource):
            view |= {
                "lead": self._lead(live.data.n_rows, held_out),
                "caution": self._caution(source, state, layout.tree),
            }
        else:
            view["wrong"], view["faded"] = (
                np.flatnonzero(one).tolist() for one in (live.wrong, live.left_out)
            )
            view["leaves"] = slider.shown.leaves(live.data.matrix, live.data.threads).tolist()
        held_out = held_out and Rows(with_schema(live.model, held_out.data.schema), held_out.data)
        return _Drawing(live, held_out, tree_map, layout.answers, view)

    def _sources(self, holds_out: bool, on_plane: bool) -> list[str]:
        """The heads of a node's columns of figures."""
        words = self.words
        other = words.say("Fresh points") if on_plane else words.say("Held out")
        return [words.say("Training"), *[other] * holds_out]

    def _lead(self, n_rows: int, held_out: Rows | None) -> str:
        assert isinstance(self.source, TableSource)
        words = self.words
        fields = {"target": words.name(self.source.data.target.name), "rows": words.rows(n_rows)}
        if held_out is None:
            return words.say("Predicting {target} from {rows}.", **fields)
        count = words.count(held_out.data.n_rows)
        return words.say("Predicting {target} from {rows}, with {count} held out.", count=count, **fields)

    def _caption(self, live: LiveTree, state: State) -> str:
        words, tree, number = self.words, live.model.tree, state.controls.resample
        parts = [words.leaves(tree.n_leaves), words.say("depth {depth}", depth=int(tree.depth[-1]))]
        if live.forest:
            parts.insert(0, words.say("tree {number} of {count}", number=number % N_TREES + 1, count=N_TREES))
        elif number:
            parts.insert(0, words.say("resample {number}", number=number))
        if live.standing:
            parts.append(words.say_count("{count} edit", "{count} edits", len(live.standing)))
        return " · ".join(parts)

    def _pruning(self, live: LiveTree, state: State) -> dict[str, Any]:
        """The stops of the slider, as numbers of leaves. Those of an edited tree are parts of that tree."""
        if live.forest or live.model.sizes is None:
            return {"leaves": [], "chosen": 0, "text": "–"}
        model: Model = live.model
        if state.edits:
            edits = state.edits[:-1] if state.edits[-1].kind == "prune" else state.edits
            model = self._edit(replace(state, edits=edits)).model
        n_leaves, whole = live.model.tree.n_leaves, model.tree.n_leaves
        stops = pruning_table(model).thinned(_MOST_SIZES, whole if state.edits else np.inf).n_leaves.tolist()
        leaves = sorted({*stops, n_leaves})
        return {
            "leaves": leaves,
            "chosen": leaves.index(n_leaves),
            "text": self.words.share_of(n_leaves, leaves[-1]),
        }

    def _caution(self, table: TableSource, state: State, tree: Description) -> str:
        words = self.words
        cautions = constraint_lines(tree, words) if tree.breaches else []
        if leaks := table.leaks(state.sample):
            cautions.append(
                words.say(
                    "Possible leak in {columns}. Untick any column that is known only after the outcome.",
                    columns=words.both([words.name(leak["column"]) for leak in leaks]),
                )
            )
        return " ".join(cautions)

    def download(self, state: State, kind: str) -> bytes:
        words, table = self.words, self.source.for_sample(state.sample)
        if not isinstance(table, TableSource):
            raise Refusal(words.say("Downloads need a table: run bocage explore FILE --target COL."))
        if state.controls.resample and not state.controls.forest:
            raise Refusal(words.say("This tree learnt from a resample. Go back to all the rows first."))
        if state.controls.forest and kind in ("svg", "png"):
            raise Refusal(words.say("A picture shows a single tree. Turn the forest off first."))
        return download(kind, self.live_tree(state).predictor, table, state, words.style.lang)
