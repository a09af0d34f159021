"""`interaction_cst`, with scikit-learn's meaning: which columns may share a path of a tree."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.names import find_column
from bocage.learn.settings import check, is_count, is_one_of

_MOST_COLUMNS = {"no_interactions": 1, "pairwise": 2}
_WORD_BITS = 64


class InteractionLimits(NamedTuple):
    """The fields of `BoostingLimits` that have these names."""

    max_interacting: int
    column_sets: NDArray[np.int64]
    n_set_words: int


def interaction_limits(constraint: Any, names: list[str]) -> InteractionLimits:
    """The columns that no set lists make one more set."""
    if constraint is None or is_one_of(constraint, _MOST_COLUMNS):
        return InteractionLimits(_MOST_COLUMNS.get(constraint, len(names)), np.zeros(1, np.int64), 0)

    def is_set(columns: Any) -> bool:
        return isinstance(columns, list) and all(
            isinstance(column, str) or (is_count(column, 0) and column < len(names)) for column in columns
        )

    expected = f"'pairwise', 'no_interactions', or lists of names or of positions below {len(names)}"
    valid = isinstance(constraint, list) and all(map(is_set, constraint))
    check("interaction_cst", constraint, valid, expected)
    n_words = len(constraint) // _WORD_BITS + 1
    is_member = np.zeros((len(names), n_words * _WORD_BITS), bool)
    for index, columns in enumerate(constraint):
        for column in columns:
            position = names.index(find_column(column, names)) if isinstance(column, str) else column
            is_member[position, index] = True
    is_member[:, len(constraint)] = ~is_member.any(axis=1)
    return InteractionLimits(len(names), np.packbits(is_member, axis=1).view(np.int64).ravel(), n_words)
