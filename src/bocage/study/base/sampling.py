"""Bounding a study's work on a large table. A table's sample is always the same."""

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset


def some_rows(rows: NDArray, most: int, random: np.random.Generator) -> NDArray:
    return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))


def sampled_rows(n_rows: int, most: int | None) -> NDArray | None:
    """The numbers of `most` rows, in order. None if there are no more than that."""
    if most is None or n_rows <= most:
        return None
    return some_rows(np.arange(n_rows), most, np.random.default_rng(0))


def sample_of(data: Dataset, most: int | None) -> Dataset:
    taken = sampled_rows(data.n_rows, most)
    return data if taken is None else data.take(taken)
