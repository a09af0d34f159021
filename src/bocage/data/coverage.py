"""Counting how training rows fill each column, and leaving out the text that only names them."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from bocage.data.names import listed
from bocage.data.schema import Column, Coverage, Kind
from bocage.errors import Setting, warn

#: Text names rows if there are this many distinct values for each cell.
DISTINCT_TEXT = 0.9
#: In fewer cells, distinct text may well be levels that a larger table would repeat.
_FEWEST_NAMING_CELLS = 50


def count_missing(cells: NDArray) -> int:
    # The least value is NaN if any is, and is found without a mask of the whole column.
    if cells.dtype.kind != "f" or not cells.size or not np.isnan(cells.min()):
        return 0
    return int(np.count_nonzero(np.isnan(cells)))


def coverage_of(column: Column, cells: NDArray) -> Coverage:
    """From a training column, encoded."""
    if column.kind != Kind.CATEGORY:
        return Coverage(len(cells), count_missing(cells))
    counts = np.bincount(cells[cells >= 0].astype(np.intp), minlength=len(column.levels))
    return coverage_of_counts(column, len(cells), counts)


def coverage_of_counts(column: Column, n_rows: int, counts: NDArray) -> Coverage:
    """From the rows of each of a column's values. A category's are in the order of its levels."""
    by_level = (
        dict(zip(column.levels, counts.tolist(), strict=True)) if column.kind == Kind.CATEGORY else None
    )
    return Coverage(n_rows, n_rows - int(counts.sum()), by_level)


def left_out(column: Column) -> Column:
    """The column keeps its name and its place, and nothing of its values."""
    return Column(column.name, column.kind, all_levels=False, notation=column.notation, left_out=True)


def names_rows(n_distinct: int, n_present: int, n_rows: int) -> bool:
    """Whether text is distinct in nearly every row of a table that is large enough to tell."""
    # A column that is mostly missing still says something by being filled in.
    is_sizeable = n_present >= max(_FEWEST_NAMING_CELLS, n_rows / 2)
    return is_sizeable and n_distinct > DISTINCT_TEXT * n_present


def _is_identifier(column: Column) -> bool:
    if column.kind != Kind.CATEGORY or (coverage := column.coverage) is None:
        return False
    return names_rows(len(column.levels), coverage.n_rows - coverage.n_missing, coverage.n_rows)


def find_identifiers(columns: Sequence[Column], kept: Collection[str]) -> list[str]:
    """The columns to leave out, with a warning: a model would learn their text by heart, and list it."""
    found = [column.name for column in columns if column.name not in kept and _is_identifier(column)]
    if found:
        warn(
            f"Left out {listed(found)}: nearly every row has its own text, as in an identifier. ",
            Setting("categorical_features"),
            " keeps a column that it names.",
        )
    return found
