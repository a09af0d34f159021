"""All that the page can ask for."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from bocage.apps.explorer.live_tree import Controls, Edit

MOST_POINTS, MOST_EDITS = 400, 100

_Coordinate = Annotated[float, Meta(ge=-1e6, le=1e6)]
#: x, y and a class's index, which is 0 where y is the target.
Point = tuple[_Coordinate, _Coordinate, Annotated[int, Meta(ge=0, le=1)]]


@dataclass(frozen=True)
class DataChoice:
    """What to learn from: a preset's points, or some columns of the table."""

    preset: str = ""
    points: Annotated[tuple[Point, ...], Meta(max_length=MOST_POINTS)] = ()
    features: tuple[str, ...] = ()


@dataclass(frozen=True)
class State:
    """All that decides what the page shows."""

    sample: DataChoice
    controls: Controls
    edits: Annotated[tuple[Edit, ...], Meta(max_length=MOST_EDITS)] = ()
    axes: Annotated[tuple[str, ...], Meta(max_length=2)] = ()
    #: The chosen node, and the map's width in pixels.
    node: Annotated[int, Meta(ge=0)] = 0
    width: Annotated[int, Meta(ge=240, le=900)] = 520
