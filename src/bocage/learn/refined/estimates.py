"""What a refined tree's nodes answer, and which of its questions are worth keeping."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.engine.nodes import LEAF, Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.learn.refined.guide import Guide
from bocage.learn.tree.grower import TreeGrower
from bocage.model.totals import subtree_totals

#: Where a tree explains nothing, the teacher's mean over a node counts as much as this many of its rows.
_TEACHER_ROWS = 400
#: Two leaves whose estimates are closer than this, in mean deviations of the target, tell one story.
_LEAST_DIFFERENCE = 0.02
#: A tree that explains everything still leaves about this share, by rounding.
_ROUNDING = 1e-12


class GuidedNodes:
    """A guide's rows in each node of a tree: their weight, and their mean label in the engine's units."""

    def __init__(self, tree: Tree, guide: Guide, grower: TreeGrower) -> None:
        matrix = guide.whole_matrix(grower.data.matrix.n_columns)
        leaves = find_leaves(pack_routes(tree), matrix, guide.data.threads)
        amounts = (guide.weight, *(guide.labels.T * guide.weight))
        at_leaves = np.column_stack([np.bincount(leaves, amount, tree.n_nodes) for amount in amounts])
        totals = subtree_totals(tree.left, at_leaves)
        self.tree, self.weight = tree, totals[:, 0]
        self.means = totals[:, 1:] / np.maximum(totals[:, :1], 1e-300)

    def gains(self, by_entropy: bool) -> NDArray:
        """Per node, what its question gains on these rows."""
        own, above = self.means[1:], self.means[self.tree.parent[1:]]
        if by_entropy:
            distance = own * np.log(np.maximum(own, 1e-300) / np.maximum(above, 1e-300)) - own + above
        else:
            distance = np.square(own - above)
        return np.bincount(self.tree.parent[1:], self.weight[1:] * distance.sum(axis=1), self.tree.n_nodes)


def unexplained_share(tree: Tree) -> float:
    """Of the root's impurity."""
    return float(np.clip(1 - tree.merit.sum(), 0, 1))


def smoothed(tree: Tree, nodes: GuidedNodes, exponent: int) -> Tree:
    """Each value is drawn toward the teacher's: more so where rows are few, and not at all without noise."""
    if (noise := unexplained_share(tree)) < _ROUNDING:
        return tree
    prior_rows = _TEACHER_ROWS * noise
    pull = np.where(nodes.weight > 0, prior_rows / (prior_rows + tree.rows), 0.0)
    pull[0] = 0.0  # A tree without questions answers the plain average.
    return replace(tree, value=tree.value + pull[:, None] * (np.ldexp(nodes.means, exponent) - tree.value))


def constrained(tree: Tree, direction: NDArray) -> Tree:
    """Monotonic at every size: the midpoint of a constrained question's two values bounds all below it."""
    value, bounds = tree.value[:, -1].copy(), np.tile([-np.inf, np.inf], (tree.n_nodes, 1))
    for node in tree.splits.tolist():
        children, sign = tree.left[node] + np.arange(2), direction[tree.column[node]]
        bounds[children] = bounds[node]
        if sign:
            lower, upper = children[::sign]
            bounds[lower, 1] = bounds[upper, 0] = np.clip(value[children] / 2 @ [1, 1], *bounds[node])
        value[children] = np.clip(value[children], *bounds[children].T)
    return replace(tree, value=np.column_stack([1 - value, value])[:, -tree.value.shape[1] :])


def tells_two_stories(tree: Tree, observed: NDArray, spread: float) -> NDArray[np.bool_]:
    """Per node, whether its children's estimates differ, and in the way that their rows do."""

    def differences(values: NDArray) -> NDArray:
        found = values[tree.left[tree.splits] + 1]
        found -= values[tree.left[tree.splits]]
        return np.divide(found, spread, out=found)

    estimated, tells = differences(tree.value), np.zeros(tree.n_nodes, bool)
    seen = estimated if observed is tree.value else differences(observed)
    greatest = np.maximum(estimated.max(axis=1), -estimated.min(axis=1))
    tells[tree.splits] = (greatest >= _LEAST_DIFFERENCE) & (np.einsum("ij,ij->i", estimated, seen) > 0)
    return tells


def best_subtree(tree: Tree, budget: int, allowed: NDArray[np.bool_], may_end: NDArray[np.bool_]) -> Tree:
    """Of greatest merit within the budget. Its questions are `allowed`, and its last ones `may_end` it."""
    # Per node and number of questions from it down: the greatest merit, and how many of them go left.
    merits: dict[int, NDArray] = {}
    to_left: dict[int, NDArray] = {}
    for node in reversed(range(tree.n_nodes)):
        merits[node] = np.zeros(1)
        if tree.column[node] == LEAF or not allowed[node]:
            continue
        totals, to_left[node] = _best_sums(merits.pop(tree.left[node]), merits.pop(tree.left[node] + 1))
        totals += tree.merit[node]
        totals[0] = totals[0] if may_end[node] else -np.inf
        merits[node] = np.append(0.0, totals)[:budget]

    counts = np.zeros(tree.n_nodes, np.intp)
    counts[0] = np.flatnonzero(merits[0] == merits[0].max())[-1]
    for node in tree.splits.tolist():
        if below := counts[node]:
            counts[tree.left[node]] = to_left[node][below - 1]
            counts[tree.left[node] + 1] = below - 1 - to_left[node][below - 1]
    return tree.collapsed(counts > 0)[0]


def _best_sums(left: NDArray, right: NDArray) -> tuple[NDArray, NDArray]:
    """For each k, the greatest left[i] + right[k - i], and the least such i. The loop is on the shorter."""
    best = np.full(len(left) + len(right) - 1, -np.inf)
    to_left = np.zeros(len(best), np.int32)
    if len(left) <= len(right):
        tries = ((slice(i, i + len(right)), left[i] + right, i) for i in range(len(left)))
    else:
        counts: Any = np.arange(len(left))
        tries = ((slice(j, j + len(left)), left + right[j], counts) for j in reversed(range(len(right))))
    for span, sums, taken in tries:
        np.copyto(to_left[span], taken, where=sums > best[span])
        np.maximum(best[span], sums, out=best[span])
    return best, to_left
