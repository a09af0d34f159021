"""What partitioned rows show at each node. Workers condense them, for the pass of one machine to read."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.table.partitions import Partition
from bocage.cluster.table.shards import unit_labels
from bocage.cluster.table.summary import ClusterTable
from bocage.data.condensing import Condensed, condense
from bocage.data.dataset import Dataset, match_inputs
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.observing import as_grown, needs_a_pass, observe
from bocage.model.model import Model
from bocage.model.observations import ObservedTree


def with_observations_of(model: Model, table: ClusterTable) -> Model:
    """As `as_grown`."""
    if not needs_a_pass(model):
        return as_grown(model, table.data)
    sizes = model.sizes
    assert sizes is not None
    tree = sizes.largest
    data, leaves = _leaf_rows(replace(model, trees=(tree,), sizes=None), table)
    observed = ObservedTree.of(tree, model.schema, observe(tree, model.task, data, leaves))
    sizes = sizes.at(sizes.chosen, largest=observed)
    return replace(model, trees=(sizes.tree_at(sizes.chosen),), sizes=sizes)


def _leaf_rows(model: Model, table: ClusterTable) -> tuple[Dataset, NDArray]:
    """Rows that stand for the table's, each for some of one leaf and one group; and their leaves."""
    parts = table.partitions.map(_condense_part, (model, table.n_rows))
    rows: Condensed = table.workers.reduce(parts, _add)
    (leaves, groups, _), (repeats, weight, squares, totals) = rows.labels, rows.sums
    y = model.task.merged_outcomes(rows.example[0], totals / weight) if rows.step else rows.example[0]
    return Dataset(
        model.schema,
        Matrix([y]),
        model.target,
        y,
        weight,
        groups=np.unique(groups, return_inverse=True)[1] if "groups" in table.data.roles else None,
        repeats=repeats.astype(np.int64),
        concentration=squares / np.square(weight),
    ), leaves


def _condense_part(terms: tuple[Model, int], part: Partition) -> Condensed | None:
    if (inputs := part.inputs()) is None:
        return None
    (model, n_rows), threads = terms, ThreadBudget()
    data = match_inputs(inputs, model.schema, model.target, threads)
    leaves, weight = model.leaves(data.matrix, threads), data.weights
    rows = Condensed(
        np.array([leaves, unit_labels(inputs, part.number, n_rows), model.task.strata(data.y)], np.int64),
        (data.y - model.tree.value[leaves, 0])[None],
        data.y[None],
        data.row_hashes,
        np.array([np.ones(data.n_rows), weight, np.square(weight), weight * data.y]),
    )
    return condense([rows])


def _add(found: Sequence[Condensed | None]) -> Condensed | None:
    parts = [part for part in found if part]
    return condense(parts) if parts else None
