"""The scene that `tree.js` shows."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from bocage.apps.web.size_slider import SizeSlider, node_paths
from bocage.study.base.result import Style
from bocage.study.describe.description import describe_tree
from bocage.views.drawing import left_to_right, top_down
from bocage.views.drawing.colour_scale import answers_for
from bocage.views.drawing.layout import PAGE_WIDTH, Layout
from bocage.views.drawing.left_to_right import LeftToRight, RowParts
from bocage.views.drawing.legend import colour_key
from bocage.views.drawing.shapes import Part
from bocage.views.drawing.svg import markup
from bocage.views.drawing.top_down import Strip, TopDown

#: What fits a page, less the edges that `tree.js` leaves.
_PAPER = PAGE_WIDTH - 24
#: Labels are wrapped for each of these widths: a laptop, a page, half a laptop and a phone.
_ROOMS = (900, _PAPER, 460, 320)
_KEY_WIDTH = 340


def tree_layout(slider: SizeSlider, style: Style, segments: Mapping[int, int] | None = None) -> Layout:
    """Every node that can be shown, in the colours that suit the model's own size."""
    description = describe_tree(slider.shown, None, style)
    is_end = slider.ends(slider.steps[slider.chosen])
    ends = [node for node in description.nodes if is_end[node.node]]
    return Layout(description, answers_for(description, ends), segments)


def tree_scene(slider: SizeSlider, layout: Layout) -> dict[str, Any]:
    counts = np.unique([step.leaves for step in slider.steps]).tolist()
    key, paths, parts = colour_key(layout.answers, _KEY_WIDTH), node_paths(slider.shown.tree), _PartTable()
    by_number = np.argsort([node.shown.node for node in layout.nodes]).tolist()
    down = TopDown(layout.nodes, layout.leaves, _PAPER, int(slider.steps[slider.chosen].leaves[0]))
    across = [LeftToRight(layout.nodes, layout.leaves, room) for room in _ROOMS]
    return {
        "title": layout.answers.title,
        "nodes": [_node(layout, at) | {"path": path} for at, path in zip(by_number, paths, strict=True)],
        "order": slider.order,
        "sizes": [step.leaves.tolist() for step in slider.steps],
        "chosen": slider.chosen,
        "paper": _PAPER,
        "down": {
            "slot": down.slot,
            "fork": top_down.FORK,
            "mostHeight": top_down.MOST_HEIGHT,
            "nodes": [parts.of(down.parts[at]) for at in by_number],
        },
        "across": [
            {
                "room": room,
                "starts": one.starts,
                "figuresWidth": one.figures_width,
                "head": markup(one.head),
                "nodes": [parts.of(one.parts[at]) for at in by_number],
            }
            for room, one in zip(_ROOMS, across, strict=True)
        ],
        "spacing": left_to_right.SPACING._asdict(),
        "notes": {count: parts.number(layout.leaves.fold_note(count)) for count in counts if count > 1},
        "parts": parts.listed(),
        "key": {"markup": markup(key.marks), "width": max(_KEY_WIDTH, key.width), "height": key.height},
    }


def _node(layout: Layout, at: int) -> dict[str, Any]:
    node = layout.nodes[at]
    return {
        "parent": None if node.parent is None else layout.nodes[node.parent].shown.node,
        "children": [layout.nodes[child].shown.node for child in node.children],
        "offset": round(node.offset, 1),
        "thickness": round(node.thickness, 1),
        "colour": node.colour,
        "summary": layout.summary(node.shown),
    }


class _PartTable:
    """Numbers the parts, most of which are the same at every width, so that a page holds each once."""

    def __init__(self) -> None:
        self._numbers: dict[Part, int] = {}

    def number(self, part: Part) -> int:
        return self._numbers.setdefault(part, len(self._numbers))

    def of(self, node: Strip | RowParts) -> dict[str, Any]:
        return {field.name: self._plain(getattr(node, field.name)) for field in fields(node)}

    def _plain(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self.number, value))
        return self.number(value) if isinstance(value, Part) else value

    def listed(self) -> list[dict[str, Any]]:
        return [
            {"markup": markup(part.marks), "width": round(part.width, 2), "height": part.height}
            for part in self._numbers
        ]
