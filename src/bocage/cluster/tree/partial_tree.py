"""A tree while it grows: the nodes examined so far, and which to examine next.

Children are adjacent and come after their parent, but levels may interleave until `lay_out` sorts them.
"""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.table.shards import Draw
from bocage.engine.cart.grower import queue_key
from bocage.engine.cart.partitions.choose import Choices
from bocage.engine.cart.partitions.state import NODE_RECORD, TRY_MORE, SumsLayout
from bocage.engine.cart.state import MISSING_LEFT, NONE_MISSING, ORDERED, GrowthLimits
from bocage.engine.nodes import LEAF, Tree, best_first


class NodeRequest(NamedTuple):
    """Some nodes of one tree."""

    draw: Draw
    layout: SumsLayout
    rules: GrowthLimits
    records: NDArray
    #: The way to them, unless they are the root, and for each of its nodes the position in `records` or -1.
    tree: Tree | None = None
    places: NDArray[np.int32] | None = None


class PartialTree:
    """One tree of a LevelwiseGrower. `records` has one for each node."""

    def __init__(self, root: NodeRequest, max_leaves: int | None, centre_near: Callable) -> None:
        """`root` has one node, whose rows and value are known."""
        self.draw, self.layout, self.rules = root.draw, root.layout, root.rules
        self.max_leaves, self.centre_near = max_leaves, centre_near
        self.records, self.class_weights = np.empty(0, NODE_RECORD), np.empty((0, root.layout.n_sums))
        self.parent, self.left = np.empty(0, np.intp), np.empty(0, np.intp)
        self.levels = np.empty(0, np.int32)
        #: The nodes to examine next, and the splits that the tree keeps as things stand.
        self.waiting, self.kept = self._append(root.records, np.array([-1])), np.empty(0, np.intp)

    def _append(self, records: NDArray, parents: NDArray) -> NDArray[np.intp]:
        rules, first = self.rules, len(self.records)
        may_split = (records["depth"] < rules.max_depth) & (
            records["rows"] >= max(rules.min_split, 2 * rules.min_leaf)
        )
        records["n_tried"] = may_split * min(rules.max_columns, len(self.layout.n_bins))
        records["centre"], records["column"] = self.centre_near(records["value"]), LEAF
        self.records = np.concatenate([self.records, records])
        self.parent = np.concatenate([self.parent, parents])
        self.left = np.pad(self.left, (0, len(records)))
        self.class_weights = np.pad(self.class_weights, ((0, len(records)), (0, 0)))
        return np.arange(first, len(self.records))

    def learn(self, nodes: NDArray, choices: Choices) -> None:
        self.records[nodes], self.class_weights[nodes] = choices.records, choices.class_weights
        self.records["first_level"][nodes] += len(self.levels)
        self.levels = np.concatenate([self.levels, choices.levels])

    def advance(self) -> None:
        """Once all that were waiting are examined, settle which nodes come next."""
        undecided = np.flatnonzero(self.records["column"] == TRY_MORE)
        self.records["n_tried"][undecided] = len(self.layout.n_bins)
        self.kept = np.flatnonzero(self.records["column"] >= 0)
        if self.max_leaves is not None and len(self.kept) >= self.max_leaves:
            self.kept = self._best_first(self.max_leaves - 1)
        self.waiting = np.concatenate([undecided, self._split(self.kept[self.left[self.kept] == 0])])

    def _best_first(self, n_splits: int) -> NDArray[np.intp]:
        """The splits that best-first growth would make if nothing lay below the nodes examined.

        Splitting them all wastes some work but few passes, and once none is new they are the true ones.
        """
        shares = self.records["merit"] / self.records["impurity"][0]
        keys = [queue_key(share) if share else 0.0 for share in shares.tolist()]
        starts, lefts = self.records["start"].tolist(), self.left.tolist()
        splits = (self.records["column"] >= 0).tolist()
        ranked = best_first(
            lambda node: (lefts[node], lefts[node] + 1) if lefts[node] else (),
            lambda node: (keys[node], starts[node]) if splits[node] else None,
        )
        return np.array(list(islice(ranked, n_splits)))

    def _split(self, nodes: NDArray) -> NDArray[np.intp]:
        parents, children = self.records[nodes], np.zeros((len(nodes), 2), NODE_RECORD)
        direction = self.layout.direction[parents["column"]]
        middle = (parents["left_value"] / 2 + parents["right_value"] / 2).clip(
            parents["lower"], parents["upper"]
        )
        for side, child in enumerate(children.T):
            child["start"] = parents["start"] + side * parents["left_rows"]
            child["depth"] = parents["depth"] + 1
            child["rows"] = parents["rows"] - parents["left_rows"] if side else parents["left_rows"]
            child["value"] = parents["right_value" if side else "left_value"]
            rises = direction * (2 * side - 1)
            child["lower"] = np.where(rises > 0, middle, parents["lower"])
            child["upper"] = np.where(rises < 0, middle, parents["upper"])
        self.left[nodes] = len(self.records) + 2 * np.arange(len(nodes))
        return self._append(children.ravel(), np.repeat(nodes, 2))

    def request(self, nodes: NDArray) -> NodeRequest:
        tree, numbers = self.lay_out(self._ancestors(nodes))
        places = np.full(len(self.records), -1, np.int32)
        places[nodes] = np.arange(len(nodes))
        return NodeRequest(self.draw, self.layout, self.rules, self.records[nodes], tree, places[numbers])

    def _ancestors(self, nodes: NDArray) -> NDArray[np.intp]:
        found = np.zeros(len(self.records), bool)
        while len(nodes := self.parent[nodes[nodes > 0]]):
            nodes = np.unique(nodes[~found[nodes]])
            found[nodes] = True
        return np.flatnonzero(found)

    def lay_out(self, splits: NDArray) -> tuple[Tree, NDArray[np.intp]]:
        """The tree of some splits, with thresholds between bin numbers; and its nodes' numbers here."""
        asking = np.zeros(len(self.records), bool)
        asking[splits] = True
        levels = [np.zeros(1, np.intp)]
        while len(levels[-1]):
            levels.append((self.left[levels[-1][asking[levels[-1]]], None] + np.arange(2)).ravel())
        nodes = np.concatenate(levels)
        records, asks = self.records[nodes], asking[nodes]
        by_level = asks & (self.layout.split_kind[records["column"] * asks] != ORDERED)
        heavier_left = records["left_weight"] >= records["weight"] * (0.5 - 1e-12)
        saw_missing = records["missing"] != NONE_MISSING
        threshold = np.where(records["high_bin"] < 0, np.inf, records["low_bin"] + 0.5)
        tree = Tree.build(
            asks,
            column=records["column"],
            threshold=np.where(by_level, np.nan, threshold),
            missing_left=np.where(saw_missing, records["missing"] == MISSING_LEFT, heavier_left),
            saw_missing=saw_missing,
            unseen_left=by_level & heavier_left,
            value=records["value"].clip(records["lower"], records["upper"])[:, None],
            rows=records["rows"],
            weight=records["weight"],
            impurity=records["impurity"] / np.where(records["weight"] > 0, records["weight"], 1.0),
            merit=records["merit"] / (records["impurity"][0] or 1.0),
            **self._listing(records, by_level, heavier_left),
        )
        return tree, nodes

    def _listing(self, records: NDArray, by_level: NDArray, heavier_left: NDArray) -> dict[str, NDArray]:
        """The lighter child's levels, which routing needs, and the other's only if that reads shorter."""
        counts = records["n_levels"] * by_level
        owner = np.repeat(np.arange(len(records)), counts)
        entries = self.levels[
            (records["first_level"] - np.cumsum(counts) + counts)[owner] + np.arange(len(owner))
        ]
        goes_left = (entries & 1).astype(bool)
        lighter = goes_left != heavier_left[owner]
        lists_all = by_level & (counts <= 2 * np.bincount(owner[lighter], minlength=len(records)))
        listed = lighter | lists_all[owner]
        return {
            "lists_all": lists_all,
            "n_levels": np.bincount(owner[listed], minlength=len(records)),
            "levels": entries[listed] >> 1,
            "level_left": goes_left[listed],
        }
