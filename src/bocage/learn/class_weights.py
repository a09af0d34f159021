"""`class_weight`, with scikit-learn's meaning for each family of model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Target
from bocage.engine.runtime.draws import counts_of_units
from bocage.errors import BocageError
from bocage.learn.settings import check, is_between
from bocage.task.selection import task_for

#: Sets the draws that thin a resample apart from those that made it.
_THINNING_STREAM = 0x5DEECE66D


def class_factors(target: Target, class_weight: Any, totals: NDArray) -> NDArray[np.float64] | None:
    """Per class, what multiplies the weights of its rows. "balanced" evens out the `totals`."""
    classes = target.classes
    if class_weight is None or classes is None:
        return None
    if isinstance(class_weight, str):
        return _balanced(totals)
    unknown = [label for label in class_weight if label not in classes]
    if unknown and not all(label in class_weight for label in classes):
        raise BocageError(
            f"class_weight names {unknown[0]!r}, which is not among the classes {list(classes)[:10]}."
        )
    valid = all(is_between(weight, 0, 1e300) for weight in class_weight.values())
    check("class_weight", class_weight, valid, "zero or more for each class")
    return task_for(target).factors_of(class_weight)


def weigh_classes(
    data: Dataset, class_weight: Any, *, balance_weights: bool = False
) -> tuple[NDArray[np.float64] | None, NDArray[np.float64] | None]:
    """The factor of each class, and the weight of each row.

    Trees and boosting balance the classes' counts of rows. Forests balance their sample weights.
    """
    if class_weight is None:
        return None, data.weight
    labels = task_for(data.target).strata(data.y)
    totals = np.bincount(labels, data.weight if balance_weights else None, data.target.n_outputs)
    factors = class_factors(data.target, class_weight, totals)
    return factors, data.weight if factors is None else data.weights * factors[labels]


def kept_shares(factors: NDArray, class_rows: NDArray, rate: float) -> NDArray[np.float64]:
    """Per class, the share of a resample's rows that a forest's tree keeps.

    A weight changes no answer of a pure leaf, so scikit-learn draws rows in proportion to it, and the trees
    see few rows of a light class. These shares give the classes the same balance of distinct rows. Thinning
    an ordinary resample, instead of drawing so, leaves rows of every class out of the bag.
    """
    drawn = -np.expm1(-rate * factors / (np.average(factors, weights=class_rows) or 1.0))
    return drawn / (drawn[class_rows > 0].max() or 1.0)


def thinning(shares: NDArray, y: NDArray, units: NDArray, seed: int, index: int) -> NDArray[np.float64]:
    """Per row, 0 if tree `index` drops it, or else the weight that makes up for those dropped."""
    weight = np.ones(len(y))
    for label in np.flatnonzero((shares > 0) & (shares < 1 - 1e-9)).tolist():
        rows, share = np.flatnonzero(y == label), float(shares[label])
        counts = counts_of_units(
            units[rows].astype(np.int64), seed ^ _THINNING_STREAM, index, -np.log1p(-share)
        )
        weight[rows] = (counts > 0) / share
    return weight


def balancing(y: NDArray, weight: NDArray) -> NDArray[np.float64]:
    """Per row, the factor that gives every class that has some weight the same total."""
    labels = y.astype(np.intp)
    return _balanced(np.bincount(labels, weight))[labels]


def _balanced(totals: NDArray) -> NDArray[np.float64]:
    return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, totals.sum())
