"""What a scorecard's training rows showed: in each line, and by their total of points."""

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.predict.walk import find_leaves
from bocage.learn.copies import with_copies_grouped
from bocage.model.card import leaves_of, plain_moments
from bocage.model.model import Model
from bocage.model.record import FEWEST_ROWS, CardRecord

_MOST_BANDS = 10
#: A band of totals holds this many rows on average, at least.
_ROWS_PER_BAND = 25


def with_observed_lines(model: Model, data: Dataset) -> Model:
    data = with_copies_grouped(data)
    task, lines, totals = model.task, [], np.zeros(data.n_rows)
    for tree, routes in zip(model.trees, model.routes, strict=True):
        nodes = find_leaves(routes, data.matrix, data.threads)
        line = np.searchsorted(leaves_of(tree), nodes)
        lines.append(plain_moments(task.moments(data, line, tree.n_leaves)))
        totals += tree.value[nodes, 0]
    # With a total for each class, no one of them puts the rows in order.
    starts = _band_starts(totals) if model.trees[0].value.shape[1] == 1 else []
    band = np.searchsorted(starts, totals, "right")
    record = CardRecord(
        overall=plain_moments(task.moments(data, np.zeros(data.n_rows, np.intp), 1)),
        lines=lines,
        band_starts=starts,
        bands=plain_moments(task.moments(data, band, len(starts) + 1)),
    )
    return model.with_facts(card=record)


def _band_starts(totals: NDArray) -> list[int]:
    """The lowest total of each band but the first. Bands are equally wide, but for those of too few rows."""
    low, high = np.quantile(totals, [0.01, 0.99])
    n_bands = min(_MOST_BANDS, max(len(totals) // _ROWS_PER_BAND, 2))
    widths = (digit * 10**power for power in range(7) for digit in (1, 2, 5))
    width = next(width for width in widths if width * n_bands >= high - low)
    starts: list[int] = []
    ordered, n_below = np.sort(totals), 0
    for start in range(int(low // width + 1) * width, int(high) + 1, width):
        count = int(np.searchsorted(ordered, start))
        if min(count - n_below, len(totals) - count) >= FEWEST_ROWS:
            starts, n_below = [*starts, start], count
    return starts
