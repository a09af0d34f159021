"""The terms of a flexible additive model: a broken line per ordered column, and a value per level."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Kind

#: The pieces of a broken line. A category gets twice as many levels, the commonest.
_MOST_PIECES, _FEWEST_PIECES = 10, 2
_MOST_TERMS, _ROWS_PER_TERM = 100, 5
_MOST_COLUMNS, _FEWEST_UNASKED = 20, 5
_ROWS_TO_RANK, _BINS_TO_RANK = 1_000, 5
#: The column of a term that has none, such as the constant.
_NONE = -1


class Terms(NamedTuple):
    """A design matrix with a row per term, all between 0 and 1, and the column that each is made from."""

    values: NDArray[np.float64]
    column: NDArray[np.intp]

    def with_joint(self, values: NDArray) -> "Terms":
        """With more terms, which belong to no one column."""
        return Terms(np.concatenate([self.values, values]), np.append(self.column, [_NONE] * len(values)))


def columns_to_allow_for(data: Dataset, asked: Sequence[int], unexplained: NDArray) -> list[int]:
    """Those `asked` about; then, of a wide table, those that best tell what the tree leaves `unexplained`."""
    others = sorted(set(range(data.matrix.n_columns)) - set(asked))
    room = max(_MOST_COLUMNS - len(asked), _FEWEST_UNASKED)
    if len(others) > room:
        rows = slice(None, None, -(-data.n_rows // _ROWS_TO_RANK))
        errors = unexplained[rows] - unexplained[rows].mean()
        others.sort(key=lambda position: -_explained(data, position, rows, errors))
    return [*asked, *others[:room]]


def _explained(data: Dataset, position: int, rows: slice, errors: NDArray) -> float:
    """The sum of squares between a column's bins, less what chance would give."""
    cells = np.asarray(data.matrix.columns[position][rows], np.float64)
    if data.schema.columns[position].kind == Kind.CATEGORY:
        bins = np.nan_to_num(cells + 1).astype(np.intp)
    else:
        bins = np.searchsorted(np.sort(cells)[:: -(-len(cells) // _BINS_TO_RANK)], cells)
    counts = np.bincount(bins)
    between = np.sum(np.bincount(bins, errors) ** 2 / np.maximum(counts, 1))
    return float(between - np.count_nonzero(counts) * (errors @ errors) / len(errors))


def pieces_for(n_rows: int, n_columns: int) -> int:
    room = min(_MOST_TERMS, n_rows // _ROWS_PER_TERM)
    return int(np.clip(room // n_columns, _FEWEST_PIECES, _MOST_PIECES))


def additive_terms(data: Dataset, columns: Sequence[int], steps: Mapping[int, Sequence[NDArray]]) -> Terms:
    """`steps` are, by column, the rows that the tree's questions send left: there an effect may jump."""
    n_pieces = pieces_for(data.n_rows, len(columns))
    blocks, owners = [np.ones((1, data.n_rows))], [_NONE]
    for position in columns:
        cells = np.asarray(data.matrix.columns[position], np.float64)
        known = np.isfinite(cells)
        own = [step[None] for step in steps.get(position, ())]
        if not known.all():
            own.append(~known[None])
        if known.any():
            shape = _levels if data.schema.columns[position].kind == Kind.CATEGORY else _ramps
            own.append(shape(cells, known, n_pieces))
        blocks += own
        owners += [position] * sum(map(len, own))
    return Terms(np.concatenate(blocks), np.array(owners))


def _levels(cells: NDArray, known: NDArray, n_pieces: int) -> NDArray:
    levels, counts = np.unique(cells[known], return_counts=True)
    commonest = levels[np.argsort(-counts, kind="stable")]
    return cells == commonest[: min(2 * n_pieces, len(levels) - 1), None]


def _ramps(cells: NDArray, known: NDArray, n_pieces: int) -> NDArray:
    """Each rises from 0 to 1 between two knots. Knots are closer in the tails, where curves bend most."""
    cells = cells / 2  # So that no difference of two overflows.
    ordered = np.sort(cells[known])
    knots = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    if len(knots) > n_pieces + 1:
        shares = (1 - np.cos(np.linspace(0, np.pi, n_pieces + 1))) / 2
        knots = np.unique(ordered[np.round(shares * (len(ordered) - 1)).astype(np.intp)])
    ramps = np.clip(np.where(known, cells, knots[0]), knots[:-1, None], knots[1:, None])
    ramps -= knots[:-1, None]
    ramps /= np.diff(knots)[:, None]
    return ramps
