"""The project's colours, for every picture and page. Blue against orange survives colour blindness."""

import colorsys
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from bocage.model.record import Source

INK = "#1f2933"
MUTED = "#5f6b78"
#: Branches, reference lines and whatever is there for context.
FAINT = "#b4bcc6"
GRID = "#e6e9ed"
PAPER = "#ffffff"
#: The one thing to look at: the chosen size, the best threshold, this model.
ACCENT = "#c8501e"
MAIN = "#2b6cab"

SOURCES: dict[Source, str] = {
    "training": "#8b96a3",
    "cross-validated": MAIN,
    "held-out": ACCENT,
    "supplied": "#12866f",
}

#: From far below the average, through it, to far above, in even steps.
DIVERGING = ("#24609e", "#5b98c9", "#a9cbe3", "#f3f1ec", "#f8c995", "#e88c43", "#b8480f")
#: What its two ends darken towards, for a value beyond them.
_DARKEST = ("#060f26", "#2e0905")

#: The first two match the ends of the diverging scale, as two classes are drawn on it.
_CLASSES = (
    *("#2b6cab", "#dd7126", "#12967a", "#c56fa6", "#e3b824"),
    *("#62b5e5", "#6d4c9f", "#8c5a3c", "#9bb53c", "#5f6b78"),
)


def class_colour(index: int) -> str:
    """The colour of a class, or of any other member of an unordered series."""
    if index < len(_CLASSES):
        return _CLASSES[index]
    # Steps of the golden ratio keep neighbouring hues far apart.
    return _code(colorsys.hls_to_rgb(index * 0.618034 % 1, (0.38, 0.5, 0.62)[index % 3], 0.55))


def blend(start: str, end: str, share: float) -> str:
    return _code(a + (b - a) * share for a, b in zip(_channels(start), _channels(end), strict=True))


def ink_on(fill: str) -> str:
    """Whichever of dark and white text reads better on this colour."""
    red, green, blue = (channel**2.2 for channel in _channels(fill))
    return INK if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.22 else PAPER


@dataclass(frozen=True)
class Diverging:
    """Blue at `low`, neutral at `centre`, orange at `high`, and ever darker beyond."""

    low: float
    centre: float
    high: float

    @classmethod
    def about(cls, centre: float, values: Iterable[float]) -> Self:
        """Each side stretches to its own extreme, unless that would make much of a small difference."""
        finite = [centre, *(value for value in values if math.isfinite(value))]
        below, above = centre - min(finite), max(finite) - centre
        least = max(below, above) / 4 or abs(centre) or 1.0
        return cls(min(*finite, centre - least), centre, max(*finite, centre + least))

    def position(self, value: float) -> float:
        """From 0 to 1 along the scale."""
        reach = self.high - self.centre if value > self.centre else self.centre - self.low
        if math.isnan(value) or not reach:
            return 0.5
        return min(max(0.5 + (value - self.centre) / reach / 2, 0.0), 1.0)

    def colour(self, value: float) -> str:
        for side, end in ((0, self.low), (-1, self.high)):
            if (excess := (value - self.centre) / (end - self.centre or math.inf)) > 1:
                return blend(DIVERGING[side], _DARKEST[side], 1 - 1 / excess)
        steps = self.position(value) * (len(DIVERGING) - 1)
        stop = min(int(steps), len(DIVERGING) - 2)
        return blend(DIVERGING[stop], DIVERGING[stop + 1], steps - stop)


def _channels(colour: str) -> list[float]:
    return [byte / 255 for byte in bytes.fromhex(colour[1:])]


def _code(channels: Iterable[float]) -> str:
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
