"""The explorer's page, before any fit."""

from pathlib import Path
from typing import Any

import jinja2
import msgspec

from bocage.apps.explorer.session import Session
from bocage.apps.explorer.sources import PointSource, criteria_for
from bocage.apps.explorer.state import MOST_POINTS
from bocage.views.language.wording import Wording

_MOST_DEPTH = 16
_LEAF_SIZES = (1, 2, 3, 5, 8, 10, 15, 20, 30, 50, 100, 150, 200, 300, 500, 1000, 1500, 2000, 5000, 10_000)
_LARGEST_LEAF_ON_A_PLANE = 30


def render(session: Session) -> str:
    source, words = session.source, session.words
    setup: dict[str, Any] = {"starts": session.starts, "mostPoints": MOST_POINTS, "labels": _labels(words)}
    context: dict[str, Any]
    if isinstance(source, PointSource):
        largest = _LARGEST_LEAF_ON_A_PLANE
        context = {"presets": source.presets, "table": None}
        setup["presets"] = {
            name: {"x": one.x, "y": one.y, "coloured": len(one.features) == 2, "lesson": one.lesson}
            for name, one in source.presets.items()
        }
    else:
        data = source.data
        largest = max(data.n_rows // 4, 2)
        target, rows = words.name(data.target.name), words.rows(data.n_rows)
        lead = words.say("Predicting {target} from {rows}.", target=target, rows=rows)
        context = {"presets": {}, "table": {"name": source.name, "lead": lead, "columns": data.schema.names}}
        setup["stem"] = Path(source.name).stem
    names = {"gini": "Gini", "poisson": "Poisson"} | setup["labels"]
    setup["criteria"] = {
        start: [(names[one], one) for one in criteria_for(source.dataset(state.sample))]
        for start, state in session.starts.items()
    }
    setup["first"] = next(iter(session.starts))
    setup["leafSizes"] = [size for size in _LEAF_SIZES if size <= largest]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8")).render(
        context,
        lang=words.style.lang,
        say=setup["labels"],
        most_depth=_MOST_DEPTH,
        setup=msgspec.to_builtins(setup),
    )


def _labels(words: Wording) -> dict[str, str]:
    return {
        "explorer": words.say("Explorer"),
        "presets": words.say("Examples"),
        "depth": words.say("Depth"),
        "unlimited": words.say("no limit"),
        "min_leaf": words.say("Fewest rows per leaf"),
        "criterion": words.say("Criterion"),
        "entropy": words.say("entropy"),
        "squared_error": words.say("squared error"),
        "absolute_error": words.say("absolute error"),
        "prune": words.say("Leaves kept"),
        "by_cv": words.say("Prune by cross-validation"),
        "resample": words.say("Resample"),
        "next_tree": words.say("Next tree"),
        "all_rows": words.say("All rows"),
        "forest": words.say("Forest"),
        "undo": words.say("Undo"),
        "redo": words.say("Redo"),
        "tools": words.say("What a click does"),
        "blue": words.say("Blue"),
        "red": words.say("Red"),
        "add": words.say("Add"),
        "erase": words.say("Erase"),
        "inspect": words.say("Inspect"),
        "how": words.say("Click to add, drag to move, right-click to erase."),
        "point_keys": words.say("Arrows move it, Delete erases it, Enter copies it, and N goes to the next."),
        "last_point": words.say("A tree needs at least one point."),
        "full": words.say("The plane is full. Erase a point first."),
        "across": words.say("Across"),
        "up": words.say("Up"),
        "no_axis": words.say("the target"),
        "columns": words.say("Learn from"),
        "model": words.say("Download the model"),
        "report": words.say("Download the report"),
        "zoom_in": words.say("Zoom in"),
        "zoom_out": words.say("Zoom out"),
        "node": words.say("Chosen node"),
        "pick": words.say("Click any node of the tree to change it."),
        "collapse": words.say("Collapse"),
        "split": words.say("Split once"),
        "regrow": words.say("Regrow"),
        "rivals": words.say("Questions that it could ask"),
        "threshold": words.say("Threshold"),
        "edits_dropped": words.say("The tree was grown afresh, without your edits. Undo brings them back."),
        "offline": words.say("The explorer has stopped. Run bocage explore again."),
    }
