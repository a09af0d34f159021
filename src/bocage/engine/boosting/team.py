"""The work that a team shares, and how it is handed over.

A split takes microseconds, far less than waking a thread, so the members wait inside a kernel, each
watching a ticket of its own. The leader opens the tickets, does its part, and then does any part that
nobody has taken. It never waits for a member that is absent, so a busy machine only makes the team smaller.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.boosting.bundles import BinnedTable
from bocage.engine.boosting.choose import GainTerms, best_of_levels, best_of_order, packed_part, with_own_drop
from bocage.engine.boosting.gather import (
    GROUP_SIZE,
    add_lanes,
    add_rows,
    clear_lanes,
    fill_cells,
    write_column,
)
from bocage.engine.boosting.gradients import find_gradients
from bocage.engine.boosting.intrinsics import exchange, observe, padded, publish
from bocage.engine.boosting.leaves import add_leaves, leaf_quantile, weigh_leaves
from bocage.engine.boosting.shards import bounds_of, deal_rows, send_down
from bocage.engine.boosting.state import NONE, SCRATCH, BoostingLimits, Shards, Space, TargetArrays
from bocage.engine.runtime.draws import mix
from bocage.engine.runtime.intrinsics import Pointer, as_int, shift
from bocage.engine.runtime.jit import inner

GRADIENTS, DEAL, ROWS, COLUMNS, QUANTILES, SCORES = range(6)
_FREE, _OPEN, _TAKEN = range(3)
#: Tickets are this many integers apart, so that no two share a cache line.
TICKET_PITCH = 16
#: A member looks at its ticket this many times, about half a millisecond, before it gives its core up.
_PATIENCE = 20_000
#: Rows gathered at a time, so that their cells stay in the cache from one group to the next.
_CHUNK = 4096


class TeamArrays(NamedTuple):
    """All that the members of a team read and write."""

    table: BinnedTable
    outcome: TargetArrays
    limits: BoostingLimits
    shards: Shards
    space: Space


@inner
def share_phase(team: TeamArrays, nodes: NDArray, job: Any, phase: int, n_parts: int) -> None:
    """Have parts 0 to `n_parts` - 1 of a phase done."""
    job["phase"] = phase
    for member in range(1, n_parts):
        publish(shift(team.space.tickets, member * TICKET_PITCH), as_int(_OPEN))
    for member in range(n_parts):
        ticket = shift(team.space.tickets, member * TICKET_PITCH)
        if member == 0 or exchange(ticket, as_int(_OPEN), as_int(_FREE)):
            _do_part(team, nodes, job, member)
    for member in range(1, n_parts):
        while observe(shift(team.space.tickets, member * TICKET_PITCH)) != _FREE:
            pass


@inner
def serve(team: TeamArrays, nodes: NDArray, job: Any, member: int) -> None:
    """Do a member's parts, until none comes for a while."""
    ticket, waited = shift(team.space.tickets, member * TICKET_PITCH), 0
    while waited < _PATIENCE:
        waited += 1
        if observe(ticket) == _OPEN and exchange(ticket, as_int(_OPEN), as_int(_TAKEN)):
            _do_part(team, nodes, job, member)
            publish(ticket, as_int(_FREE))
            waited = 0


@inner
def _do_part(team: TeamArrays, nodes: NDArray, job: Any, member: int) -> None:
    table, outcome, limits, shards, space = team
    phase = job["phase"]
    if phase == GRADIENTS:
        for block in range(job["first_block"] + member, job["stop_block"], shards.n_shards):
            find_gradients(outcome, table.n_rows, block, shift(space.doubles, member * SCRATCH))
    elif phase == DEAL:
        deal_rows(shards, member, outcome, limits, table.n_rows, job["round"])
    elif phase == ROWS:
        if job["parent"] != NONE:
            parent = nodes[job["parent"]]
            bins = shift(table.bins, parent["column"] * table.n_rows)
            send_down(shards, member, bins, job["parent"], parent["left"])
        if job["gathered"] != NONE:
            _gather_shard(team, job, member)
    elif phase == COLUMNS:
        for group in range(member, table.n_groups, space.n_members):
            _judge_group(team, nodes, job, member, group, _sum_group(team, job, member, group))
    elif phase == QUANTILES:
        for leaf in range(member, job["n_nodes"], shards.n_shards):
            if not nodes[leaf]["left"]:
                nodes[leaf]["value"] = leaf_quantile(shards, outcome, limits, leaf, nodes[leaf]["start"])
    else:
        if outcome.weighted:
            weigh_leaves(shards, member, outcome, limits, nodes, job["n_nodes"])
        scores = shift(outcome.scores, job["score"] * table.n_rows)
        add_leaves(shards, member, nodes, job["n_nodes"], scores, table.n_rows)


@inner
def _lanes(space: Space, member: int, group: int) -> Pointer:
    return shift(space.lanes, (member * space.n_kept_groups + group) * GROUP_SIZE)


@inner
def _gather_shard(team: TeamArrays, job: Any, shard: int) -> None:
    """Make the cells of a shard's rows. By rows, also add them to lanes of the shard's own."""
    table, outcome, limits, shards, space = team
    bounds, cells = bounds_of(shards, shard, job["gathered"]), shift(shards.cells, 2 * shards.start[shard])
    gradients = shift(outcome.gradients, 2 * job["score"] * table.n_rows)
    scales = job["gradient_scale"], job["hessian_scale"]
    n_groups, chunk = (table.n_groups, _CHUNK) if job["by_rows"] else (0, table.n_rows)
    for group in range(n_groups):
        clear_lanes(table, group, _lanes(space, shard, group))
    for first in range(bounds[0], bounds[1], chunk):
        rows, count = shift(shards.rows, first), min(chunk, bounds[1] - first)
        fill_cells(gradients, rows, count, scales, limits.count_bits, cells)
        for group in range(n_groups):
            add_rows(table, group, rows, count, cells, _lanes(space, shard, group))


@inner
def _sum_group(team: TeamArrays, job: Any, member: int, group: int) -> Pointer:
    """A group's lanes, over the rows of every shard."""
    table, _, _, shards, space = team
    if job["by_rows"]:
        own = member % shards.n_shards
        for shard in range(shards.n_shards):
            if shard != own:
                add_lanes(table, group, _lanes(space, shard, group), _lanes(space, own, group))
        return _lanes(space, own, group)
    lanes = _lanes(space, member, as_int(0))
    clear_lanes(table, group, lanes)
    for shard in range(shards.n_shards):
        bounds, cells = (
            bounds_of(shards, shard, job["gathered"]),
            shift(shards.cells, 2 * shards.start[shard]),
        )
        add_rows(table, group, shift(shards.rows, bounds[0]), bounds[1] - bounds[0], cells, lanes)
    return lanes


@inner
def terms_of(limits: BoostingLimits, job: Any, node: Any, cell: tuple[int, int]) -> GainTerms:
    scale = job["hessian_scale"]
    min_hessian = as_int(min(np.ceil(limits.min_hessian * scale), 2.0**62))
    l2, dispersion = min(max(limits.l2 * scale, 1e-6), 1e100), job["dispersion"]
    terms = limits.count_bits, limits.min_rows, max(min_hessian, 1), l2, dispersion, limits.constrained
    return with_own_drop(GainTerms(cell[0], cell[1], *terms, node["low"], node["high"], 0.0))


@inner
def may_split(limits: BoostingLimits, node: Any) -> bool:
    return node["rows"] >= 2 * limits.min_rows and node["depth"] < limits.max_depth


@inner
def stream_of(limits: BoostingLimits, job: Any, node: Any) -> np.uint64:
    """A node's draws follow from what it holds, not from its number, which a cluster learns only later."""
    tree = mix(mix(np.uint64(limits.seed), np.uint64(2 * job["round"] + 1)), np.uint64(job["score"]))
    return mix(mix(tree, np.uint64(node["depth"])), np.uint64(node["rows"]))


@inner
def sums_of(team: TeamArrays, node: Any, column: int) -> Pointer:
    """A column's part of a node's histogram."""
    first_cell = team.table.first_cell
    return shift(team.space.histograms, node["slot"] * first_cell[team.table.n_columns] + first_cell[column])


@inner
def total_of(team: TeamArrays, node: Any, column: int) -> tuple[int, int]:
    """A node's cell, which ends every column of its histogram."""
    sums, n_bins = sums_of(team, node, column), team.table.n_bins[column]
    return sums[n_bins], packed_part(sums, n_bins)[n_bins]


@inner
def _judge_group(team: TeamArrays, nodes: NDArray, job: Any, member: int, group: int, lanes: Pointer) -> None:
    """Write the group's columns in the histograms of the job's nodes, and find each column's best choice."""
    table, scratch = team.table, shift(team.space.integers, member * SCRATCH)
    first, stop = table.group_start[group], table.group_start[group + 1]
    for position in range(first, stop):
        column = table.grouped[position]
        gathered = sums_of(team, nodes[job["gathered"]], column)
        write_column(table, group, column, lanes, scratch, gathered)
        if job["derived"] != NONE:
            derived = sums_of(team, nodes[job["derived"]], column)
            for cell in range(2 * padded(table.n_bins[column] + 1)):
                derived[cell] -= gathered[cell]
    for side in range(1 if job["derived"] == NONE else 2):
        node = nodes[job["derived"] if side else job["gathered"]]
        judge_columns(team, node, job, member, side, first, stop)


@inner
def judge_columns(
    team: TeamArrays, node: Any, job: Any, member: int, side: int, first: int, stop: int
) -> None:
    """Find the best choice of each column in a range of `table.grouped`."""
    table, _, limits, _, space = team
    scratch, keys = shift(space.integers, member * SCRATCH), shift(space.keys, member * SCRATCH)
    terms = terms_of(limits, job, node, total_of(team, node, table.grouped[first]))
    stream = stream_of(limits, job, node) if limits.random_cuts else np.uint64(0)
    for position in range(first, stop):
        column, choice = table.grouped[position], 0
        if may_split(limits, node) and space.drawn[side * table.n_columns + column]:
            sums, n_bins = sums_of(team, node, column), table.n_bins[column]
            if table.by_level[column]:
                choice = best_of_levels(terms, sums, n_bins, limits.single_levels, scratch, keys)
            else:
                draw = as_int(mix(stream, np.uint64(table.n_columns + column))) if limits.random_cuts else 0
                choice = best_of_order(terms, sums, n_bins, limits.direction[column], draw)
        space.choices[side * table.n_columns + position] = choice
