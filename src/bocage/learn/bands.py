"""Recording an ensemble's or a scorecard's bands of score, from a sample of its training rows.

A model scores its own rows better than fresh ones. A deep forest does so by far, and is recorded out of bag.
Other models keep their own scores, since no other model's would fall in the same bands. Their flattery is
worked out instead: a row's residual is taken to grow by one factor when the row is left out, as in a linear
model whose leverages are equal, and the held-out score gives that factor.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Kind
from bocage.engine.runtime.draws import counts_of_units
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.folds import units_of
from bocage.learn.out_of_bag import Votes, out_of_bag_votes
from bocage.learn.settings import resample_rate
from bocage.model.bands import (
    BandsRecord,
    BinsRecord,
    FlatteryRecord,
    PendingBands,
    banded_scores,
    bins_of,
    last_in_bin,
)
from bocage.model.model import Model
from bocage.model.record import FEWEST_ROWS

SAMPLED_ROWS = 10_000
MOST_COLUMNS = 50
_BINS = 10
#: A larger sample is measured at once, rather than kept in memory until its bands are needed.
_MOST_KEPT_CELLS = 3_000_000
#: A forest is recorded out of bag if it loses this many times more there than on its own rows.
_BY_HEART, _PROBED_ROWS = 1.25, 1_000
#: Out of bag, a row has a third of the trees. That spreads the scores a little, and too much with fewer.
_FEWEST_TREES, _OUT_OF_BAG = 50, FlatteryRecord(psi=0.03, slope=1.0)
#: Where so many rows have the same features, none moves their score much, and new ones get that very score.
_ALIKE_ROWS = 20
#: With more flattery than this, the bands say too little of fresh rows.
_MOST_PSI = 0.5


def with_bands(model: Model, data: Dataset) -> Model:
    """`data` is the training table. A single tree has its leaves instead."""
    if model.ensemble is None or data.n_rows < FEWEST_ROWS:
        return model
    rows = np.arange(data.n_rows)
    if data.n_rows > SAMPLED_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(data.n_rows, SAMPLED_ROWS, replace=False))
    sample, bands_of = data.take(rows), partial(bands_of_sample, model)
    if model.family == "forest" and model.settings["bootstrap"]:
        units, rate = units_of(data, None)[0], resample_rate(model.settings["max_samples"], data.n_rows)
        drawn = rows if units is None else units[rows]
        counts_of = partial(counts_of_units, drawn, model.settings["random_state"], rate=rate)
        bands_of = partial(_bands_of_forest, model, counts_of=counts_of)

    def measure() -> BandsRecord | None:
        # A budget that Ctrl-C has cancelled stays so, and would stop every later attempt to save.
        return bands_of(replace(sample, threads=ThreadBudget(sample.threads.size)))

    if sample.n_rows * sample.matrix.n_columns > _MOST_KEPT_CELLS:
        return model.with_facts(bands=measure())
    return replace(model, pending_bands=PendingBands(measure))


def _bands_of_forest(
    model: Model, sample: Dataset, counts_of: Callable[[int], NDArray]
) -> BandsRecord | None:
    """`counts_of` gives how many times a tree drew each row. Only rows that need it go down every tree."""
    left_out = out_of_bag_votes(model, sample, counts_of).up_to(len(model.trees))
    alike = np.bincount(sample.equal_rows.numbers)[sample.equal_rows.numbers] >= _ALIKE_ROWS
    kept = alike | (left_out.count == 0)
    probed = (np.arange(sample.n_rows) % -(-sample.n_rows // _PROBED_ROWS) == 0) & (left_out.count > 0)

    def own_votes(chosen: NDArray[np.bool_]) -> Votes:
        rows = np.flatnonzero(chosen)
        return Votes(model, sample, lambda _: rows).up_to(len(model.trees))

    own = own_votes(kept | probed)
    with np.errstate(over="ignore"):
        seen, unseen = own.score(probed), left_out.score(probed)
    if seen and unseen and unseen.loss > _BY_HEART * seen.loss:
        flattery = _OUT_OF_BAG if len(model.trees) >= _FEWEST_TREES else None
        estimates = np.where(kept[:, None], own.means, left_out.means)
        return _recorded(model, sample, estimates, "out-of-bag", flattery)
    estimates = np.where((kept | probed)[:, None], own.means, own_votes(~(kept | probed)).means)
    with np.errstate(over="ignore"):
        held = left_out.score()
    score = (held.skill, held.n_rows) if held else None
    return _recorded(
        model, sample, estimates, "training", score and _flattery(model, sample, estimates, *score)
    )


def bands_of_sample(model: Model, sample: Dataset) -> BandsRecord | None:
    estimates, flattery = model.values(sample.matrix, sample.threads), None
    if score := model.record.get("cross_validated"):
        flattery = _flattery(model, sample, estimates, score["skill"], score["n_units"])
    elif held := model.record.get("held_out"):
        flattery = _flattery(model, sample, estimates, held["skill"], held["n_rows"])
    return _recorded(model, sample, estimates, "training", flattery)


def _recorded(
    model: Model,
    sample: Dataset,
    estimates: NDArray,
    source: Literal["training", "out-of-bag"],
    flattery: FlatteryRecord | None,
) -> BandsRecord | None:
    task = model.task
    output = task.focus() if task.has_one_figure else None
    scores = banded_scores(estimates, output)
    cuts = _bins(scores, np.unique(scores) if output is None else None)["cuts"]
    moments = task.moments_with_whole(sample, bins_of(scores, cuts), len(cuts) + 1)
    if not np.isfinite([*moments.value.ravel(), *moments.weight, *moments.n_units]).all():
        return None
    return BandsRecord(
        source=source,
        output=output,
        cuts=cuts,
        rows=moments.rows.tolist(),
        weight=moments.weight.tolist(),
        value=moments.value.tolist(),
        error=[[error if math.isfinite(error) else None for error in row] for row in moments.error.tolist()],
        n_units=moments.n_units.tolist(),
        flattery=flattery,
        columns=_column_bins(model, sample),
    )


def _flattery(
    model: Model, sample: Dataset, estimates: NDArray, held_skill: float, n_held: int
) -> FlatteryRecord | None:
    task, weight = model.task, sample.weights / sample.weights.max()
    with np.errstate(over="ignore"):  # A target too large to square has no skill, and so no known flattery.
        own_skill = task.score_sums(estimates, sample, class_weights=model.class_weights).skill
    outcomes = task.outcome_columns(sample.y)
    y, own = (
        (values - np.average(values, axis=0, weights=weight)) / (np.abs(sample.y).max() or 1.0)
        for values in (outcomes, task.unweighted(estimates, model.class_weights))
    )

    def covariance(one: NDArray, other: NDArray) -> float:
        return float(weight @ (one * other).sum(axis=1))

    if not np.ptp(estimates, axis=0).any():
        return FlatteryRecord(psi=0.0, slope=1.0)
    # The held-out loss is itself uncertain, so one standard error is added to it.
    held_loss = (1 - held_skill) * (1 + math.sqrt(2 / n_held))
    growth = math.sqrt(max(held_loss / max(1 - own_skill, 1e-12), 1.0))
    fresh = y + growth * (own - y)
    if not (covariance(y, own) > 0 and covariance(fresh, fresh) > 0):
        return None
    ratio = covariance(own, own) / covariance(fresh, fresh)
    psi = (ratio + 1 / ratio - 2) / 2  # Between two normal laws with this ratio of variances.
    slope = min(max(ratio * covariance(y, fresh) / covariance(y, own), 0.0), 1.0)
    return FlatteryRecord(psi=psi, slope=slope) if psi <= _MOST_PSI else None


def _bins(values: NDArray, ends: NDArray | None = None) -> BinsRecord:
    """Cut at round numbers just above some `ends`, by default the deciles. No bin has too few rows."""
    ordered = np.sort(values).astype(np.float64, copy=False)
    ends = ordered[np.arange(1, _BINS) * len(ordered) // _BINS - 1] if ends is None else ends
    # A value that fills several deciles gets a bin to itself.
    repeated = ends[1:][ends[1:] == ends[:-1]]
    edges = {*ordered.searchsorted(ends, "right").tolist(), *ordered.searchsorted(repeated, "left").tolist()}
    above = np.array(sorted(edges - {0, len(ordered)}), np.intp)
    middles = ordered[above - 1] / 2 + ordered[above] / 2
    gaps = np.diff([ordered[0], *middles, ordered[-1]]).tolist()
    cuts, starts = list[float](), [0]
    for middle, gap in zip(middles.tolist(), map(min, gaps, gaps[1:]), strict=True):
        cut = round(middle, 1 - math.floor(math.log10(gap))) if 0 < gap < math.inf else middle
        start = int(ordered.searchsorted(last_in_bin(cut), "right")) if math.isfinite(cut) else 0
        if min(start - starts[-1], len(ordered) - start) >= FEWEST_ROWS:
            cuts.append(cut)
            starts.append(start)
    return BinsRecord(cuts=cuts, rows=np.diff([*starts, len(ordered)]).tolist())


def _column_bins(model: Model, sample: Dataset) -> dict[str, BinsRecord]:
    """A category has the rows of its levels in its coverage."""
    columns, found = model.schema.columns, {}
    for position in sorted(model.used_inputs, key=lambda at: -model.importances[at])[:MOST_COLUMNS]:
        cells = sample.matrix.columns[position]
        if columns[position].kind != Kind.CATEGORY and np.isfinite(cells).sum() >= FEWEST_ROWS:
            found[columns[position].name] = _bins(cells[cells == cells])
    return found
