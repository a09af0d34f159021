"""Fitting a model of any family on the caller's cluster."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.boosting.fit import fit_boosting
from bocage.cluster.runtime.workers import current_workers
from bocage.cluster.table.partitions import Partition, Partitions
from bocage.cluster.table.shards import join_each, unit_labels
from bocage.cluster.table.summary import ClusterTable
from bocage.cluster.tree.fit import fit_tree
from bocage.cluster.tree.forests import fit_forest
from bocage.data.dataset import match_inputs
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError, Setting
from bocage.learn.bands import SAMPLED_ROWS, bands_of_sample
from bocage.model.model import Family, Model
from bocage.model.record import FEWEST_ROWS

_LEARNERS = {"tree": fit_tree, "forest": fit_forest, "boosting": fit_boosting}


def fit_partitions(
    family: Family,
    partitions: Partitions,
    parameters: Mapping[str, Any],
    *,
    classify: bool,
    validate: bool = False,
) -> Model:
    """As `learn.fitting.fit_model`."""
    if family == "scorecard":
        raise BocageError(
            "A scorecard is learnt on one machine. Fit it on a sample: it can then predict on a cluster."
        )
    check_for_cluster(parameters)
    with current_workers() as workers:
        table = ClusterTable(workers, partitions, classify, parameters.get("categorical_features"))
        return _with_bands(_LEARNERS[family](table, parameters, validate), table)


def check_for_cluster(parameters: Mapping[str, Any]) -> None:
    criterion = parameters.get("criterion", parameters.get("loss"))
    if criterion in ("absolute_error", "quantile"):
        raise BocageError(
            f"{criterion!r} needs each node's rows in order, so it cannot be learnt on a cluster. Use "
            "'squared_error' or 'poisson', or fit a sample on one machine."
        )
    if parameters.get("search") == "optimal":
        raise BocageError(
            "An optimal search needs the rows on one machine. Use ",
            Setting("search", "greedy"),
            ", or fit a sample.",
        )
    if parameters.get("pairs"):
        raise BocageError(
            "Formulas of two columns are chosen on one machine. Leave out ",
            Setting("pairs"),
            ", or fit a sample: that model can then predict on a cluster.",
        )


def _with_bands(model: Model, table: ClusterTable) -> Model:
    """As `with_bands`, from a sample of the partitions. A forest grown on one worker has them already."""
    if model.ensemble is None or model.bands or table.n_rows < FEWEST_ROWS:
        return model
    outline = replace(model, trees=model.trees[:1])
    parts = table.partitions.map(_sample_part, (outline, min(SAMPLED_ROWS / table.n_rows, 1.0)))
    y, weight, units, *columns = table.workers.reduce(parts, join_each)
    groups = np.unique(units, return_inverse=True)[1] if "groups" in model.roles else None
    sample = replace(table.data, matrix=Matrix(columns), y=y, weight=weight, exposure=None, groups=groups)
    return model.with_facts(bands=bands_of_sample(model, sample))


def _sample_part(terms: tuple[Model, float], part: Partition) -> list[NDArray] | None:
    inputs = part.inputs()
    model, share = terms
    chosen = np.random.default_rng(part.number).random(len(inputs.values["y"].cells)) < share
    if not chosen.any():
        return None
    inputs.narrow(chosen)
    data = match_inputs(inputs, model.schema, model.target, ThreadBudget())
    return [data.y, data.weights, unit_labels(inputs, part.number, data.n_rows), *data.matrix.columns]
