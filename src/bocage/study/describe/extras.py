"""What a description shows of each node on request. Counts and intervals come from observations alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bocage.errors import BocageError, Setting
from bocage.model.model import Model
from bocage.model.observations import ObservedTree
from bocage.model.training_intervals import model_intervals


class NodeExtras(NamedTuple):
    """Which of them are asked for."""

    counts: bool = False
    intervals: bool = False
    leaf_numbers: bool = False


NO_EXTRAS = NodeExtras()


def node_hits(model: Model, nodes: Sequence[int]) -> list[int]:
    """How many of each node's training rows are of the class that it shows."""
    model.task.refuse_number(Setting("counts"))
    observed = _observed_tree(model, "counts").observations(model.task)
    if model.is_weighted:
        raise BocageError(
            "The rows had weights, so a rate is not so many rows out of so many. Leave out ",
            Setting("counts"),
            ".",
        )
    shares = observed.value[nodes, model.task.followed(model.tree.value[nodes])]
    return np.rint(np.nan_to_num(shares) * observed.rows[nodes]).astype(np.int64).tolist()


def node_intervals(model: Model, nodes: Sequence[int]) -> list[tuple[float, float]]:
    """Those of `rules`: 95% intervals of what each node observed, which allow for the search."""
    outputs = model.task.followed(_observed_tree(model, "intervals").value[nodes])
    bounds = np.empty((len(nodes), 2))
    for output in np.unique(outputs).tolist():
        _, low, high = model_intervals(model, output)
        bounds[outputs == output] = np.column_stack([low, high])[nodes][outputs == output]
    if np.isnan(bounds).all():
        raise BocageError(
            "This model does not hold what intervals need. Fit it again, or leave out ",
            Setting("intervals"),
            ".",
        )
    return [(low, high) for low, high in bounds.tolist()]


def _observed_tree(model: Model, setting: str) -> ObservedTree:
    if not isinstance(model.tree, ObservedTree):
        raise BocageError(
            "This model holds estimates only, not what its training rows showed. Leave out ",
            Setting(setting),
            ".",
        )
    return model.tree
