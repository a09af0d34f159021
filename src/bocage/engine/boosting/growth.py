"""Growing one tree, best first, inside one kernel call. This is the leader's work."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.engine.boosting.choose import CHOICE_BITS, rows_in, settle_levels, settle_order, step_of
from bocage.engine.boosting.columns import draw_columns
from bocage.engine.boosting.gradients import choose_units
from bocage.engine.boosting.leaves import bound_children, restore_monotony, weight_scale
from bocage.engine.boosting.shards import bounds_of
from bocage.engine.boosting.state import BLOCK, NONE, QUANTILE, BoostingLimits, Space
from bocage.engine.boosting.team import (
    COLUMNS,
    DEAL,
    GRADIENTS,
    QUANTILES,
    ROWS,
    SCORES,
    TeamArrays,
    may_split,
    serve,
    share_phase,
    sums_of,
    terms_of,
    total_of,
)
from bocage.engine.runtime.intrinsics import Pointer, as_int, pointers, shift
from bocage.engine.runtime.jit import inner, kernel

SERVE, DIFFERENTIATE, GROW, GROW_ROUNDS = range(4)
#: A node with fewer rows than this, per shard, is gathered by columns: adding up lanes would cost more.
_LEAST_BY_ROWS = 400


@kernel
def act(arrays: TeamArrays, nodes: NDArray, jobs: NDArray, action: int, first: int, second: int) -> float:
    """The one way in, so that the actions are compiled once. GROW returns what turns gains into losses.

    GROW_ROUNDS is for a team of one. It grows `second` rounds, each tree with a job and nodes of its own.
    """
    team, job = pointers(arrays), jobs[0]
    if action == SERVE:
        serve(team, nodes, job, first)
    elif action == DIFFERENTIATE:
        _differentiate(team, nodes, job, first, second)
    elif action == GROW:
        _grow_tree(team, nodes, job, first, second)
        return job["hessian_scale"] / job["gradient_scale"] ** 2
    else:
        n_scores, n_blocks = team.outcome.n_scores, (team.table.n_rows + BLOCK - 1) // BLOCK
        for tree in range(second * n_scores):
            own_nodes, score = nodes[tree * team.shards.max_nodes :], tree % n_scores
            if not score:
                _differentiate(team, own_nodes, jobs[tree], as_int(0), n_blocks)
            _grow_tree(team, own_nodes, jobs[tree], first + tree // n_scores, score)
    return 0.0


@inner
def _differentiate(team: TeamArrays, nodes: NDArray, job: Any, first_block: int, stop_block: int) -> None:
    job["first_block"], job["stop_block"] = first_block, stop_block
    share_phase(team, nodes, job, as_int(GRADIENTS), team.shards.n_shards)


@inner
def _grow_tree(team: TeamArrays, nodes: NDArray, job: Any, round_number: int, score: int) -> None:
    job["round"], job["score"] = round_number, score
    _start_tree(team, nodes, job)
    _grow(team, nodes, job)
    _finish_tree(team, nodes, job)


@inner
def _start_tree(team: TeamArrays, nodes: NDArray, job: Any) -> None:
    table, outcome, limits, shards, space = team
    size = curvature = square = 0.0
    for block in range((table.n_rows + BLOCK - 1) // BLOCK):
        sums = shift(outcome.block_sums, 3 * (block * outcome.n_scores + job["score"]))
        size, curvature, square = size + sums[0], curvature + sums[1], square + sums[2]
    set_units(limits, job, size, curvature, square)
    share_phase(team, nodes, job, as_int(DEAL), shards.n_shards)
    root = nodes[0]
    root["rows"], root["depth"], root["left"], root["low"], root["high"] = 0, 0, 0, -np.inf, np.inf
    for shard in range(shards.n_shards):
        bounds = bounds_of(shards, shard, as_int(0))
        root["rows"] += bounds[1] - bounds[0]
    for slot in range(space.n_slots):
        space.owner[slot] = NONE
    root["slot"] = NONE


@inner
def set_units(limits: BoostingLimits, job: Any, size: float, curvature: float, square: float) -> None:
    """Begin a tree, given the sums of |gradient|, hessian and squared gradient."""
    gradient_scale, hessian_scale = choose_units(size, curvature, limits.count_bits)
    job["gradient_scale"], job["hessian_scale"], job["n_nodes"] = gradient_scale, hessian_scale, 1
    job["dispersion"] = square * gradient_scale**2 / max(curvature * hessian_scale, 1.0)


@inner
def _grow(team: TeamArrays, nodes: NDArray, job: Any) -> None:
    limits, space = team.limits, team.space
    root, none = nodes[0], as_int(NONE)
    _examine(team, nodes, job, none, as_int(0), none)
    root["gradient"], root["packed"] = total_of(team, root, as_int(0))
    n_queued = _offer(space, nodes, as_int(0), as_int(0))
    while n_queued and job["n_nodes"] < 2 * limits.max_leaves - 1:
        parent, left = _take_best(space.queue, nodes, n_queued), job["n_nodes"]
        n_queued -= 1
        if nodes[parent]["slot"] == NONE:
            _examine(team, nodes, job, none, parent, none)
        split_node(team, nodes, job, parent)
        smaller = left + (nodes[left + 1]["rows"] < nodes[left]["rows"])
        larger = 2 * left + 1 - smaller
        slot = nodes[larger]["slot"] = nodes[parent]["slot"]
        if job["n_nodes"] == 2 * limits.max_leaves - 1 or not may_split(limits, nodes[larger]):
            space.owner[slot] = NONE
            _examine(team, nodes, job, parent, none, none)
            continue
        space.owner[slot] = larger
        _examine(team, nodes, job, parent, smaller, larger)
        n_queued = _offer(space, nodes, left + 1, _offer(space, nodes, left, n_queued))


@inner
def _examine(team: TeamArrays, nodes: NDArray, job: Any, parent: int, gathered: int, derived: int) -> None:
    """Send the parent's rows down, and find the best split of the other two. Any of them may be NONE."""
    table, _, _, shards, space = team
    job["parent"], job["gathered"], job["derived"] = parent, gathered, derived
    job["by_rows"] = (
        gathered != NONE
        and space.n_kept_groups == table.n_groups
        and nodes[gathered]["rows"] >= _LEAST_BY_ROWS * shards.n_shards
    )
    share_phase(team, nodes, job, as_int(ROWS), shards.n_shards)
    if gathered == NONE:
        return
    _give_slot(space, nodes, gathered, derived)
    n_sides = 1 if derived == NONE else 2
    for side in range(n_sides):
        draw_columns(team, nodes, derived if side else gathered, job, side)
    share_phase(team, nodes, job, as_int(COLUMNS), min(space.n_members, table.n_groups))
    for side in range(n_sides):
        pick_column(team, nodes[derived if side else gathered], side)


@inner
def pick_column(team: TeamArrays, node: Any, side: int) -> None:
    table, best, best_column = team.table, 0, 0
    for position in range(table.n_columns):
        choice, column = team.space.choices[side * table.n_columns + position], table.grouped[position]
        lead = (choice >> CHOICE_BITS) - (best >> CHOICE_BITS)
        if lead > 0 or (lead == 0 and column < best_column):
            best, best_column = choice, column
    node["choice"], node["column"] = best, best_column


@inner
def _give_slot(space: Space, nodes: NDArray, node: int, spared: int) -> None:
    """With no slot free, the least promising leaf loses its histogram, and is gathered again if need be."""
    found = NONE
    for slot in range(space.n_slots):
        owner = space.owner[slot]
        if owner == NONE:
            found = slot
            break
        if owner != spared and (found == NONE or _is_before(nodes, space.owner[found], owner)):
            found = slot
    if space.owner[found] != NONE:
        nodes[space.owner[found]]["slot"] = NONE
    space.owner[found], nodes[node]["slot"] = node, found


@inner
def _is_before(nodes: NDArray, one: int, other: int) -> bool:
    lead = (nodes[one]["choice"] >> CHOICE_BITS) - (nodes[other]["choice"] >> CHOICE_BITS)
    return lead > 0 or (lead == 0 and one < other)


@inner
def _offer(space: Space, nodes: NDArray, node: int, n_queued: int) -> int:
    """Put a leaf in the queue, a heap, if it has a split. Return the queue's length."""
    if not nodes[node]["choice"]:
        space.owner[nodes[node]["slot"]] = NONE
        return n_queued
    position = n_queued
    while position and _is_before(nodes, node, space.queue[(position - 1) >> 1]):
        space.queue[position] = space.queue[(position - 1) >> 1]
        position = (position - 1) >> 1
    space.queue[position] = node
    return n_queued + 1


@inner
def _take_best(queue: Pointer, nodes: NDArray, n_queued: int) -> int:
    best, last, position = queue[0], queue[n_queued - 1], 0
    while 2 * position + 2 < n_queued:
        left = 2 * position + 1
        child = left + (left + 2 < n_queued and _is_before(nodes, queue[left + 1], queue[left]))
        if _is_before(nodes, last, queue[child]):
            break
        queue[position], position = queue[child], child
    queue[position] = last
    return best


@inner
def split_node(team: TeamArrays, nodes: NDArray, job: Any, parent: int) -> None:
    table, _, limits, shards, space = team
    node = nodes[parent]
    column, terms = node["column"], terms_of(limits, job, node, (node["gradient"], node["packed"]))
    sums, n_bins = sums_of(team, node, column), table.n_bins[column]
    if table.by_level[column]:
        cell = settle_levels(terms, sums, n_bins, node, shards.goes_right, space.integers, space.keys)
    else:
        cell = settle_order(terms, sums, n_bins, node, shards.goes_right)
    node["left"], middle = job["n_nodes"], 0.0
    job["n_nodes"] += 2
    for side in range(2):
        child = nodes[node["left"] + side]
        child["gradient"], child["packed"], child["parent"] = cell[0], cell[1], parent
        child["rows"], child["depth"], child["left"] = rows_in(terms, cell[1]), node["depth"] + 1, 0
        middle += step_of(terms, cell[0], cell[1]) / 2
        cell = node["gradient"] - cell[0], node["packed"] - cell[1]
    bound_children(nodes, parent, limits.direction[column], middle)


@inner
def set_steps(limits: BoostingLimits, nodes: NDArray, job: Any) -> None:
    start, unit = 0, job["hessian_scale"] / job["gradient_scale"]
    for index in range(job["n_nodes"]):
        node = nodes[index]
        terms = terms_of(limits, job, node, (node["gradient"], node["packed"]))
        step = step_of(terms, node["gradient"], node["packed"]) * unit
        node["value"], node["start"] = min(max(step, -limits.max_step), limits.max_step), start
        start += 0 if node["left"] else node["rows"]


@inner
def _finish_tree(team: TeamArrays, nodes: NDArray, job: Any) -> None:
    _, outcome, limits, shards, _ = team
    n_nodes = job["n_nodes"]
    set_steps(limits, nodes, job)
    if outcome.loss == QUANTILE:
        share_phase(team, nodes, job, as_int(QUANTILES), shards.n_shards)
        if limits.constrained:
            restore_monotony(nodes, n_nodes, limits)
    for index in range(n_nodes):
        nodes[index]["value"] *= limits.learning_rate
    share_phase(team, nodes, job, as_int(SCORES), shards.n_shards)
    for index in range(n_nodes):
        total = 0
        for shard in range(shards.n_shards):
            total += shards.weights[shard * shards.max_nodes + index]
        nodes[index]["weight"] = total / weight_scale(limits) if outcome.weighted else nodes[index]["rows"]
