"""Whether a table fills the columns that a model asks about as its training table did.

A column that was renamed upstream, recoded or left blank still gets an answer for every row. Only the share
of its cells that the model cannot use shows that the answers are worthless.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bocage.data.coverage import count_missing
from bocage.data.encoding import level_text, locate_columns, unlisted_labels
from bocage.data.frames import Frame
from bocage.data.names import listed
from bocage.data.schema import UNSEEN, Column, Kind
from bocage.engine.columns.matrix import Matrix
from bocage.errors import warn
from bocage.model.model import Model

FEWEST_ROWS = 20
#: A share is far beyond another if it has this many times its odds, and is higher by this much.
_ODDS_RATIO, _LEAST_RISE = 4, 0.15
#: A smaller rise is enough if it leaves no usable cell, as when the one level that is asked about is recoded.
_LEAST_RISE_TO_ALL = 0.05
#: Log-likelihood ratios that chance reaches about once in 10,000 times, and once in 100.
_BEYOND_DOUBT, _NOTABLE = 7.0, 2.7
_N_EXAMPLES = 3
#: Where a table is probed, as shares of its length. Steps of the golden ratio follow no period of the rows.
_PROBES = np.sort(np.arange(64) * (math.sqrt(5) - 1) / 2 % 1)


@dataclass(frozen=True)
class Gaps:
    """The cells of one column that tell a model nothing."""

    n_rows: int = 0
    n_missing: int = 0
    #: Those that hold a level that the model does not list, and a few such levels.
    n_unlisted: int = 0
    examples: tuple[str, ...] = ()

    def __add__(self, other: "Gaps") -> "Gaps":
        return Gaps(
            self.n_rows + other.n_rows,
            self.n_missing + other.n_missing,
            self.n_unlisted + other.n_unlisted,
            tuple(dict.fromkeys(self.examples + other.examples))[:_N_EXAMPLES],
        )

    @property
    def counts(self) -> tuple[int, int, int]:
        """The missing cells, the unlisted ones, and both."""
        return self.n_missing, self.n_unlisted, min(self.n_missing + self.n_unlisted, self.n_rows)


@dataclass(frozen=True)
class FeedCounts:
    """The gaps of each asked column, by its position in the schema. Those of a table's parts add up."""

    gaps: dict[int, Gaps] = field(default_factory=dict)

    def __add__(self, other: "FeedCounts") -> "FeedCounts":
        positions = sorted(self.gaps.keys() | other.gaps.keys())
        return FeedCounts({at: self.gaps.get(at, Gaps()) + other.gaps.get(at, Gaps()) for at in positions})

    def faults(self, model: Model) -> list[str]:
        """A sentence for each column that is mostly gaps, far beyond their share in training."""
        return [_in_words(model, at, gaps) for at, gaps in self.gaps.items() if _is_broken(model, at, gaps)]

    def remarks(self, model: Model) -> list[str]:
        """A sentence for each column that has more gaps than training leads one to expect."""
        return [_in_words(model, at, gaps) for at, gaps in self.gaps.items() if _is_notable(model, at, gaps)]


def count_feed(model: Model, frame: Frame, matrix: Matrix) -> FeedCounts:
    """`matrix` is the frame as the model encodes it."""
    found = {}
    for position in model.used_inputs:
        gaps = _count_encoded(model.schema.columns[position], matrix.columns[position])
        found[position] = _with_examples(model, position, frame, gaps)
    return FeedCounts(found)


def warn_of_broken_feed(model: Model, frame: Frame, matrix: Matrix) -> None:
    """A sound table costs only a look at a few of its rows."""
    if matrix.n_rows < FEWEST_ROWS:
        return
    for position in _suspects(model, matrix):
        gaps = _count_encoded(model.schema.columns[position], matrix.columns[position])
        if _is_broken(model, position, gaps):
            fault = _in_words(model, position, _with_examples(model, position, frame, gaps))
            warn(f"{fault} Answers for this table are unlikely to be right.")


def _suspects(model: Model, matrix: Matrix) -> Iterable[int]:
    """The asked columns that have gaps in over a quarter of the probed rows."""
    rows = (_PROBES * matrix.n_rows).astype(np.intp)
    if isinstance(matrix.columns, np.ndarray):
        probed = matrix.columns[:, rows]
        if not count_missing(probed):
            return ()
        unusable = np.isnan(probed[model.used_inputs])
    else:
        probed = np.array([matrix.columns[at][rows] for at in model.used_inputs]).reshape(-1, len(rows))
        is_category = [model.schema.columns[at].kind == Kind.CATEGORY for at in model.used_inputs]
        unusable = np.isnan(probed) | ((probed == UNSEEN) & np.array(is_category, bool)[:, None])
    return [model.used_inputs[at] for at in np.flatnonzero(4 * unusable.sum(axis=1) > len(rows))]


def _count_encoded(column: Column, cells: NDArray) -> Gaps:
    n_unlisted = int(np.count_nonzero(cells == UNSEEN)) if column.kind == Kind.CATEGORY else 0
    return Gaps(len(cells), count_missing(cells), n_unlisted)


def _with_examples(model: Model, position: int, frame: Frame, gaps: Gaps) -> Gaps:
    """Encoding forgets the text of an unlisted level, and counts an ordered one as missing."""
    column = model.schema.columns[position]
    if not (gaps.n_missing if column.kind == Kind.ORDERED else gaps.n_unlisted):
        return gaps
    values = frame.values(*locate_columns(frame, model.schema, [position]))
    unlisted = unlisted_labels(column, values)
    commonest = sorted(unlisted, key=unlisted.__getitem__, reverse=True)[:_N_EXAMPLES]
    examples = tuple(map(level_text, commonest))
    return Gaps(frame.n_rows, int(values.missing().sum()), sum(unlisted.values()), examples)


def expected_gaps(model: Model, position: int) -> Gaps:
    """The most gaps that a fresh table like the training one would have."""
    column = model.schema.columns[position]
    if (coverage := column.coverage) is not None:
        # New levels are as common as those that were seen only once (Good and Turing).
        n_seen_once = list((coverage.level_rows or {}).values()).count(1)
        return Gaps(coverage.n_rows, coverage.n_missing, coverage.n_unlisted + n_seen_once)
    # Without counts, the rows that brought no missing value to a question still set a bound.
    n_rows, n_present = max(int(model.trees[0].rows[0]), 1), 0
    if model.fingerprint is not None:
        complete = (tree.rows[(tree.column == position) & ~tree.saw_missing] for tree in model.trees)
        n_present = min(max(int(rows.max(initial=0)) for rows in complete), n_rows)
    n_levels = min(len(column.levels), n_rows) if column.all_levels else n_rows
    return Gaps(n_rows, n_rows - n_present, n_levels if column.kind == Kind.CATEGORY else 0)


def _evidence(count: int, n_rows: int, usual: int, n_usual_rows: int) -> float:
    """The log-likelihood ratio of two shares against one; 0 unless the first is the higher."""

    def log_likelihood(hits: int, total: int) -> float:
        return sum(part * math.log(part / total) for part in (hits, total - hits) if part)

    if count * n_usual_rows <= usual * n_rows:
        return 0.0
    pooled = log_likelihood(count + usual, n_rows + n_usual_rows)
    return log_likelihood(count, n_rows) + log_likelihood(usual, n_usual_rows) - pooled


def _is_broken(model: Model, position: int, gaps: Gaps) -> bool:
    if gaps.n_rows < FEWEST_ROWS or 2 * gaps.counts[-1] <= gaps.n_rows:
        return False
    expected = expected_gaps(model, position)
    for count, usual in zip(gaps.counts, expected.counts, strict=True):
        now, then = count / gaps.n_rows, usual / expected.n_rows
        rise = _LEAST_RISE_TO_ALL if count == gaps.n_rows else _LEAST_RISE
        is_far = now >= then + rise and now * (1 - then) >= _ODDS_RATIO * then * (1 - now)
        if now > 0.5 and is_far and _evidence(count, gaps.n_rows, usual, expected.n_rows) > _BEYOND_DOUBT:
            return True
    return False


def _is_notable(model: Model, position: int, gaps: Gaps) -> bool:
    column = model.schema.columns[position]
    if not gaps.counts[-1] or (gaps.n_unlisted and column.all_levels):
        return bool(gaps.counts[-1])
    if column.coverage is None and 2 * gaps.counts[-1] > gaps.n_rows:
        return True
    expected = expected_gaps(model, position)
    return any(
        count and (not usual or _evidence(count, gaps.n_rows, usual, expected.n_rows) > _NOTABLE)
        for count, usual in zip(gaps.counts, expected.counts, strict=True)
    )


def _in_words(model: Model, position: int, gaps: Gaps) -> str:
    column, clauses = model.schema.columns[position], []
    coverage, of_rows = column.coverage, f"of {gaps.n_rows:,} {'row' if gaps.n_rows == 1 else 'rows'}"
    if gaps.n_unlisted:
        usual = f" ({coverage.unlisted_share:.0%} in training)" if coverage and coverage.n_unlisted else ""
        clauses.append(
            f"holds a level that the model does not list, such as {listed(gaps.examples)}, in "
            f"{gaps.n_unlisted:,} {of_rows}{usual}"
        )
    if gaps.n_missing:
        usual = f" ({coverage.missing_share:.0%} in training)" if coverage else ""
        clauses.append(f"is missing in {gaps.n_missing:,} {of_rows}{usual}")
    known = f" The model lists {listed(column.levels)}." if gaps.n_unlisted and column.levels else ""
    return f"Column {column.name!r} {', and '.join(clauses)}.{known}"
