"""Finding out that a column is a function of two others, as a distance is of two coordinates."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Surface = Callable[[NDArray, NDArray], NDArray]

_SAMPLE, _FEWEST_ROWS, _FEWEST_VALUES = 20_000, 50, 10
_LEAST_R2 = 0.995


def find_surface(x: NDArray, y: NDArray, z: NDArray) -> Surface | None:
    """z as a quadratic in x and y, or as the root of one, if the rows bear that out almost exactly.

    That covers sums, differences, products and distances from any point.
    """
    table = np.column_stack([column[:: 1 + len(z) // _SAMPLE] for column in (x, y, z)]).astype(np.float64)
    complete = np.isfinite(table).all(axis=1)
    if complete.mean() < 0.99 or complete.sum() < _FEWEST_ROWS:
        return None
    table = table[complete]
    with np.errstate(over="ignore", invalid="ignore"):
        centre, spread = table.mean(axis=0), table.std(axis=0)
    if not (np.isfinite(spread).all() and spread.all()) or len(np.unique(table[:, 2])) < _FEWEST_VALUES:
        return None

    def terms(x: NDArray, y: NDArray) -> NDArray:
        u, v = (x - centre[0]) / spread[0], (y - centre[1]) / spread[1]
        return np.column_stack([np.ones(len(u)), u, v, u * u, u * v, v * v])

    basis, w = terms(table[:, 0], table[:, 1]), (table[:, 2] - centre[2]) / spread[2]
    plain = np.linalg.lstsq(basis, w)[0]
    # w² = q + 2bw is linear in q's coefficients and in b, and gives w = b + sqrt(q + b²).
    # The weights turn errors in w² back into errors in w.
    weight = 1 / (w - w.min() + 0.1)
    fit = np.linalg.lstsq(np.column_stack([basis, 2 * w]) * weight[:, None], w * w * weight)[0]
    forms = (
        lambda basis: basis @ plain,
        lambda basis: fit[-1] + np.sqrt(np.maximum(basis @ fit[:-1] + fit[-1] ** 2, 0)),
    )
    errors = [float(np.mean(np.square(form(basis) - w))) for form in forms]
    if not min(errors) < 1 - _LEAST_R2:
        return None
    best = forms[int(np.argmin(errors))]
    return lambda x, y: centre[2] + spread[2] * best(terms(x, y))
