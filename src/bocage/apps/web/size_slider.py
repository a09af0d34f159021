"""The part of a tree that a page can show, and the sizes that its slider steps through."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Kind
from bocage.engine.nodes import LEAF, Tree, best_first
from bocage.model.conditions import Condition, branches
from bocage.model.folding import leaves_below
from bocage.model.model import Model
from bocage.model.sizes import Sizes
from bocage.study.describe.pruning import pruning_table

#: Beyond the model itself, a page tells nothing of fewer rows than this.
FEWEST_ROWS = 10
MOST_SPLITS = 63
_MOST_SMALLER, _MOST_LARGER = 11, 6
_LEAST_LARGEST = 24


@dataclass(frozen=True, eq=False)
class SliderStep:
    """One size."""

    #: Per node of the shown tree, its leaves at this size. 0 for a node that this size does not have.
    leaves: NDArray[np.int64]
    #: Skills; NaN where there is none.
    train_score: float = np.nan
    cv_score: float = np.nan
    cv_error: float = np.nan


@dataclass(frozen=True, eq=False)
class SizeSlider:
    """A tree at each of the sizes that a page offers."""

    #: A model whose tree has every node that can be shown. All node numbers here are its own.
    shown: Model
    #: Its splits, the most useful first.
    order: tuple[int, ...]
    #: From the smallest up. The model's own is number `chosen`.
    steps: tuple[SliderStep, ...]
    chosen: int
    #: Per node, its number in the model's own tree, or -1.
    own: NDArray[np.intp]

    def ends(self, step: SliderStep) -> NDArray[np.bool_]:
        """The nodes at which a size stops, or can be shown no further."""
        return (step.leaves == 1) | ((step.leaves > 0) & (self.shown.tree.column == LEAF))


class RareLevels:
    """Which levels so few rows have that naming them would point at those rows."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._rare: dict[int, set[int]] = {}

    def of(self, position: int) -> set[int]:
        if position not in self._rare:
            cells, column = self._data.matrix.columns[position], self._data.schema.columns[position]
            counts = np.bincount(cells[cells >= 0].astype(np.intp), minlength=len(column.levels))
            self._rare[position] = set(np.flatnonzero(counts < FEWEST_ROWS).tolist())
        return self._rare[position]

    def named_by(self, condition: Condition) -> bool:
        named = (condition.levels or frozenset()) | (condition.seen or frozenset())
        return condition.column.kind == Kind.CATEGORY and not self.of(condition.position).isdisjoint(named)


def node_paths(tree: Tree) -> list[str]:
    """Per node, the way to it from the root, as in "LRL". Unlike its number, an edit elsewhere keeps it."""
    paths = [""] * tree.n_nodes
    for node in np.flatnonzero(tree.column != LEAF).tolist():
        for child, side in zip(tree.children(node), "LR", strict=True):
            paths[child] = paths[node] + side
    return paths


def nodes_along(tree: Tree, path: str) -> list[int]:
    """From the root to the node that `path` names, or as far as the tree goes."""
    nodes = [0]
    for side in path:
        if tree.column[nodes[-1]] == LEAF:
            break
        nodes.append(int(tree.left[nodes[-1]]) + (side == "R"))
    return nodes


def slider_of(
    model: Model, data: Dataset | None = None, most_splits: int = MOST_SPLITS, opened: Iterable[str] = ()
) -> SizeSlider:
    """Given the rows, on the model's schema, it has the pruning sequence's sizes; else only the model's.

    Besides the most useful splits, it holds those of the model along each of the `opened` paths.
    """
    sizes = model.sizes if data is not None else None
    path = sizes or Sizes(model.tree, model.task)
    # Splits that gain nothing are in no size but the very largest.
    since = np.where(path.largest.column == LEAF, 0, np.maximum(path.path.since, 1))
    numbers = _size_numbers(path) if sizes else [0]
    order = _most_useful(model, path, since, numbers[-1], RareLevels(data) if data else None, most_splits)
    wanted = (node for way in opened for node in nodes_along(path.largest, way) if since[node] > path.chosen)
    order = list(dict.fromkeys([*order, *wanted]))
    is_open = np.zeros(path.largest.n_nodes, bool)
    is_open[order] = True
    shown, kept = path.largest.collapsed(is_open)
    table = pruning_table(model) if sizes else None
    steps, own = [], np.empty(0, np.intp)
    for size in numbers:
        tree, nodes = path.largest.collapsed(since > size)
        places = np.searchsorted(nodes, kept).clip(max=len(nodes) - 1)
        places = np.where(nodes[places] == kept, places, -1)
        scores = (
            [one[-1 - size] for one in (table.train_score, table.cv_score, table.cv_error)] if table else []
        )
        steps.append(SliderStep(_leaf_counts(shown, tree, places), *map(float, scores)))
        own = places if size == path.chosen else own
    shown_order = tuple(np.searchsorted(kept, order).tolist())
    shown_model = replace(model, trees=(shown,), sizes=None)
    return SizeSlider(shown_model, shown_order, tuple(steps), numbers.index(path.chosen), own)


def _size_numbers(sizes: Sizes) -> list[int]:
    """Size numbers, from the root alone: spread in the logarithm of their leaves, about the chosen one."""
    counts = sizes.n_leaves
    own = int(counts[sizes.chosen])
    top = max(own, min(max(4 * own, _LEAST_LARGEST), MOST_SPLITS + 1))
    smaller = np.arange(1, own) if own <= _MOST_SMALLER else np.geomspace(1, own, _MOST_SMALLER + 1)
    wanted = np.round([*smaller, *np.geomspace(own, top, _MOST_LARGER + 1)])
    return sorted({sizes.chosen, *(sizes.find(int(count)) for count in wanted)}, reverse=True)


def _most_useful(
    model: Model, sizes: Sizes, since: NDArray, largest: int, rare: RareLevels | None, count: int
) -> list[int]:
    tree = sizes.largest

    def priority(node: int) -> tuple[int, float] | None:
        if since[node] <= largest:
            return None
        if since[node] <= sizes.chosen:
            telling = rare is not None and any(map(rare.named_by, branches(tree, model.schema, node)))
            if telling or tree.rows[list(tree.children(node))].min() < FEWEST_ROWS:
                return None
        return -int(since[node]), -float(tree.merit[node])

    return list(islice(best_first(tree.children, priority), count))


def _leaf_counts(shown: Tree, tree: Tree, places: NDArray) -> NDArray[np.int64]:
    counts = np.zeros(shown.n_nodes, np.int64)
    for node in np.flatnonzero(places >= 0)[::-1].tolist():
        left = int(shown.left[node])
        if tree.column[places[node]] == LEAF:
            counts[node] = 1
        else:
            counts[node] = counts[left] + counts[left + 1] if left else leaves_below(tree, int(places[node]))
    return counts
