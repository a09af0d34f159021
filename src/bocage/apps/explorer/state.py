"""All that the page can ask for.

A node is named by its *path*, which an edit elsewhere leaves alone: "" is the root, and each "L" or "R" is a
step down to the left or the right.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from bocage.errors import BocageError

MOST_POINTS, MOST_EDITS = 400, 2000

NodePath = Annotated[str, Meta(pattern="^[LR]*$", max_length=1000)]
_Index = Annotated[int, Meta(ge=0, lt=2**31)]
_Count = Annotated[int, Meta(ge=1, lt=2**31)]
_Coordinate = Annotated[float, Meta(ge=-1e6, le=1e6)]
#: x, y and a class's index, which is 0 where y is the target.
Point = tuple[_Coordinate, _Coordinate, Annotated[int, Meta(ge=0, le=1)]]


class Refusal(BocageError):
    """Why something cannot be done, in the page's language and its terms."""


@dataclass(frozen=True)
class DataChoice:
    """What to learn from: a preset's points, or some columns of the table."""

    preset: str = ""
    points: Annotated[tuple[Point, ...], Meta(max_length=MOST_POINTS)] = ()
    features: tuple[str, ...] = ()
    #: Sets some rows aside, where the command has not.
    holdout: bool = False


@dataclass(frozen=True)
class Controls:
    """How the tree is grown."""

    criterion: str
    max_depth: _Count | None = None
    min_leaf: _Count = 1
    #: "cv", a number of leaves, or None for no pruning.
    prune: Literal["cv"] | _Count | None = None
    forest: bool = False
    #: 0 learns from every row. In a forest, this is the member on show.
    resample: _Index = 0
    #: "opened" grows nothing, and takes the tree that the command opened.
    search: Literal["greedy", "refined", "opened"] = "greedy"
    pairs: bool = False


@dataclass(frozen=True)
class Edit:
    """One change by hand, with the fields that its kind needs.

    ask       the best question about `column`, which is a position in the model's schema
    cut       another `threshold`: an encoded value, or text as the user typed it
    levels    sends the levels `left` and `right`; with `alone`, they have their side to themselves
    missing   sends missing values to a `side`
    prune     keeps at most so many `leaves` of the whole tree
    collapse, split (one level), regrow
    """

    kind: Literal["ask", "cut", "levels", "missing", "prune", "collapse", "split", "regrow"]
    path: NodePath = ""
    column: _Index = 0
    threshold: float | str = 0.0
    left: tuple[_Index, ...] = ()
    right: tuple[_Index, ...] = ()
    alone: bool = False
    side: Literal["left", "right", "alone"] = "left"
    leaves: _Count = 1


@dataclass(frozen=True)
class State:
    """All that decides what the page shows."""

    sample: DataChoice
    controls: Controls
    edits: Annotated[tuple[Edit, ...], Meta(max_length=MOST_EDITS)] = ()
    #: The index of the class that is followed.
    label: _Index | None = None
    #: By actual class, then by answer. Without them, the model answers as it did.
    costs: tuple[tuple[float, ...], ...] | None = None
    axes: Annotated[tuple[str, ...], Meta(max_length=2)] = ()
    chosen: NodePath = ""
    #: The branches that the user has unfolded, and the map's width in pixels.
    opened: tuple[NodePath, ...] = ()
    width: Annotated[int, Meta(ge=240, le=900)] = 520


@dataclass(frozen=True)
class Work:
    """A state, with those that Undo and Redo lead to."""

    past: tuple[State, ...]
    state: State
    future: tuple[State, ...]
    #: The browser's clock at the last change, by which a tab knows that another has newer work.
    changed_at: float = 0.0
