"""The columns that a node may ask about: those that may join its path, or a random draw of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.engine.boosting.state import BoostingLimits
from bocage.engine.boosting.team import TeamArrays, stream_of
from bocage.engine.runtime.draws import below, mix
from bocage.engine.runtime.intrinsics import Pointer, shift
from bocage.engine.runtime.jit import inner


@inner
def draw_columns(team: TeamArrays, nodes: NDArray, node: int, job: Any, side: int) -> None:
    n_columns, limits = team.table.n_columns, team.limits
    drawn, n_left, wanted = shift(team.space.drawn, side * n_columns), n_columns, limits.max_columns
    restricted = limits.n_set_words > 0 or limits.max_interacting < n_columns
    if restricted:
        n_left = _mark_allowed(limits, nodes, node, n_columns, drawn)
    stream = stream_of(limits, job, nodes[node])
    for column in range(n_columns if wanted < n_left else 0):
        if not restricted or drawn[column]:
            is_drawn = below(n_left, mix(stream, np.uint64(column))) < wanted
            drawn[column], wanted, n_left = is_drawn, wanted - is_drawn, n_left - 1


@inner
def _mark_allowed(limits: BoostingLimits, nodes: NDArray, node: int, n_columns: int, allowed: Pointer) -> int:
    """Return how many there are."""
    for column in range(n_columns):
        allowed[column] = 0
    n_asked, above = 0, node
    while above:
        above = nodes[above]["parent"]
        n_asked += allowed[nodes[above]["column"]] == 0
        allowed[nodes[above]["column"]] = 1
    if n_asked >= limits.max_interacting:
        return n_asked
    n_allowed = 0
    for column in range(n_columns):
        allowed[column] = limits.n_set_words == 0 or _shares_a_set(limits, nodes, node, column)
        n_allowed += allowed[column] != 0
    return n_allowed


@inner
def _shares_a_set(limits: BoostingLimits, nodes: NDArray, node: int, column: int) -> bool:
    """Whether one set holds the column, and all those that are asked above the node."""
    for word in range(limits.n_set_words):
        shared, above = limits.column_sets[column * limits.n_set_words + word], node
        while above and shared:
            above = nodes[above]["parent"]
            shared &= limits.column_sets[nodes[above]["column"] * limits.n_set_words + word]
        if shared:
            return True
    return False
