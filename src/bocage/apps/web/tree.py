"""The scene that `tree.js` shows."""

from typing import Any

import numpy as np

from bocage.apps.web.size_slider import SizeSlider
from bocage.study.base.result import Style
from bocage.study.describe.description import describe_tree
from bocage.views.drawing.colour_scale import answers_for
from bocage.views.drawing.layout import FORK, Layout, Placed
from bocage.views.drawing.legend import colour_key
from bocage.views.drawing.svg import markup

_SLOT = 76
_KEY_WIDTH = 340


def tree_layout(slider: SizeSlider, style: Style) -> Layout:
    """Every node that can be shown, in the colours that suit the model's own size."""
    description = describe_tree(slider.shown, None, style)
    is_end = slider.ends(slider.steps[slider.chosen])
    ends = [node for node in description.nodes if is_end[node.node]]
    return Layout(description, _SLOT, answers_for(description, ends))


def tree_scene(slider: SizeSlider, layout: Layout) -> dict[str, Any]:
    counts = np.unique([step.leaves for step in slider.steps]).tolist()
    notes = {count: layout.fold_note(count) for count in counts if count > 1}
    key = colour_key(layout.answers, _KEY_WIDTH)
    return {
        "title": layout.answers.title,
        "slot": layout.slot,
        "fork": FORK,
        "nodes": [_node(node, layout) for node in sorted(layout.nodes, key=lambda node: node.shown.node)],
        "order": slider.order,
        "sizes": [step.leaves.tolist() for step in slider.steps],
        "chosen": slider.chosen,
        "notes": {count: markup(note.marks) for count, note in notes.items()},
        "noteHeight": max((note.height for note in notes.values()), default=0),
        "key": {"markup": markup(key.marks), "width": _KEY_WIDTH, "height": key.height},
    }


def _node(node: Placed, layout: Layout) -> dict[str, Any]:
    lengths = {name: round(getattr(node, name), 1) for name in ("top", "y", "floor", "offset", "thickness")}
    return lengths | {
        "parent": None if node.parent is None else layout.nodes[node.parent].shown.node,
        "children": [layout.nodes[child].shown.node for child in node.children],
        "colour": node.colour,
        "summary": layout.summary(node.shown),
        "label": markup(node.label.marks),
        "endLabel": markup(node.end_label.marks),
        "question": markup(node.question.marks),
        "questionHeight": node.question.height,
        "card": markup(node.card.marks),
        "cardHeight": node.card.height,
    }
