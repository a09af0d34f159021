"""What some rows say of each distinct key among them. The counts of a table's parts merge exactly."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.equal_keys import Numbering, number_keys, total_keys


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
    def of(
        cls,
        keys: NDArray,
        amounts: NDArray,
        first_row: int = 0,
        limit: int | None = None,
        numbering: Numbering | None = None,
    ) -> "KeyCounts":
        """`numbering` is that of `keys`, if it is known. A sample is in no order until it is merged."""
        numbering = numbering or number_keys(keys)
        distinct = keys[numbering.first_row]
        order: Any = distinct.argsort() if limit is None else slice(None)
        if limit is not None and len(distinct) > limit:
            order = np.flatnonzero(distinct < np.partition(distinct, limit)[limit])
        counts, last_row, low, high = (field[order] for field in total_keys(numbering, amounts))
        rows = numbering.first_row[order] + first_row, last_row + first_row
        return cls(distinct[order], counts, *rows, np.asarray(amounts[last_row], np.float64), low, high)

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
