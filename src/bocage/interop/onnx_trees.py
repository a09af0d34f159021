"""Trees as the attributes of ONNX's TreeEnsemble operator, which lists splits and leaves apart.

Each feature is one double. A category is its level's index plus `FIRST_LEVEL`, and two codes below stand
for an unseen level and a missing value: to a question on levels, "missing" is then one more member.

Runtimes agree only on some numberings:

- ONNX's reference evaluator reads the sets of levels depth first, true branch first, and onnxruntime reads
  them in the order of the splits. So the splits are listed depth first.
- onnxruntime 1.21 to 1.23 takes a root for a leaf if its children have one number, though one be a leaf and
  the other a split. So a tree's leaves are numbered from the bottom up: the root's own then lies beyond the
  number of the split that follows the root. A tree that asks nothing gets two equal leaves.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Kind, Schema
from bocage.engine.nodes import LEAF, Tree
from bocage.model.conditions import Condition, branches

UNSEEN_CODE, MISSING_CODE, FIRST_LEVEL = 1.0, 2.0, 3.0
#: A set cannot be empty, and the reference evaluator ends one at a zero.
_NO_CODE = -1.0
_AT_MOST, _MEMBER = 0, 6


class _OnnxSplit(NamedTuple):
    """One split, whose nodes have the tree's own numbers."""

    node: int
    if_true: int
    if_false: int
    position: int
    threshold: float = 0.0
    missing_is_true: bool = False
    members: Sequence[float] = ()


def _members(left: Condition) -> tuple[list[float], bool]:
    """The codes that go one way, and whether that way is right."""
    negated = left.levels is None or left.negated
    codes = [FIRST_LEVEL + level for level in sorted(left.levels or ())]
    if left.missing != negated:
        codes.insert(0, MISSING_CODE)
    return codes or [_NO_CODE], negated


def _split(tree: Tree, schema: Schema, node: int) -> _OnnxSplit:
    left, child = branches(tree, schema, node)[0], int(tree.left[node])
    if left.column.kind != Kind.CATEGORY:
        threshold = math.inf if left.high is None else left.high
        return _OnnxSplit(node, child, child + 1, left.position, threshold, left.missing)
    codes, go_right = _members(left)
    if_true, if_false = (child + 1, child) if go_right else (child, child + 1)
    return _OnnxSplit(node, if_true, if_false, left.position, members=codes)


def _depth_first(tree: Tree, schema: Schema) -> Iterator[_OnnxSplit]:
    waiting = [0]
    while waiting:
        node = waiting.pop()
        if tree.column[node] != LEAF:
            split = _split(tree, schema, node)
            waiting += [split.if_false, split.if_true]
            yield split


def tree_attributes(
    trees: Sequence[Tree],
    schema: Schema,
    features: Mapping[int, int],
    weights: Sequence[NDArray],
    targets: Sequence[int],
) -> dict[str, Any]:
    """Tree `i` adds `weights[i][leaf]` to output `targets[i]`. `features` gives each column's input."""
    splits: list[_OnnxSplit] = []
    # Whether each child is a leaf, and its number among the leaves or the splits.
    true_ends: list[tuple[int, int]] = []
    false_ends: list[tuple[int, int]] = []
    leaf_targets: list[int] = []
    roots, leaf_weights = [], []
    for tree, weight, target in zip(trees, weights, targets, strict=True):
        if tree.n_nodes == 1:
            own, leaves = [_OnnxSplit(0, 1, 2, next(iter(features)))], [2, 1]
            leaf_weights.append(weight[[0, 0]])
        else:
            own, leaves = list(_depth_first(tree, schema)), np.flatnonzero(tree.column == LEAF)[::-1].tolist()
            leaf_weights.append(weight[leaves])
        ends = {split.node: (0, number) for number, split in enumerate(own, len(splits))}
        ends |= {leaf: (1, number) for number, leaf in enumerate(leaves, len(leaf_targets))}
        roots.append(len(splits))
        splits += own
        true_ends += [ends[split.if_true] for split in own]
        false_ends += [ends[split.if_false] for split in own]
        leaf_targets += [target] * len(leaves)
    members = [code for split in splits if split.members for code in (*split.members, math.nan)]
    return {
        "tree_roots": roots,
        "nodes_featureids": [features[split.position] for split in splits],
        "nodes_modes": np.array([_MEMBER if split.members else _AT_MOST for split in splits], np.uint8),
        "nodes_splits": np.array([split.threshold for split in splits]),
        "nodes_missing_value_tracks_true": [int(split.missing_is_true) for split in splits],
        "nodes_trueleafs": [is_leaf for is_leaf, _ in true_ends],
        "nodes_truenodeids": [number for _, number in true_ends],
        "nodes_falseleafs": [is_leaf for is_leaf, _ in false_ends],
        "nodes_falsenodeids": [number for _, number in false_ends],
        "leaf_targetids": leaf_targets,
        "leaf_weights": np.concatenate(leaf_weights).astype(np.float64),
    } | ({"membership_values": np.array(members)} if members else {})
