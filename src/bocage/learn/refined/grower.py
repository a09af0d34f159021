"""Growing a table's refined trees: one by lookahead on a guide, and one greedily in case that does better."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.formulas import Formula
from bocage.data.schema import Schema
from bocage.engine.cart import state
from bocage.engine.cart.grower import root_merits
from bocage.engine.nodes import Tree
from bocage.engine.refined.lookahead import Breadth
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.pairs.folds import grow_with_pairs
from bocage.learn.pairs.greedy import formulas_of_rows
from bocage.learn.pairs.proposal import FOR_A_FOLD, FOR_THE_MODEL
from bocage.learn.refined import estimates
from bocage.learn.refined.formulas import formulas_of_guide, with_formulas
from bocage.learn.refined.guide import Guide, GuideSize
from bocage.learn.refined.search import SPARE_QUESTIONS, LookaheadSearch, outline_from, search_table
from bocage.learn.refined.simplify import Simplifier
from bocage.learn.refined.sizing import leaf_price, merit_by_size
from bocage.learn.refined.stakes import by_stakes, with_merit_of_stakes
from bocage.learn.refined.teacher import TeacherSize
from bocage.learn.settings import MOST_SEARCHED_CLASSES
from bocage.learn.tree.cart import MOST_CLASSES_ALL_FOLDS, plan_folds, pruned_model
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import build_tree
from bocage.learn.tree.subtrees import with_settings
from bocage.learn.tree.validation import grow_with_folds
from bocage.model.model import Model
from bocage.model.sizes import Sizes

#: A teacher has nothing to tell from fewer rows, and little to add to more.
_FEWEST_TAUGHT, _MOST_TAUGHT = 30, 15_000
#: From this many rows, a search on the real outcomes alone may beat one on a teacher's.
_FEWEST_UNTAUGHT = 1_500
#: Past this many rows a smooth model adds nothing, and made-up rows only bend the links between columns.
_SMALL_TABLE = 5_000
#: A teacher reads at most this many cells.
_TEACHER_CELLS = 600_000
#: Under absolute error, the search clips this share of the outcomes at each end.
_CLIPPED_SHARE = 0.025
#: What a tree gains by chance for each of its leaves, in rows' worth of loss.
_OPTIMISM_PER_LEAF = 13
#: The same among formulas, which were themselves chosen on these rows.
_OPTIMISM_WITH_FORMULAS = 30
#: So many levels of a tree on the real outcomes propose the formulas that a teacher reads.
_TAUGHT_LEVELS = 2
#: The search guesses the price of a leaf before any fold has spoken, and errs on the side of more leaves.
_PRICE_MARGIN = 0.8


class Effort(NamedTuple):
    """How much work goes into one tree."""

    guide: GuideSize
    breadth: Breadth
    #: The most real rows that the search reads, where each has one sum.
    n_rows: int


#: For the model's own tree: with a teacher, and on a table that is too large to need one.
THOROUGH = Effort(GuideSize(20, 127, 14_000, TeacherSize(200, 40, 100, True)), Breadth(20, 4), _MOST_TAUGHT)
THOROUGH_AT_SCALE = Effort(GuideSize(12, 127, 0, None), Breadth(6, 1), 60_000)
#: For folds and resamples. Their trees are a little worse, so their score flatters nothing.
QUICK = Effort(GuideSize(14, 63, 4_000, TeacherSize(200, 12, 40, False)), Breadth(3, 0), _MOST_TAUGHT)
QUICK_AT_SCALE = Effort(GuideSize(10, 63, 0, None), Breadth(3, 0), 15_000)


def fit_refined(grower: TreeGrower, *, validate: bool) -> Model:
    data, settings = grower.data, grower.settings
    plan, folds = plan_folds(grower, validate)
    threads = data.threads.stage("growing", data.n_rows + sum(len(fold.train) for fold in folds))
    threads = threads.at_most(1) if grower.task.n_outputs > MOST_CLASSES_ALL_FOLDS else threads
    refined = RefinedGrower.of(grower)
    if settings.pairs:
        return pruned_model(*grow_with_pairs(refined.grow_with_formulas, grower, folds, threads), plan)
    return pruned_model(grower, *grow_with_folds(refined.grow, grower, folds, threads), plan)


class SearchStart(NamedTuple):
    """What a search starts from."""

    effort: Effort
    is_final: bool
    rows: NDArray
    greedy: Tree
    #: The real rows of the guide, if there is one.
    sample: NDArray
    guide: Guide | None


class RefinedGrower:
    """Grows refined trees on the rows of a table that is ranked once."""

    def __init__(self, grower: TreeGrower, budget: int, *, is_spent: bool) -> None:
        """`is_spent` says that the whole budget will be kept, so that no leaf has a price of its own."""
        self.grower, self.budget, self.is_spent = grower, budget, is_spent
        self.greedy = with_settings(grower, max_leaf_nodes=budget + SPARE_QUESTIONS)
        self.by_entropy = grower.criterion in (state.ENTROPY, state.POISSON)
        #: Columns that are drawn at random cannot also be chosen by a search.
        self.searches = (
            grower.task.n_outputs <= MOST_SEARCHED_CLASSES and grower.settings.max_features is None
        )
        self.spread = _spread(grower)

    @classmethod
    def of(cls, grower: TreeGrower) -> "RefinedGrower":
        """With the budget of its settings. How the tree is then pruned has no bearing on its search."""
        settings = grower.settings
        return cls(grower, settings.budget(grower.task.n_outputs), is_spent=bool(settings.max_leaf_nodes))

    def grow(self, threads: ThreadBudget, rows: NDArray | None = None) -> Tree:
        """The tree of all the rows, with its questions in their simplest form; or a quick one of some."""
        return self._grow_from(self.start(threads, rows), threads)

    def grow_with_formulas(self, threads: ThreadBudget, rows: NDArray | None) -> tuple[Tree, Schema]:
        """As `grow`, with the formulas that these rows propose. The schema numbers the tree's columns."""
        paired, start = self.start_with_formulas(threads, rows)
        return paired._grow_from(start, threads), paired.grower.schema

    def start_with_formulas(
        self, threads: ThreadBudget, rows: NDArray | None
    ) -> tuple["RefinedGrower", SearchStart]:
        """A grower with the formulas that these rows propose, and its start."""
        size = FOR_THE_MODEL if rows is None else FOR_A_FOLD
        # A teacher blurs a sharp slanted boundary, so it is given those that the real outcomes make plain.
        first = formulas_of_rows(
            self.grower, rows, size._replace(depth=_TAUGHT_LEVELS) if self.searches else size
        )
        taught = self._with_formulas(first)
        start, more = taught.start(threads, rows), []
        if start.guide is not None:
            noise = estimates.unexplained_share(start.greedy)
            more = formulas_of_guide(start.guide, taught.grower, noise, len(start.rows), size)
        if start.guide is None or not more:
            return taught, start
        paired = self._with_formulas(first + more)
        start = start._replace(
            greedy=paired.greedy.grow(replace(threads, report=None), rows),
            guide=with_formulas(start.guide, more, paired.grower.schema, start.effort.guide.n_bins),
        )
        return paired, start

    def _with_formulas(self, formulas: list[Formula]) -> "RefinedGrower":
        return type(self)(self.grower.with_formulas(formulas), self.budget, is_spent=self.is_spent)

    def effort(self, is_final: bool) -> Effort:
        # The whole table decides, so that its folds are grown as its own tree is.
        at_scale = self.grower.data.n_rows > _MOST_TAUGHT
        return ((QUICK_AT_SCALE, THOROUGH_AT_SCALE) if at_scale else (QUICK, THOROUGH))[is_final]

    def start(self, threads: ThreadBudget, rows: NDArray | None) -> SearchStart:
        grower, is_final = self.grower, rows is None
        effort = self.effort(is_final)
        greedy = self.greedy.grow(threads, rows)
        rows = np.arange(grower.data.n_rows) if rows is None else rows.astype(np.intp)
        rows = rows if grower.weight is None else rows[grower.weight[rows] > 0]
        if greedy.n_leaves == 1 or not self.searches:
            return SearchStart(effort, is_final, rows, greedy, rows, None)
        sample = self._sample(rows, effort.n_rows * 4 // max(grower.task.n_outputs + 2, 4))
        return SearchStart(
            effort, is_final, rows, greedy, sample, self._guide(sample, greedy, effort.guide, threads)
        )

    def _grow_from(self, start: SearchStart, threads: ThreadBudget) -> Tree:
        grower, rows, greedy, guide = self.grower, start.rows, start.greedy, start.guide
        if greedy.n_leaves == 1:
            return greedy
        searched = guide and self._search(start, guide, threads)
        tree = self._finish(searched or greedy, guide, guided=searched is not None)
        if not start.is_final:
            return tree
        outline = Simplifier(tree, grower, rows, grower.limits_for(len(rows), 1.0).min_leaf).outline()
        simpler = build_tree(outline, grower, rows)
        if searched is None and simpler.n_nodes == tree.n_nodes:
            simpler = replace(simpler, merit=tree.merit)  # These are charged for a column's many levels.
        return self._finish(simpler, guide, guided=searched is not None)

    def _search(self, start: SearchStart, guide: Guide, threads: ThreadBudget) -> Tree | None:
        """The best tree that lookahead finds, unless the greedy one is plainly better."""
        effort, is_final, rows, greedy, sample, _ = start
        grower, noise = self.grower, estimates.unexplained_share(greedy)
        explained, limits = max(1 - noise, 1e-12), grower.limits_for(len(rows), float(len(sample)))
        price = 0.0 if self.is_spent else _PRICE_MARGIN * leaf_price(explained, len(rows))
        # A tree has fitted the noise of the rows that measure it, unless a teacher stood in between.
        optimism = noise * (_OPTIMISM_WITH_FORMULAS if grower.schema.derived else _OPTIMISM_PER_LEAF)
        # The greedy tree is the fallback, for rules so sharp that bins and teachers blur them.
        best, most = None, self._worth(greedy, price + 1.3 * optimism / len(rows))
        also_untaught = is_final and guide.taught and len(sample) >= _FEWEST_UNTAUGHT
        for one in (guide, guide.untaught()) if also_untaught else (guide,):
            table = search_table(by_stakes(one, grower.task), limits, self.by_entropy, noise)
            search = LookaheadSearch(table, threads)
            cuts = search.run(self.budget, effort.breadth, price / explained)
            tree = build_tree(outline_from(cuts, one), grower, rows if is_final else sample)
            worth = self._worth(tree, price + (0.0 if one.taught else optimism / tree.rows[0]))
            if worth > most:
                best, most = tree, worth
        return best

    def _worth(self, tree: Tree, price: float) -> float:
        """The merit of its best subtree within the budget, less the price of its questions."""
        sizes = Sizes(with_merit_of_stakes(tree, self.grower.task), self.grower.task)
        worth = merit_by_size(sizes) - price * (sizes.n_leaves - 1)
        return float(worth[sizes.n_leaves <= self.budget].max())

    def _sample(self, rows: NDArray, most: int) -> NDArray:
        if len(rows) <= most:
            return rows
        return rows[
            np.random.default_rng(self.grower.settings.random_state).random(len(rows)) < most / len(rows)
        ]

    def _guide(self, rows: NDArray, greedy: Tree, size: GuideSize, threads: ThreadBudget) -> Guide:
        grower = self.grower
        y, weight = (
            grower.target[rows],
            None if grower.weight is None else grower.weight[rows] / grower.weight.max(),
        )
        if not grower.task.adds_up:
            y = np.clip(y, *np.quantile(y, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]))
        data = Dataset(
            grower.schema,
            grower.data.matrix.take(rows),
            grower.data.target,
            y,
            None if weight is None else weight / weight.mean(),
            threads=replace(threads, report=None),
        )
        teacher = size.teacher if len(rows) >= _FEWEST_TAUGHT else None
        if teacher is not None:
            teacher = teacher._replace(
                n_columns=min(teacher.n_columns, _TEACHER_CELLS // len(rows)),
                additive=teacher.additive and len(rows) < _SMALL_TABLE,
                loss="poisson" if grower.criterion == state.POISSON else None,
            )
        usefulness, seed = self._usefulness(rows, greedy), grower.settings.random_state
        return Guide.of(
            data,
            grower.direction,
            usefulness,
            estimates.unexplained_share(greedy),
            size._replace(teacher=teacher, n_rows=size.n_rows if len(rows) < _SMALL_TABLE else 0),
            seed,
        )

    def _usefulness(self, rows: NDArray, greedy: Tree) -> NDArray:
        """The greedy tree's columns come first. A column of many levels must have earned its charge."""
        arrays, _ = self.grower.training_arrays(rows)
        at_root = np.maximum(root_merits(arrays, self.grower.limits(arrays)), 0)
        asked = np.bincount(greedy.column[greedy.splits], minlength=len(at_root)) > 0
        admitted = np.where(self.grower.split_kind == state.MANY_LEVELS, 0.0, 1e-9)
        return asked + 1e-3 * at_root / (at_root.max() or 1.0) + admitted

    def _finish(self, tree: Tree, guide: Guide | None, *, guided: bool) -> Tree:
        """From a tree of observed values to one of estimates, within the budget and the user's limits."""
        grower, observed = self.grower, tree.value
        if tree.n_leaves == 1:
            return tree
        allowed = self._allowed(tree)
        tree = with_merit_of_stakes(tree, grower.task)
        if guide is not None and guide.taught:
            nodes = estimates.GuidedNodes(tree, guide, grower)
            stakes = by_stakes(guide, grower.task)
            at_stake = nodes if stakes is guide else estimates.GuidedNodes(tree, stakes, grower)
            gains, total = at_stake.gains(self.by_entropy), tree.merit.sum()
            tree = estimates.smoothed(tree, nodes, grower.target_exponent) if grower.task.adds_up else tree
            tree = replace(tree, merit=gains * (total / (gains.sum() or 1.0))) if guided else tree
        if grower.direction.any():
            tree = estimates.constrained(tree, grower.direction)
        if grower.criterion == state.POISSON:
            allowed &= np.minimum(tree.value[tree.left, 0], tree.value[tree.left + 1, 0]) > 0
        may_end = estimates.tells_two_stories(tree, observed, self.spread)
        return estimates.best_subtree(tree, self.budget, allowed, may_end)

    def within_limits(self, tree: Tree) -> Tree:
        """What is kept of a tree whose figures were taken afresh, from more rows than it was grown on."""
        return self._finish(tree, None, guided=False)

    def _allowed(self, tree: Tree) -> NDArray[np.bool_]:
        limits = self.grower.limits_for(int(tree.rows[0]), float(tree.weight[0]))
        rows, weight = (
            np.minimum(array[tree.left], array[tree.left + 1]) for array in (tree.rows, tree.weight)
        )
        allowed = (tree.rows >= limits.min_split) & (rows >= limits.min_leaf)
        allowed &= weight >= limits.min_leaf_weight * (1 - 1e-12)
        if least := self.grower.settings.min_impurity_decrease:
            allowed &= tree.merit * tree.impurity[0] >= least
        return allowed


def _spread(grower: TreeGrower) -> float:
    """The mean distance of an outcome from the average, for a number or for the commonest class."""
    task, y = grower.task, grower.target
    weight = np.ones(len(y)) if grower.weight is None else grower.weight / grower.weight.max()
    means = task.totals(y, weight, np.zeros(len(y), np.intp), 1)[0] / weight.sum()
    distances = np.abs(task.outcomes(y, int(means.argmax())) - means.max())
    return math.ldexp(float(np.average(distances, weights=weight)), grower.target_exponent) or 1.0
