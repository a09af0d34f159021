"""A tree over a plane.

A question about a column that the plane knows divides its cells. At any other question every cell goes both
ways, in the shares in which the training rows did.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bocage.model.conditions import Rule, Step, walk_tree
from bocage.model.model import Model
from bocage.study.regions.mapped import MappedModel
from bocage.study.regions.plane import Plane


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
    #: Its other leaves.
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


#: Each cell's zone number, and the zones.
Zoning = tuple[NDArray[np.intp], tuple[Zone, ...]]


class ZoneFinder:
    """Finds a tree's zones, at its full size or cut short.

    A zone of several leaves that is just one node's region has that node's value. Any other mixes its leaves
    as its own rows do, if `by_rows` and it has enough: if nearly all of June's calls were made one way,
    June's figure should be that way's.
    """

    def __init__(self, mapped: MappedModel, plane: Plane, by_rows: bool = True) -> None:
        assert mapped.model is not None
        model = self._model = mapped.model
        self._plane = plane
        #: By node.
        self.reaches = sorted(reaches(model, plane), key=lambda reach: reach.step.node)
        self._fewest_rows = mapped.fewest_rows
        self._cells: NDArray[np.intp] = np.empty(0, np.intp)
        self._leaves: NDArray[np.int32] = np.empty(0, np.int32)
        self._weights = np.empty(0)
        if by_rows and (data := mapped.data):
            rows, places = plane.locate(mapped, nearest=True)
            self._cells, self._weights = plane.cells_at(places), data.weights[rows]
            self._leaves = model.leaves(data.matrix, data.threads)[rows]

    def zones(self, is_end: NDArray[np.bool_]) -> Zoning:
        tree = self._model.tree
        numbers, zones = _zones_of(
            self._model, self._plane, [self.reaches[at] for at in np.flatnonzero(is_end)]
        )
        if not any(zone.others for zone in zones):
            return numbers, zones
        # Per node, the end that it lies under, and the last node on the way that all of a cell's rows reach.
        end_of, whole = np.arange(tree.n_nodes), np.arange(tree.n_nodes)
        for node in np.flatnonzero(tree.left).tolist():
            for child in tree.children(node):
                end_of[child] = end_of[node] if is_end[end_of[node]] else child
                whole[child] = child if self.reaches[child].share == 1 else whole[node]
        zone_of_row, ends = numbers.ravel()[self._cells], end_of[self._leaves]
        n_cells, n_rows = np.bincount(numbers.ravel()), np.bincount(zone_of_row, minlength=len(zones))
        rows_of = np.split(np.argsort(zone_of_row), n_rows.cumsum())

        def valued(number: int, zone: Zone) -> Zone:
            if len(self.reaches[whole[zone.node]].cells) == n_cells[number]:
                return replace(zone, value=tuple(tree.value[whole[zone.node]].tolist()))
            # A row beyond the limits may also be beyond a threshold that the plane does not show.
            rows = rows_of[number][np.isin(ends[rows_of[number]], [zone.node, *zone.others])]
            if len(rows) < self._fewest_rows or not self._weights[rows].any():
                return zone
            mean = np.average(tree.value[ends[rows]], axis=0, weights=self._weights[rows])
            return replace(zone, value=tuple(mean.tolist()))

        return numbers, tuple(valued(at, zone) if zone.others else zone for at, zone in enumerate(zones))


def _zones_of(model: Model, plane: Plane, ends: list[Reach]) -> Zoning:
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
        for zone in within.tolist():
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
