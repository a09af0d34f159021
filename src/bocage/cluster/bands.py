"""An ensemble's bands of score, from a sample of its partitions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.table.partitions import Partition
from bocage.cluster.table.shards import join, unit_labels
from bocage.cluster.table.summary import ClusterTable
from bocage.data.dataset import match_inputs
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.bands import SAMPLED_ROWS, with_bands_of_sample
from bocage.model.model import Model
from bocage.model.record import FEWEST_ROWS


def with_bands_of(model: Model, table: ClusterTable) -> Model:
    """As `with_bands`. A forest that was grown on one worker has them already."""
    if model.ensemble is None or "bands" in model.record or table.n_rows < FEWEST_ROWS:
        return model
    outline = replace(model, trees=model.trees[:1])
    parts = table.partitions.map(_sample_part, (outline, min(SAMPLED_ROWS / table.n_rows, 1.0)))
    y, weight, units, *columns = table.workers.reduce(parts, _join)
    groups = np.unique(units, return_inverse=True)[1] if "groups" in model.roles else None
    sample = replace(table.data, matrix=Matrix(columns), y=y, weight=weight, exposure=None, groups=groups)
    return with_bands_of_sample(model, sample)


def _sample_part(terms: tuple[Model, float], part: Partition) -> list[NDArray] | None:
    if (inputs := part.inputs()) is None:
        return None
    model, share = terms
    chosen = np.random.default_rng(part.number).random(len(inputs.values["y"].cells)) < share
    if not chosen.any():
        return None
    inputs.narrow(chosen)
    data = match_inputs(inputs, model.schema, model.target, ThreadBudget())
    return [data.y, data.weights, unit_labels(inputs, part.number, data.n_rows), *data.matrix.columns]


def _join(found: Sequence[list[NDArray] | None]) -> list[NDArray] | None:
    parts = [part for part in found if part]
    return [join(arrays) for arrays in zip(*parts, strict=True)] if parts else None
