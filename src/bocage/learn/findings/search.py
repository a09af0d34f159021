"""Which of a tree's proposals hold on its training rows. `docs/statistics.md` gives the method."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.learn.blas import one_blas_thread
from bocage.learn.copies import find_copies
from bocage.learn.findings.additive import AdditiveFit, AdjustedEffect
from bocage.learn.findings.contrasts import Contrast, Proposals
from bocage.learn.findings.terms import Terms, additive_terms, columns_to_allow_for, pieces_for
from bocage.model.findings import FindingKind, FindingRecord, mark_of
from bocage.model.folding import SCREENFUL, opened_splits
from bocage.model.model import Model
from bocage.task.scales import EffectScale

#: The tests use at most so many rows, and fewer where the rows times the terms squared would pass the second.
_MOST_ROWS, _MOST_PRODUCTS = 30_000, 60_000_000
_MOST_OF_A_KIND = 3
#: Among many classes, each pair needs a fit of its own.
_MOST_RATIO_FITS = 3
#: What allowing for the other columns must leave of the observed contrast, for its figures to be fair.
_LEAST_KEPT = 1 / 3
#: Ratios whose logarithms differ by less are much the same.
_LEAST_LOG_RATIO = 0.1
#: The standard errors that each step of a reversal must keep once the other columns are allowed for.
#: Ratios are a second check, and are imprecise where a rate is near its bound.
_NOT_EXPLAINED = {False: 2.5, True: 1.0}
_TIME_BLOCKS = 50


def with_findings(model: Model, data: Dataset) -> Model:
    """The model with its tested findings, if it is one tree. `data` are the rows that it learnt from."""
    if model.ensemble is not None or model.task.home:
        return model
    splits = np.flatnonzero(opened_splits(model.tree, SCREENFUL)).tolist()
    if len(splits) < 2:
        return model.with_facts(findings=[])
    with one_blas_thread():
        tester = _Tester(model, data.with_formulas(model.schema.formulas), splits)
        return model.with_facts(findings=[*tester.reversals(), *tester.interactions()])


def with_findings_if_read(model: Model, data: Dataset) -> Model:
    """A large tree of a given size is grown to predict, so its fit spends nothing on findings."""
    is_large = model.trees[0].n_leaves > SCREENFUL and not (model.sizes and model.sizes.validated)
    return model if is_large else with_findings(model, data)


class _Tester:
    """Tests on a sample of a large table, and takes its figures from every row."""

    def __init__(self, model: Model, data: Dataset, splits: Sequence[int]) -> None:
        self.model, self.task, self.whole = model, model.task, data
        self.asked = list(dict.fromkeys(model.tree.column[splits].tolist()))
        n_columns = min(data.matrix.n_columns, SCREENFUL)
        n_terms = n_columns * pieces_for(data.n_rows, n_columns) + len(splits)
        most_rows = min(_MOST_ROWS, _MOST_PRODUCTS // n_terms**2)
        if data.n_rows > most_rows:
            data = data.take(np.sort(np.random.default_rng(0).choice(data.n_rows, most_rows, replace=False)))
        # In this unit no square overflows. For classes it is 1.
        self.unit = float(np.abs(self.task.outcomes(data.y, 0), dtype=np.float64).max()) or 1.0
        data = replace(data, y=data.y / self.unit)
        self.data, self.proposals = data, Proposals(model, data, splits)
        self.fits: dict[tuple[EffectScale, int, int | None], AdditiveFit] = {}

    def reversals(self) -> list[FindingRecord]:
        found = (
            self._record("reversal", steps, output)
            for *steps, output in self.proposals.reversals()
            if self._clarity(steps, output)
        )
        return [record for record in found if record][:_MOST_OF_A_KIND]

    def interactions(self) -> Iterator[FindingRecord]:
        """One per pair of columns, the clearest pair first. Each must hold beside those before it."""
        by_pair: dict[frozenset[int], list[tuple[Contrast, int]]] = {}
        tested = [
            (self._clarity([one], output), one, output) for one, output in self.proposals.interactions()
        ]
        for clarity, contrast, output in sorted(tested, key=lambda entry: -round(entry[0], 6)):
            if clarity:
                pair = frozenset(map(self.proposals.column, contrast.splits))
                by_pair.setdefault(pair, []).append((contrast, output))
        for passed in list(by_pair.values())[:_MOST_OF_A_KIND]:
            contrast, output = max(passed, key=lambda entry: self.model.tree.rows[entry[0].context])
            if self._clarity([contrast], output) and (
                record := self._record("one_sided", [contrast], output)
            ):
                yield record
                self._allow_for(contrast)

    def _allow_for(self, contrast: Contrast) -> None:
        """Or a column that goes with one of these two would seem to interact as well."""
        rows, cell = self.proposals.cells(contrast.context, contrast.splits)
        cells = np.zeros((4, self.data.n_rows))
        cells[cell, rows] = 1
        self._terms, self.fits = self._terms.with_joint(cells), {}

    def _clarity(self, contrasts: Sequence[Contrast], output: int) -> float:
        """The least, over all tests, of the standard errors found over those needed. Zero if any fails."""
        # Among many classes, odds are additive for one class against another, not against all the others.
        moves = sum(contrast.sizes * np.sign(contrast.sizes[output]) for contrast in contrasts)
        rival = None if self.task.has_one_figure else int(np.argmin(moves))
        clarity = np.inf
        for scale, contrast in product(self.task.effect_scales, contrasts):
            fit = self._fit(scale, output, rival if scale.is_ratio else None)
            observed = contrast.sizes[output]
            if fit is None:
                return 0.0
            least = _LEAST_LOG_RATIO if scale.is_ratio else _LEAST_KEPT * abs(observed)
            for effect, needed in self._tests(contrast, fit, scale):
                clarity = min(clarity, effect.z * np.sign(observed) / needed)
                if not clarity >= 1 or abs(effect.size) < least:
                    return 0.0
        return float(clarity)

    def _tests(
        self, contrast: Contrast, fit: AdditiveFit, scale: EffectScale
    ) -> Iterator[tuple[AdjustedEffect, float]]:
        """The estimates of a contrast, each with the standard errors that it needs."""
        inside = self.proposals.inside[contrast.context] & (fit.weight > 0)
        sent = [self.proposals.goes_left[node] for node in contrast.splits]
        if len(sent) == 2:
            yield fit.interaction(inside, *sent), contrast.needed
            return
        # A missing value is neither high nor low, so it makes no reversal.
        column = self.proposals.column(contrast.context)
        inside &= ~np.isnan(self.data.matrix.columns[column])
        left, right = inside & sent[0], inside & ~sent[0]
        if min(left.sum(), right.sum()) < 2:
            yield AdjustedEffect(0.0, 0.0), contrast.needed
            return
        # The search chose a step for its observed size. The other columns must then not explain it away.
        if not scale.is_ratio:
            yield fit.observed_step(left, right), contrast.needed
        yield fit.adjusted_step(left, right, column), _NOT_EXPLAINED[scale.is_ratio]

    def _fit(self, scale: EffectScale, output: int, rival: int | None) -> AdditiveFit | None:
        if (key := (scale, output, rival)) not in self.fits:
            if rival is not None and sum(other is not None for *_, other in self.fits) == _MOST_RATIO_FITS:
                return None
            data = self.data
            y = self.task.outcomes(data.y, output).astype(np.float64)
            weight = data.weights / data.weights.max()
            if rival is not None:
                weight = weight * (y + self.task.outcomes(data.y, rival))
            if not y.any():
                return None
            if not scale.is_ratio:
                y = y - np.median(y)
            self.fits[key] = AdditiveFit(self._terms, scale, y, weight, data.exposure, self._clusters)
        return self.fits[key]

    @cached_property
    def _terms(self) -> Terms:
        data = self.data
        steps: dict[int, list[NDArray]] = {column: [] for column in self.asked}
        for node, sent in self.proposals.goes_left.items():
            steps[self.proposals.column(node)].append(sent)
        output = self.proposals.clearest(self.task.baseline(data))
        estimates = self.model.tree.value[self.model.leaves(data.matrix, data.threads), output]
        unexplained = self.task.outcomes(data.y, output) - estimates / self.unit
        return additive_terms(data, columns_to_allow_for(data, self.asked, unexplained), steps)

    @cached_property
    def _clusters(self) -> list[NDArray]:
        """The ways in which rows may go together: by group, as copies, and by stretch of time."""
        data = self.data
        clusters = [units for units in (data.groups, find_copies(data, None)) if units is not None]
        if data.time is not None:
            clusters.append(np.searchsorted(np.sort(data.time), data.time) * _TIME_BLOCKS // data.n_rows)
        return clusters

    @cached_property
    def _on_every_row(self) -> Proposals:
        if self.data.n_rows == self.whole.n_rows:
            return self.proposals
        return Proposals(self.model, self.whole, self.proposals.splits)

    def _record(self, kind: FindingKind, contrasts: Sequence[Contrast], output: int) -> FindingRecord | None:
        """None if the figures of the whole table do not go the way that the sample's did."""
        values, counts = [], []
        y, weights = self.whole.y, self.whole.weights
        for contrast in contrasts:
            rows, cell = self._on_every_row.cells(contrast.context, contrast.splits)
            means = self.task.measures(y[rows], weights[rows], cell, 2 ** len(contrast.splits))[:, output]
            if means @ [1, -1, -1, 1][: len(means)] * np.sign(contrast.sizes[output]) <= 0:
                return None
            values += means.tolist()
            counts += np.bincount(cell).tolist()
        return FindingRecord(
            kind=kind,
            output=output,
            splits=[mark_of(self.model.tree, node) for contrast in contrasts for node in contrast.splits],
            among_all=kind == "one_sided" and contrasts[0].context == 0,
            values=values,
            rows=counts,
        )
