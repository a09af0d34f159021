"""Applying a model to a Dask table. Results are lazy, and keep the table's partitions and index."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import current_workers, shared
from bocage.cluster.table.partitions import Partition, Partitions, require_table
from bocage.data.dataset import match_inputs
from bocage.data.frames import open_frame
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.model.feed import warn_of_broken_feed
from bocage.model.levels import with_schema
from bocage.model.model import Model

Method = Callable[[Model, Matrix, ThreadBudget], NDArray]


def _apply(table: pd.DataFrame, work: tuple[Model, Method, str, Any]) -> Any:
    model, method, name, labels = work
    frame = open_frame(table)
    matrix = model.encode(frame, ThreadBudget())
    warn_of_broken_feed(model, frame, matrix)
    found = method(model, matrix, ThreadBudget())
    if found.ndim == 1:
        return pd.Series(found, table.index, name=name)
    return pd.DataFrame(found, table.index, labels)


def apply_lazily(model: Model, table: Any, method: Method, name: str, labels: Any = None) -> Any:
    """A Dask Series called `name` if `method` gives one value per row, else a DataFrame under `labels`."""
    require_table(table)
    work = (model, method, name, labels)
    # On no rows at all, which also names an absent column now rather than on a worker.
    meta = _apply(table._meta, work)
    return table.map_partitions(_apply, shared(work), meta=meta)


def _sum_errors(model: Model, part: Partition) -> NDArray[np.float64]:
    """The rows' weight, their errors, their mean target, and their squared distances from it."""
    data = match_inputs(part.inputs(), model.schema, model.target, ThreadBudget())
    values, weight = with_schema(model, data.schema).values(data.matrix, ThreadBudget()), data.weights
    if (hits := model.task.hits(values, data.y)) is not None:
        return np.array([weight.sum(), weight @ ~hits, 0.0, weight.sum()])  # Against always being wrong.
    errors, mean = np.square(values[:, 0] - data.y), np.average(data.y, weights=weight)
    return np.array([weight.sum(), weight @ errors, mean, weight @ np.square(data.y - mean)])


def _add_errors(parts: list[NDArray]) -> NDArray[np.float64]:
    weights, errors, means, spreads = np.transpose(parts)
    mean = weights @ means / weights.sum()
    return np.array([weights.sum(), errors.sum(), mean, spreads.sum() + weights @ np.square(means - mean)])


def score_partitions(model: Model, table: Any, y: Any, sample_weight: Any) -> float:
    """As scikit-learn's `score`: accuracy, or R²."""
    partitions = Partitions.of(table, y=y, sample_weight=sample_weight)
    with current_workers() as workers:
        sums = workers.reduce(partitions.map(_sum_errors, model), _add_errors)
    if sums is None:
        raise BocageError("The table has no rows, or none with a weight above zero.")
    _, errors, _, base = sums.tolist()
    return 1 - errors / base if base else float(not errors)
