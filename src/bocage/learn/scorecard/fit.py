"""A scorecard, from a Dataset: searched for on a guide, sized by its folds, and put into whole points."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError, Setting
from bocage.learn.blas import one_blas_thread
from bocage.learn.choice import CandidateScores, choose
from bocage.learn.copies import with_copies_grouped
from bocage.learn.cross_validation import cross_validated
from bocage.learn.folds import Fold, side_by_side
from bocage.learn.refined.estimates import unexplained_share
from bocage.learn.refined.grower import Effort, RefinedGrower
from bocage.learn.refined.guide import Guide
from bocage.learn.refined.sizing import size_by_merit
from bocage.learn.refined.teacher import outcome_matrix
from bocage.learn.scorecard.draft import CardDraft, CardQuestion
from bocage.learn.scorecard.losses import LOSSES, SquaredProductLoss
from bocage.learn.scorecard.points import PointsMaker, empty_card
from bocage.learn.scorecard.search import CardSearch
from bocage.learn.settings import TreeSettings, check, is_count
from bocage.learn.tree.cart import plan_folds
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import build_tree, cells_of
from bocage.model.card import MOST_CARD_CLASSES, leaves_of, nodes_of_rows, plain_moments, turned_to_focus
from bocage.model.ensemble import apply_link
from bocage.model.levels import without_idle_formulas
from bocage.model.model import Model
from bocage.model.record import FEWEST_ROWS, CardRecord, settings_of

_USUAL_QUESTIONS, _MOST_QUESTIONS = 20, 100
#: A card asks about more columns than a tree does.
_COLUMNS_FOR_THE_MODEL, _COLUMNS_FOR_A_FOLD = 30, 20
#: A guide has at most this many rows for each real one.
_ROWS_PER_REAL_ROW = 25
#: Where a tree explains nothing, the teacher counts as much as this many real rows.
_TEACHER_ROWS = 30_000
_LEAST_NOISE = 1e-4
_EXCHANGE_ROUNDS = 2
#: A question adds one line to a card, where a tree's leaf lengthens a rule. It costs this share as much.
_PRICE_SHARE = 0.5
#: Points multiply an amount, instead of adding to it, where that leaves at most this share of the loss.
_PRODUCT_SHARE = 0.97
_MOST_BANDS = 10
#: A band of totals holds this many rows on average, at least.
_ROWS_PER_BAND = 25
#: The settings that a tree has too.
_SHARED = (
    "criterion",
    "min_samples_leaf",
    "pairs",
    "class_weight",
    "monotonic_cst",
    "categorical_features",
    "cv",
    "random_state",
    "n_jobs",
)


def fit_scorecard(data: Dataset, parameters: Mapping[str, Any]) -> Model:
    """With its cross-validated score, if any rows can be held out."""
    budget = parameters.get("max_questions", _USUAL_QUESTIONS)
    is_valid = is_count(budget, 1) and budget <= _MOST_QUESTIONS
    check("max_questions", budget, is_valid, f"a whole number from 1 to {_MOST_QUESTIONS}")
    grower = TreeGrower(data, _tree_settings(data, parameters), data.threads)
    plan, folds = plan_folds(grower, validate=True)
    threads = data.threads.stage("growing", data.n_rows + sum(len(fold.train) for fold in folds))

    def search(fold: Fold | None, share: ThreadBudget) -> _CardSizes:
        return _CardSizes(grower, None if fold is None else fold.train, int(budget), share)

    with one_blas_thread():
        whole, *of_folds = side_by_side(search, [None, *folds], data, threads)
        if not folds:
            return _finished(whole.model(0), data, budget)
        choice = choose(_scores(grower, of_folds, folds), whole.worthwhile, plan.advisers())
        model = _finished(whole.model(budget - choice.chosen), data, budget)
        models = [one.model(budget - less) for one, less in zip(of_folds, choice.by_fold, strict=False)]
    model = model.with_facts(folds={"count": len(plan.folds), "kind": plan.kind})
    return cross_validated(model, data, plan, models)


def quick_scorecard(data: Dataset, parameters: Mapping[str, Any], n_questions: int) -> Model:
    """Of a given size, by the quick search of a fold. It only predicts."""
    grower = TreeGrower(data.without_formulas(), _tree_settings(data, parameters), data.threads)
    with one_blas_thread():
        return _CardSizes(grower, np.arange(data.n_rows), n_questions, data.threads).model(n_questions)


def _tree_settings(data: Dataset, parameters: Mapping[str, Any]) -> TreeSettings:
    given = {"min_samples_leaf": FEWEST_ROWS} | {
        name: parameters[name] for name in _SHARED if name in parameters
    }
    if given.get("criterion") == "absolute_error":
        raise BocageError(
            "Medians do not add up as points do, so a scorecard cannot have ",
            Setting("criterion", "absolute_error"),
            ".",
        )
    if data.target.n_outputs > MOST_CARD_CLASSES:
        raise BocageError(
            f"A scorecard has a column of points for each class, up to {MOST_CARD_CLASSES}, but "
            f"{data.target.name!r} has {data.target.n_outputs:,} classes. Fit a tree, or merge some classes."
        )
    return TreeSettings.for_data(data, given | {"search": "refined"})


def _finished(model: Model, data: Dataset, budget: int) -> Model:
    model = without_idle_formulas(model).with_settings(max_questions=budget)
    return _with_observed_lines(turned_to_focus(model), data.with_formulas(model.schema.formulas))


def _scores(grower: TreeGrower, of_folds: list["_CardSizes"], folds: list[Fold]) -> CandidateScores:
    weight = np.ones(grower.data.n_rows) if grower.weight is None else grower.weight / grower.weight.max()
    losses = [sizes.losses(fold.test) for sizes, fold in zip(of_folds, folds, strict=True)]
    return CandidateScores.of_losses(losses, [weight[fold.test] for fold in folds], grower.task)


def _with_real_outcomes(guide: Guide, noise: float) -> Guide:
    """The more rows there are, and the less noise, the more of the weight their own outcomes take."""
    n_real = guide.data.n_rows
    share = n_real / (n_real + _TEACHER_ROWS * noise)
    labels, weight = guide.labels.copy(), guide.weight * (1 - share)
    weight[:n_real] += share * guide.data.weights
    own = share * guide.data.weights / weight[:n_real]
    labels[:n_real] += own[:, None] * (outcome_matrix(guide.data) - labels[:n_real])
    return replace(guide, labels=labels, weight=weight)


class _CardStarter(RefinedGrower):
    """Makes guides that suit a card."""

    def effort(self, is_final: bool) -> Effort:
        effort, data = super().effort(is_final), self.grower.data
        # Each row costs more for every class past two.
        affordable = effort.guide.n_rows * 4 // max(data.target.n_outputs + 2, 4)
        guide = effort.guide._replace(
            n_columns=_COLUMNS_FOR_THE_MODEL if is_final else _COLUMNS_FOR_A_FOLD,
            n_rows=min(affordable, _ROWS_PER_REAL_ROW * data.n_rows),
        )
        return effort._replace(guide=guide)


class _CardSizes:
    """The cards of some rows, at every number of questions. As candidates, they run from the largest."""

    def __init__(self, grower: TreeGrower, rows: NDArray | None, budget: int, threads: ThreadBudget) -> None:
        """`rows` are those of a fold, whose search is a quick one; or None for all."""
        self.budget, self.is_thorough = budget, rows is None
        starter: RefinedGrower = _CardStarter.of(grower)
        if grower.settings.pairs:
            starter, start = starter.start_with_formulas(threads, rows)
        else:
            start = starter.start(threads, rows)
        self.grower, self.rows = starter.grower, start.rows if self.is_thorough else start.sample
        self.search: CardSearch | None = None
        #: By number of questions allowed: the questions, and their effects.
        self.drafts: list[CardDraft] = []
        if start.guide is None:
            return
        noise = max(unexplained_share(start.greedy), _LEAST_NOISE)
        min_rows = grower.limits_for(len(start.rows), 1.0).min_leaf
        guide = _with_real_outcomes(start.guide, noise)
        search = CardSearch(guide, LOSSES[grower.task.link], noise, min_rows, threads)
        draft = search.grown(search.empty, budget)
        if search.loss.link == "identity" and grower.target[self.rows].min() > 0:
            other = CardSearch(guide, SquaredProductLoss, noise, min_rows, threads)
            product = other.grown(other.empty, budget)
            if other.loss.total(product.scores) < _PRODUCT_SHARE * search.loss.total(draft.scores):
                search, draft = other, product
        draft = search.improved(draft, _EXCHANGE_ROUNDS if self.is_thorough else 0, budget)
        self.search, self.merits = search, np.zeros(budget + 1)
        for size in range(budget, -1, -1):
            while len(draft.questions) > size:
                draft = search.smaller(draft)
            self.merits[budget - size] = search.empty.cost - draft.cost
            self.drafts.insert(0, replace(draft))  # Without the arrays that it has worked out.

    def losses(self, rows: NDArray) -> NDArray[np.float64]:
        """By candidate and row, in the grower's units."""
        grower, y = self.grower, self.grower.target[rows]
        if self.search is None:
            average = np.ldexp(build_tree({}, grower, self.rows).value[0], -grower.target_exponent)
            return np.tile(grower.task.losses(average[None], y), (self.budget + 1, 1))
        asked: dict[CardQuestion | None, CardQuestion] = {}
        for one in self.drafts[-1].questions:
            left = one.split.sends_left(cells_of(grower, one.split.position, rows))
            asked[one] = replace(one, left=left, parent=asked.get(one.parent))
        loss, losses = self.search.loss, []
        for draft in reversed(self.drafts):
            design = np.array([np.ones(len(rows)), *(asked[one].contrast for one in draft.questions)])
            scores = loss.centre + loss.unit * (draft.effects @ design).T
            losses.append(grower.task.losses(apply_link(loss.link, scores), y))
        return np.array(losses)

    def worthwhile(self, scores: CandidateScores) -> int:
        """The candidate past which questions add too little skill."""
        if self.search is None or not self.drafts[-1].questions:
            return self.budget
        return size_by_merit(
            self.merits, np.arange(self.budget, -1, -1) * _PRICE_SHARE, len(self.rows), scores
        )

    def model(self, n_questions: int) -> Model:
        grower, search = self.grower, self.search
        if search is None or not (draft := self.drafts[n_questions]).questions:
            trees, ensemble = empty_card(grower, self.rows)
        else:
            if self.is_thorough:
                draft = search.improved(draft, int(n_questions < self.budget), n_questions)
                draft = search.with_round_thresholds(draft, grower.schema)
            trees, ensemble = PointsMaker(search, grower, self.rows).card(draft)
        return Model(
            schema=grower.schema,
            task=grower.task,
            trees=trees,
            family="scorecard",
            ensemble=ensemble,
            settings=settings_of(grower.settings, _SHARED),
            roles=grower.data.roles,
            fingerprint=grower.data.fingerprint,
        ).with_class_weights(grower.class_factors)


def _with_observed_lines(model: Model, data: Dataset) -> Model:
    """With what the training rows showed: in each line, and by their total of points."""
    data = with_copies_grouped(data)
    task, lines, totals = model.task, [], np.zeros(data.n_rows)
    for tree, nodes in zip(model.trees, nodes_of_rows(model, data.matrix, data.threads), strict=True):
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
