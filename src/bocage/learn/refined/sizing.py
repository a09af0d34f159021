"""How many of its leaves a refined tree keeps.

What one leaf adds to a held-out score is mostly noise. What it adds to the tree's own merit is steady, but in
the teacher's terms. So the folds say what merit is worth in skill, from all the sizes at once.
"""

import numpy as np
from numpy.typing import NDArray

from bocage.engine.nodes import Tree
from bocage.learn.choice import CandidateScores
from bocage.model.folding import SCREENFUL, screenful
from bocage.model.sizes import Sizes

#: The skill that a leaf must add: on a small table, on a very large one, and the rows of one halfway between.
_HIGHEST_PRICE, _LOWEST_PRICE, _HALFWAY_ROWS = 0.0033, 0.0008, 4_000
#: In a weak tree, it need only add this share of the tree's skill; and less where many classes need leaves.
_LEAF_SHARE = 0.03
#: The folds alone decide where so few leaves do best, or do as well and hold this share of the merit.
_FEW_LEAVES, _NEARLY_ALL = 5, 0.9
#: A tree must beat the root alone by this many standard errors.
_LEAST_ERRORS = 1.6
#: A size that is the root in every fold still differs from it by this share of its loss, with no error.
_ROUNDING = 1e-12


def leaf_price(skill: float, n_rows: int, n_outputs: int = 1) -> float:
    """What a leaf must add to a tree of this skill. More rows tell smaller differences apart."""
    price = _LOWEST_PRICE + (_HIGHEST_PRICE - _LOWEST_PRICE) / (1 + n_rows / _HALFWAY_ROWS)
    return min(price, _LEAF_SHARE * skill * (SCREENFUL / screenful(n_outputs)))


def merit_by_size(sizes: Sizes) -> NDArray:
    tree = sizes.largest
    falling = np.bincount(sizes.path.since[tree.splits], tree.merit[tree.splits], len(sizes) + 1)
    return np.cumsum(falling[:0:-1])[::-1]


def matched_by_leaves(sizes: Sizes, tree: Tree) -> NDArray[np.int64]:
    """Per node of another tree, the first of the `sizes` that has too few leaves for its question."""
    own = Sizes(tree, sizes.task)
    needed = np.where(own.path.since > 0, own.n_leaves[own.path.since - 1], np.inf)
    return np.searchsorted(-sizes.n_leaves, -needed, "right")


def worthwhile_size(sizes: Sizes, scores: CandidateScores) -> int:
    """The size past which leaves add too little skill."""
    merit, n_leaves = merit_by_size(sizes), sizes.n_leaves
    size = size_by_merit(merit, n_leaves, int(sizes.largest.rows[0]), scores)
    # A teacher blurs a few sharp steps into a slope, which gives merit to leaves that the folds reject.
    best, plain = scores.choose("best"), scores.choose("paired")
    peaks_early = best > 0 and n_leaves[best] <= _FEW_LEAVES
    says_nearly_all = n_leaves[plain] <= _FEW_LEAVES and merit[plain] >= _NEARLY_ALL * merit[size]
    return max(size, plain) if peaks_early or says_nearly_all else size


def size_by_merit(merit: NDArray, n_leaves: NDArray, n_rows: int, scores: CandidateScores) -> int:
    """The same for any candidates, from the merit of each and the leaves that it must pay for."""
    root = len(merit) - 1
    excess, error, _ = scores.measure(root)
    if not (-excess > _LEAST_ERRORS * error + _ROUNDING * scores.loss[root]).any():
        return root
    skill = merit * (-excess @ merit) / (scores.loss[root] * merit @ merit)
    if not skill[0] > 0:
        return scores.choose("paired")  # Only a small tree holds, so merit is no guide.
    return int(np.argmax(skill - leaf_price(skill[0], n_rows, scores.task.n_outputs) * n_leaves))
