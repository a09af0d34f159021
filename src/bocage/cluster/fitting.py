"""Fitting a model of any family on the caller's cluster."""

from collections.abc import Mapping
from typing import Any

from bocage.cluster.bands import with_bands_of
from bocage.cluster.boosting.fit import fit_boosting
from bocage.cluster.runtime.workers import current_workers
from bocage.cluster.table.partitions import Partitions
from bocage.cluster.table.summary import ClusterTable
from bocage.cluster.tree.fit import fit_tree
from bocage.cluster.tree.forests import fit_forest
from bocage.errors import BocageError, Setting
from bocage.model.model import Family, Model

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
        return with_bands_of(_LEARNERS[family](table, parameters, validate), table)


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
