"""What some rows say of each distinct key among them. The counts of a table's parts merge exactly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class KeyCounts(NamedTuple):
    """One entry per key, in rising order. With a limit, only the least keys: a fair sample of hashes."""

    keys: NDArray[np.uint64]
    counts: NDArray[np.int64]
    first_row: NDArray[np.int64]
    last_row: NDArray[np.int64]
    #: The amount of the key's last row, then its least and its greatest.
    last: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def of(cls, keys: NDArray, amounts: NDArray, first_row: int = 0, limit: int | None = None) -> "KeyCounts":
        rows = np.arange(len(keys))
        if limit is not None and len(keys) > limit:
            ordered = np.sort(keys)
            rows = np.flatnonzero(keys <= ordered[np.append(True, ordered[1:] != ordered[:-1])][:limit][-1])
        found, numbers = np.asarray(amounts[rows], np.float64), rows + first_row
        return cls.merge([cls(keys[rows], np.ones_like(rows), numbers, numbers, found, found, found)], limit)

    @classmethod
    def merge(cls, parts: Sequence["KeyCounts"], limit: int | None = None) -> "KeyCounts":
        joined = cls(*map(np.concatenate, zip(*parts, strict=True)))
        order = np.lexsort((joined.last_row, joined.keys))
        keys, counts, first_row, last_row, last, low, high = (field[order] for field in joined)
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        ends = np.append(starts[1:], len(keys)) - 1
        merged = (
            keys[starts],
            np.add.reduceat(counts, starts),
            np.minimum.reduceat(first_row, starts),
            last_row[ends],
            last[ends],
            np.minimum.reduceat(low, starts),
            np.maximum.reduceat(high, starts),
        )
        return cls(*(field[:limit] for field in merged))  # type: ignore[arg-type]
