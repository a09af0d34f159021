"""The figures written on a map's zones, for Matplotlib and for the browser alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.study.regions.zones import Zone
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.polygons import label_places
from bocage.views.drawing.shapes import Point, clipped, text_width

#: Beyond this many, zones are too small for labels.
_MOST_LABELLED = 80
_WIDEST_NAME = 8
#: More pointers than this would hide the map. Their labels try these places, in label widths and heights.
_MOST_POINTED = 4
_ASIDE = [(across * far, up * far) for far in (1, 2) for up in (1.5, -1.5) for across in (1.3, -1.3, 0)]


@dataclass(frozen=True)
class ZoneLabel:
    """A zone's figure, and the place of its middle."""

    zone: int
    text: str
    place: Point
    #: Where it points to, if its zone is too small to hold it.
    anchor: Point | None = None


class ZoneLabeller:
    """`edges` are those of the cells along x and y, rising, in the units of the font's `size`."""

    def __init__(self, answers: ColourScale, edges: tuple[NDArray, NDArray], size: float) -> None:
        self._answers, self._edges, self._size = answers, edges, size
        # A page's sizes share most of their zones.
        self._found: dict[tuple[bytes, float], list[Point]] = {}

    def labels(self, numbers: NDArray, zones: Sequence[Zone]) -> list[ZoneLabel]:
        """`numbers` has each cell's zone."""
        labels, cramped = [], []
        for number, zone in enumerate(zones if len(zones) <= _MOST_LABELLED else ()):
            text = self._text(zone)
            places = self._places(numbers == number, *self._extent(text))
            labels += [ZoneLabel(number, text, place) for place in places]
            if not places:
                cramped.append(number)
        # A zone too small for its label may be the one that matters: its label stands aside and points to it.
        if len(cramped) > _MOST_POINTED:
            leaves = (number for number in cramped if not zones[number].others)
            cramped = sorted(leaves, key=lambda number: -zones[number].rows)[:_MOST_POINTED]
        anchors = {number: at for number in cramped for at in self._places(numbers == number, 0.1, 0.1)[:1]}
        for number, anchor in anchors.items():
            text = self._text(zones[number])
            # Away from the other small zones, so that pointers do not cross.
            side = 1 if anchor[0] >= np.mean([x for x, _ in anchors.values()]) else -1
            if place := self._free_place(anchor, side, text, labels):
                labels.append(ZoneLabel(number, text, place, anchor))
        return labels

    def _text(self, zone: Zone) -> str:
        answers = self._answers
        if answers.by_class:
            return clipped(answers.answer_name(zone.value), _WIDEST_NAME, 1, 1, bold=True)[0]
        return ("≈\u202f" if zone.others else "") + answers.figure(zone.value)

    def _extent(self, text: str) -> Point:
        return text_width(text, self._size, bold=True), 1.2 * self._size

    def _places(self, inside: NDArray[np.bool_], width: float, height: float) -> list[Point]:
        key = np.packbits(inside).tobytes(), width
        if key not in self._found:
            self._found[key] = label_places(inside, *self._edges, width, height)
        return self._found[key]

    def _free_place(self, anchor: Point, side: int, text: str, taken: list[ZoneLabel]) -> Point | None:
        extent = np.array(self._extent(text))
        low, high = (np.array([edges[end] for edges in self._edges]) for end in (0, -1))
        for place in anchor + extent * (side, 1) * np.array(_ASIDE):
            is_inside = ((place - extent / 2 > low) & (place + extent / 2 < high)).all()
            gaps = (np.abs(place - one.place) - 0.6 * (extent + self._extent(one.text)) for one in taken)
            pointers = (np.array([one.anchor, one.place]) for one in taken if one.anchor)
            crosses = any(_cross(np.array([anchor, place]), pointer) for pointer in pointers)
            if is_inside and not crosses and all((gap > 0).any() for gap in gaps):
                return float(place[0]), float(place[1])
        return None


def _cross(one: NDArray, other: NDArray) -> bool:
    """Two segments do if each has its ends on both sides of the other."""

    def straddles(ends: NDArray, line: NDArray) -> bool:
        dx, dy = line[1] - line[0]
        return bool(np.prod((ends - line[0]) @ (dy, -dx)) < 0)

    return straddles(one, other) and straddles(other, one)
