"""Choosing a scorecard's questions: add the best, move thresholds, and exchange the weakest for others."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Schema
from bocage.engine.refined.state import N_FLAGS
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.refined.guide import Guide
from bocage.learn.refined.simplify import MOST_MOVED, is_fragile, rounder_thresholds
from bocage.learn.refined.teacher import outcome_matrix
from bocage.learn.scorecard.candidates import MOST_COLUMNS, MOST_LINES, CandidateFinder
from bocage.learn.scorecard.draft import CardDraft, CardQuestion, Questions, exchanged, group_tables, lines_of
from bocage.learn.scorecard.losses import CardLoss

#: The penalty on a squared effect, in units of what one question gains by chance.
_RIDGE = 2.0
#: A question below another is harder to read, so it counts for this share of its gain.
_NESTED_SHARE = 0.9
#: One look at the rows yields candidates for up to this many questions.
_QUESTIONS_PER_LOOK = 3
#: Each of those after the first must gain this share of what the first did.
_LATER_SHARE = 0.5
_SHORTLIST = 8
_SLIVER_SHARE, _SLIVER_ROWS = 0.04, 100
#: A round of exchanges adds so many questions, then takes as many away.
_EXCHANGED = 4
#: A question must lower the cost by this much for each row, or it fits rounding error.
_LEAST_GAIN = 1e-7
#: A round threshold may cost this many times what one question gains by chance.
_ROUNDING_COST = 0.3


class CardSearch:
    """Searches on one guide, under one loss."""

    def __init__(
        self, guide: Guide, loss: type[CardLoss], noise: float, min_rows: int, threads: ThreadBudget
    ) -> None:
        """`noise` is the share of the outcomes' variance that a tree leaves."""
        self.guide, self.min_rows, self.threads = guide, min_rows, threads
        #: A band between two others needs this many rows. In noisy data, a narrower one is a spike of chance.
        self.sliver = min(_SLIVER_SHARE * guide.data.n_rows, _SLIVER_ROWS) * min(2 * noise, 1)
        self.loss = loss(guide.labels, guide.weight)
        real = CardDraft.empty(loss(outcome_matrix(guide.data), guide.data.weights), 0.0)
        slope, curvature = real.derivatives
        #: What one question gains by chance on the real outcomes, for each score.
        self.chance = noise * (np.square(slope).sum() / (curvature.sum() or 1.0) or 1.0) / 2
        self.empty = CardDraft.empty(self.loss, _RIDGE * self.chance)
        n_scores = len(slope)
        self.finder = CandidateFinder(guide, n_scores, min_rows, self.chance * max(n_scores - 1, 1))

    def improved(self, draft: CardDraft, n_rounds: int, budget: int) -> CardDraft:
        """After some rounds of exchanges, which end at the first that gains nothing."""
        draft = self.with_thresholds_moved(draft)
        for _ in range(n_rounds):
            other = self.with_thresholds_moved(self.grown(draft, budget + _EXCHANGED))
            while len(other.questions) > budget:
                other = self.smaller(other)
            if other.cost > draft.cost - _LEAST_GAIN * self.guide.data.n_rows:
                break
            draft = other
        return draft

    def grown(self, draft: CardDraft, budget: int) -> CardDraft:
        """With the best questions added in turn, while any gains."""
        while len(draft.questions) < budget:
            self.threads.advance(0)
            larger = self._after_one_look(draft, min(budget, len(draft.questions) + _QUESTIONS_PER_LOOK))
            if larger is draft:
                break
            draft = larger
        return draft

    def _after_one_look(self, draft: CardDraft, budget: int) -> CardDraft:
        self.finder.read(draft)
        candidates = [*self.finder.on_their_own(draft.questions), *self.finder.below_others(draft.questions)]
        least = _LEAST_GAIN * self.guide.data.n_rows
        while candidates and len(draft.questions) < budget:
            gains = draft.gains(candidates) * [_NESTED_SHARE if one.parent else 1.0 for one in candidates]
            ranked = [at for at in np.argsort(-gains, kind="stable").tolist() if gains[at] > least]
            for rank, at in enumerate(ranked):
                if (larger := self._adding(draft, candidates[at])) is not None:
                    draft, least = larger, max(least, _LATER_SHARE * gains[at])
                    candidates = [candidates[other] for other in ranked[rank + 1 :][:_SHORTLIST]]
                    break
            else:
                break
        return draft

    def _adding(self, draft: CardDraft, question: CardQuestion) -> CardDraft | None:
        if not self._is_readable((*draft.questions, question), question):
            return None
        larger = draft.adding(question)
        return larger if larger.cost < draft.cost and not self._backward(larger) else None

    def smaller(self, draft: CardDraft, question: CardQuestion | None = None) -> CardDraft:
        """Without one last question, by default the weakest, and without any that this leaves unfit."""
        question = question or draft.weakest()
        draft, parent = draft.without(question), question.parent
        # A parent that is left alone joins its column's table, which it may spoil.
        if parent and parent.parent is None and not self._is_readable(draft.questions, parent):
            draft = draft.without(parent)
        return self.monotonic(draft)

    def monotonic(self, draft: CardDraft) -> CardDraft:
        while backward := self._backward(draft):
            draft = draft.without(backward[0])
        return draft

    def _backward(self, draft: CardDraft) -> list[CardQuestion]:
        """The questions whose effect goes against a constraint."""
        effects = zip(draft.questions, draft.effects[0, 1:], strict=True)
        return [
            question for question, effect in effects if self.guide.direction[question.column] * effect < 0
        ]

    def _is_readable(self, questions: Questions, changed: CardQuestion) -> bool:
        """Whether one question's table is small, with a line more than it has questions and rows in each."""
        table = next(table for table in group_tables(questions) if changed in table)
        if table[-1].parent:
            places = {(question.parent, question.on_left) for question in table}
            columns = {question.column for question in table}
            if len(places) < len(table) or len(table) >= MOST_LINES or len(columns) > MOST_COLUMNS:
                return False
        lines = lines_of(table, self.guide.data.n_rows)
        return len(lines) == len(table) + 1 and all(self._has_enough_rows(line, table) for line in lines)

    def _has_enough_rows(self, line: NDArray[np.bool_], table: Questions) -> bool:
        count, binning = np.count_nonzero(line), self.guide.binnings[table[0].column]
        if self.min_rows <= count < self.sliver and not (table[-1].parent or binning.by_level):
            bins = self.guide.bins[table[0].column, : len(line)][line]
            return bool(bins.min() == 0 or bins.max() >= binning.n_bins - 1)
        return bool(count >= self.min_rows)

    def with_thresholds_moved(self, draft: CardDraft) -> CardDraft:
        """Each threshold in turn goes where it suits the rows best, given all the effects."""
        for index in range(len(draft.questions)):
            question = draft.questions[index]
            if not math.isfinite(question.split.threshold):
                continue
            binning, bins = self.guide.binnings[question.column], self.guide.bins[question.column]
            by_bin = np.bincount(bins, self._cost_of_left(draft, question), binning.n_bins + 1)
            costs = np.cumsum(by_bin[: binning.n_bins - 1])
            best, own = int(costs.argmin()), int(np.searchsorted(binning.edges, question.split.threshold))
            if costs[best] < costs[own]:
                goes_left = np.arange(N_FLAGS) <= best
                goes_left[binning.n_bins] = question.split.missing_left
                moved = self.finder.question(question.column, goes_left)
                draft = self._exchanging(
                    draft, question, replace(question, split=moved.split, left=moved.left)
                )
        return self.monotonic(draft.fitted())

    def with_round_thresholds(self, draft: CardDraft, schema: Schema) -> CardDraft:
        """Each threshold at the roundest number that the rows cannot tell from it."""
        for index in range(len(draft.questions)):
            question = draft.questions[index]
            if not math.isfinite(question.split.threshold):
                continue
            cells = np.asarray(self.guide.matrix.columns[question.column], np.float64)
            costs = self._cost_of_left(draft, question)
            for threshold in rounder_thresholds(
                question.split.threshold, schema.columns[question.split.position]
            ):
                split = replace(question.split, threshold=threshold)
                left = split.sends_left(cells)
                n_moved = np.count_nonzero((left != question.left) & question.asked)
                is_harmless = (
                    n_moved <= MOST_MOVED * np.count_nonzero(question.asked)
                    and costs @ left - costs @ question.left <= _ROUNDING_COST * self.chance
                    and not is_fragile(threshold, cells)
                )
                if is_harmless:
                    rounder = self._exchanging(draft, question, replace(question, split=split, left=left))
                    if rounder is not draft:
                        draft = rounder
                        break
        return self.monotonic(draft.fitted())

    def _exchanging(self, draft: CardDraft, old: CardQuestion, new: CardQuestion) -> CardDraft:
        """The same draft if the new question would spoil its table."""
        questions = exchanged(draft.questions, old, new)
        return replace(draft, questions=questions) if self._is_readable(questions, new) else draft

    def _cost_of_left(self, draft: CardDraft, question: CardQuestion) -> NDArray[np.float64]:
        """Per row, how much more it loses on a question's left than on its right."""
        reversed_ = exchanged(draft.questions, question, replace(question, left=~question.left))
        scores = draft.scores.copy()
        for old, new, effect in zip(draft.questions, reversed_, draft.effects.T[1:], strict=True):
            if new is not old:
                scores += effect[:, None] * (new.contrast - old.contrast)
        rise = (self.loss.of_rows(scores) - self.loss.of_rows(draft.scores)) * self.loss.weight
        return np.where(question.left, -rise, rise)
