"""The explorer's page, before any fit."""

from pathlib import Path
from typing import Any

import jinja2
import msgspec
import numpy as np

from bocage.apps.explorer.downloads import DOWNLOADS
from bocage.apps.explorer.labels import labels
from bocage.apps.explorer.session import Session
from bocage.apps.explorer.sources import PointSource, TableSource, criteria_for
from bocage.apps.explorer.state import MOST_POINTS
from bocage.model.record import FEWEST_ROWS
from bocage.task.selection import task_for
from bocage.views.language.wording import Wording

_MOST_DEPTH = 16
_LEAF_SIZES = (1, 2, 3, 5, 8, 10, 15, 20, 30, 50, 100, 150, 200, 300, 500, 1000, 1500, 2000, 5000, 10_000)
_LARGEST_LEAF_ON_A_PLANE = 30
#: With more classes, the table of costs would be too large to fill in, or to draw.
_MOST_COSTED_CLASSES = 40


def render(session: Session) -> str:
    source, words = session.source, session.words
    setup: dict[str, Any] = {
        "starts": session.starts,
        "examples": list(session.starts),
        "labels": labels(words),
    }
    context: dict[str, Any]
    if isinstance(source, PointSource):
        largest = _LARGEST_LEAF_ON_A_PLANE
        context = {"presets": source.presets, "table": None}
        setup["mostPoints"] = MOST_POINTS
        setup["presets"] = {
            name: {"coloured": len(one.features) == 2}
            | {field: getattr(one, field) for field in ("x", "y", "lesson", "slanted")}
            for name, one in source.presets.items()
        }
    else:
        largest = max(source.data.n_rows // 4, FEWEST_ROWS)
        context = {"table": _table(source, words), "downloads": DOWNLOADS}
        setup |= {
            "stem": Path(source.name).stem,
            "costs": _first_costs(source),
            "marks": words.marks,
        }
    names = {"gini": "Gini", "poisson": "Poisson"} | setup["labels"]
    setup["criteria"] = {
        start: [(names[one], one) for one in criteria_for(source.dataset(state.sample, words))]
        for start, state in session.starts.items()
    }
    setup["leafSizes"] = [size for size in _LEAF_SIZES if size <= largest]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("page.html").render(
        context,
        lang=words.style.lang,
        say=setup["labels"],
        most_depth=_MOST_DEPTH,
        setup=msgspec.to_builtins(setup),
    )


def _table(source: TableSource, words: Wording) -> dict[str, Any]:
    task = task_for(source.data.target)
    outputs = task.shown_outputs if task.n_outputs > 1 else []
    return {
        "name": source.name,
        "columns": source.data.schema.inputs.names,
        "classes": [(output, words.label(task.label(output))) for output in outputs],
        "has_costs": len(outputs) <= _MOST_COSTED_CLASSES,
        "searches": ["opened"] * (source.opened is not None) + ["refined", "greedy"],
        "can_hold_out": source.hold_out is not None,
    }


def _first_costs(source: TableSource) -> list[list[float]]:
    """An opened model's costs, less those of its right answers, or else 1 for each error."""
    count = min(source.data.target.n_outputs, _MOST_COSTED_CLASSES)
    decision = source.opened.model.task.decision if source.opened else None
    costs = np.array(decision.costs) if decision and decision.costs else 1 - np.eye(count)
    return (costs - costs.diagonal()[:, None]).tolist()
