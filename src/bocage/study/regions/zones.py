"""A tree over a plane.

A question about a column that the plane knows divides its cells. At any other question every cell goes both
ways, in the shares in which the training rows did.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.model.conditions import Rule, Step, walk_tree
from bocage.model.model import Model
from bocage.study.regions.plane import Plane

_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Zone:
    """The cells of a plane that reach the same leaves."""

    #: Its one leaf or, of several, the one with the largest `share`.
    node: int
    share: float
    rule: Rule
    rows: int
    #: The estimate, averaged over its leaves.
    value: tuple[float, ...]
    #: Its other leaves, but for those that very few of its rows reach.
    others: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Reach:
    """The cells from which a node can be reached, and the share of each that gets there."""

    step: Step
    cells: NDArray[np.intp]
    share: float


def reaches(model: Model, plane: Plane) -> Iterator[Reach]:
    """Every node, in pre-order."""
    tree = model.tree
    known = {position: plane.cells_of(model.schema.columns[position]) for position in model.used_columns}
    weight = (model.observed or tree).weight
    path: list[Reach] = []
    for step in walk_tree(tree, model.schema):
        del path[step.depth :]
        if step.condition is None:
            cells, share = np.arange(plane.n_cells), 1.0
        else:
            above = path[-1]
            cells, share = above.cells, above.share
            if (values := known[step.condition.position]) is None:
                share *= float(weight[step.node] / (weight[above.step.node] or 1))
            elif len(cells):
                cells = cells[step.condition.passes(values[cells])]
        path.append(Reach(step, cells, share))
        yield path[-1]


def zones_of(model: Model, plane: Plane, ends: list[Reach]) -> tuple[NDArray[np.intp], tuple[Zone, ...]]:
    """Each cell's zone number, and the zones."""
    tree = model.tree
    marks = np.random.default_rng(0).integers(2**64, size=len(ends), dtype=np.uint64)
    signature = np.zeros(plane.n_cells, np.uint64)
    for end, mark in zip(ends, marks, strict=True):
        signature[end.cells] ^= mark
    distinct, number = np.unique(signature, return_inverse=True)
    values, leading = np.zeros((len(distinct), tree.value.shape[1])), np.zeros(len(distinct), np.intp)
    reached: list[list[int]] = [[] for _ in distinct]
    for at in sorted(range(len(ends)), key=lambda at: ends[at].share):
        end = ends[at]
        within = np.flatnonzero(np.bincount(number[end.cells]))
        values[within] += end.share * tree.value[end.step.node]
        leading[within] = at
        for zone in within.tolist() if end.share >= _LEAST_SHARE else ():
            reached[zone].append(end.step.node)
    zones = (
        Zone(
            end.step.node,
            end.share,
            end.step.rule,
            model.figures_at(end.step.node).rows,
            tuple(value),
            tuple(nodes[:-1]),
        )
        for end, value, nodes in zip((ends[at] for at in leading), values.tolist(), reached, strict=True)
    )
    return number.reshape(plane.shape), tuple(zones)
