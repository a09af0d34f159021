"""Laying bins out for gathering, whose cost is one addition per row and byte.

Columns whose bins occur in few combinations share a byte, a *bundle*: flags, small categories, and columns
that are nearly always the same. A bundle's histogram is spread back over its columns, so nothing is lost.
Up to eight bundles, the *lanes* of a *group*, make one 64-bit word per row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.boosting.binning import Binning
from bocage.engine.boosting.intrinsics import padded
from bocage.engine.runtime.intrinsics import as_int, pointers
from bocage.engine.runtime.jit import kernel
from bocage.engine.runtime.threads import ThreadBudget

N_LANES = 8
#: Spreading a code costs about as much, per tree, as gathering this many rows.
_ROWS_PER_CODE = 80
ALONE = -1


class BinnedTable(NamedTuple):
    """A binned table, as kernels read it. Two-dimensional arrays are flat."""

    n_rows: int
    n_columns: int
    n_groups: int
    bins: NDArray[np.uint8]  #: By column, then row.
    words: NDArray[np.int64]  #: By group, then row.
    n_bins: NDArray[np.int64]  #: Per column. It is also the bin of missing values.
    by_level: NDArray[np.bool_]
    first_cell: NDArray[np.int64]  #: Where each column starts in a histogram; last, the histogram's size.
    group_start: NDArray[np.int64]  #: Where each group's columns start in `grouped`.
    grouped: NDArray[np.int64]
    width: NDArray[np.int64]  #: Per group, its lanes.
    n_codes: NDArray[np.int64]  #: By group, then lane.
    lane: NDArray[np.int64]  #: Per column.
    first_code: NDArray[np.int64]  #: Per column, its start in `bin_of_code`; or ALONE if codes are bins.
    bin_of_code: NDArray[np.uint8]


@dataclass
class _Bundle:
    codes: NDArray[np.uint8]
    n_codes: int
    columns: list[int]
    #: For each code, a row that has it. None for a column alone.
    examples: NDArray[np.int64] | None = None


def _bundled(bins: NDArray[np.uint8], n_bins: NDArray[np.int64]) -> list[_Bundle]:
    most_codes = min(bins.shape[1] // _ROWS_PER_CODE, 256)
    bundles: list[_Bundle] = []
    seen = np.empty(256 * 256, np.int16)
    for column in np.argsort(n_bins, kind="stable").tolist():
        if bundles and n_bins[column] < most_codes:
            last, codes, examples = bundles[-1], np.empty_like(bins[column]), np.empty(most_codes, np.int64)
            if count := _combine(last.codes, last.n_codes, bins[column], seen, codes, examples):
                bundles[-1] = _Bundle(codes, count, [*last.columns, column], examples[:count])
                continue
        bundles.append(_Bundle(bins[column], int(n_bins[column]) + 1, [column]))
    return bundles


def lay_out(
    binnings: Sequence[Binning], bins: NDArray[np.uint8], multiple: int, threads: ThreadBudget
) -> BinnedTable:
    """The number of groups is a multiple of `multiple`, if there are bundles enough."""
    n_columns, n_rows = bins.shape
    n_bins = np.array([binning.n_bins for binning in binnings], np.int64)
    bundles = _bundled(bins, n_bins)
    n_groups = min(-(-len(bundles) // (N_LANES * multiple)) * multiple, len(bundles))
    groups = [bundles[first::n_groups] for first in range(n_groups)]
    words, n_codes = np.zeros((n_groups, n_rows), np.int64), np.zeros((n_groups, N_LANES), np.int64)
    lanes, first_code = np.zeros(n_columns, np.int64), np.full(n_columns, ALONE, np.int64)
    bin_of_code, n_listed = [np.empty(0, np.uint8)], 0
    for index, group in enumerate(groups):
        for lane, bundle in enumerate(group):
            n_codes[index, lane], lanes[bundle.columns] = bundle.n_codes, lane
            for column in bundle.columns if bundle.examples is not None else ():
                bin_of_code.append(bins[column, bundle.examples])
                first_code[column], n_listed = n_listed, n_listed + bundle.n_codes

    def fill_words(index: int) -> None:
        for lane, bundle in enumerate(groups[index]):
            _fill_lane(bundle.codes, lane, words[index])

    threads.at_most(bins.size // 500_000).map(fill_words, range(n_groups))
    members = [[column for bundle in group for column in bundle.columns] for group in groups]
    return BinnedTable(
        n_rows=n_rows,
        n_columns=n_columns,
        n_groups=n_groups,
        bins=bins.ravel(),
        words=words.ravel(),
        n_bins=n_bins,
        by_level=np.array([binning.by_level for binning in binnings]),
        first_cell=np.append(0, np.cumsum(2 * padded(n_bins + 1))),
        group_start=np.cumsum([0, *map(len, members)], dtype=np.int64),
        grouped=np.concatenate(members, dtype=np.int64),
        width=np.array(list(map(len, groups)), np.int64),
        n_codes=n_codes.ravel(),
        lane=lanes,
        first_code=first_code,
        bin_of_code=np.concatenate(bin_of_code),
    )


@kernel
def _combine(
    codes: NDArray, n_codes: int, bins: NDArray, buffer: NDArray, out: NDArray, examples: NDArray
) -> int:
    """Number the pairs of a code and a bin. Return how many there are, or 0 if `examples` overflows."""
    seen, count = pointers(buffer), 0
    for pair in range(n_codes << 8):
        seen[pair] = -1
    for row in range(len(codes)):
        pair = as_int(codes[row]) << 8 | as_int(bins[row])
        if seen[pair] < 0:
            if count == len(examples):
                return 0
            seen[pair], examples[count] = count, row
            count += 1
        out[row] = seen[pair]
    return count


@kernel
def _fill_lane(codes: NDArray, lane: int, words: NDArray) -> None:
    for row in range(len(codes)):
        words[row] |= as_int(codes[row]) << 8 * lane
