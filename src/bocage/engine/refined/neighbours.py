"""A near neighbour for each of some rows: the nearest of a few that are drawn at random.

The nearest of m rows out of n is about the (n / m)-th nearest of all, and costs no index to find.
"""

import numpy as np
from numpy.typing import NDArray

from bocage.engine.runtime.draws import below, mix
from bocage.engine.runtime.intrinsics import as_int, pointers, shift
from bocage.engine.runtime.jit import kernel

#: Rows are padded to this many bytes, so that a distance is a few instructions.
MOST_COLUMNS = 32


def near_rows(
    ranks: NDArray[np.uint8], rows: NDArray[np.int64], n_tries: int, seed: int
) -> NDArray[np.int64]:
    """Distances are sums of differences in `ranks`, over the first `MOST_COLUMNS` columns."""
    padded = np.zeros((len(ranks), MOST_COLUMNS), np.uint8)
    padded[:, : ranks.shape[1]] = ranks[:, :MOST_COLUMNS]
    found = np.empty(len(rows), np.int64)
    _find_near(padded.ravel(), rows, n_tries, np.uint64(seed), found)
    return found


@kernel
def _find_near(padded: NDArray, rows: NDArray, n_tries: int, seed: np.uint64, found: NDArray) -> None:
    ranks, n_rows = pointers(padded), len(padded) // MOST_COLUMNS
    for index in range(len(rows)):
        row = nearest = as_int(rows[index])
        own, least = shift(ranks, row * MOST_COLUMNS), np.int32(256 * MOST_COLUMNS)
        for attempt in range(n_tries):
            drawn = below(n_rows, mix(seed, np.uint64(index * n_tries + attempt)))
            other, distance = shift(ranks, drawn * MOST_COLUMNS), np.int32(0)
            for column in range(MOST_COLUMNS):
                distance = np.int32(distance + np.int32(abs(np.int32(own[column]) - np.int32(other[column]))))
            closer = (distance < least) & (drawn != row)
            nearest, least = (drawn, distance) if closer else (nearest, least)
        found[index] = nearest
