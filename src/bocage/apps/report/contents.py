"""Every study that a report shows, each on as many rows as it can afford."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bocage.apps.report import budgets
from bocage.apps.report.headlines import Headline, headlines_of
from bocage.apps.report.other_trees import OtherTrees, find_other_trees
from bocage.apps.web.maps import TreeMap, best_planes, map_of
from bocage.apps.web.size_slider import (
    FEWEST_ROWS,
    MOST_SPLITS,
    RareLevels,
    SizeSlider,
    node_paths,
    slider_of,
)
from bocage.data.dataset import Dataset
from bocage.data.encoding import locate_columns
from bocage.data.frames import open_frame
from bocage.data.schema import Column
from bocage.errors import BocageError
from bocage.learn.findings.search import with_findings
from bocage.learn.observing import with_observations
from bocage.model.model import Model
from bocage.model.record import READABLE, RivalRecord, is_refined
from bocage.model.totals import subtree_totals
from bocage.study.base.held_out import bind_test, split_test
from bocage.study.base.refits import (
    as_it_stands,
    fair_models,
    folds_of,
    on_sample,
    why_no_refit,
    without_refit,
)
from bocage.study.base.result import Style
from bocage.study.base.rows import Rows, bind
from bocage.study.base.sampling import sample_of
from bocage.study.base.scores import LEAST_SKILL
from bocage.study.compare.comparison import ComparedModel, Comparison, compare_rows
from bocage.study.compare.rivals import rivals_of, rivals_on_folds, rivals_on_test
from bocage.study.describe.description import Description, describe_tree
from bocage.study.describe.distillation import Fidelity, distil_model, fidelity_of
from bocage.study.describe.pruning import PruningTable, pruning_table
from bocage.study.describe.rules import Rules, tree_rules
from bocage.study.evaluate.breakdown import Grouping, read_by
from bocage.study.evaluate.depths import DepthCurve, depth_curve_rows
from bocage.study.evaluate.evaluation import Evaluation, evaluate_rows
from bocage.study.evaluate.importance import Importance, importance_rows
from bocage.study.regions.mapped import MappedModel
from bocage.study.screening import Leak, find_leaks, identifier_kind
from bocage.study.splits.candidates import Splits
from bocage.study.splits.splits import CandidateScorer
from bocage.study.stability.stability import Stability, stability_rows

_CURVE_POINTS, _RIVAL_COLUMNS = 70, 8
_DEEPEST = 16


@dataclass(frozen=True, eq=False)
class ModelStudies:
    """What the report says of a model of any family. A study is None where so few rows do not allow it."""

    rows: Rows
    style: Style
    #: The rows that are refitted, which may be a sample of so many; and the test rows.
    refitted: Rows
    refits_sample: int | None
    tested: Rows | None
    evaluation: Evaluation
    #: The model against the average and a line, on all the rows that are scored.
    comparison: Comparison | None
    rivals: Sequence[RivalRecord]
    #: Boosting is left out of them, as it would take too long.
    skips_boosting: bool
    importance: Importance
    stability: Stability | None
    stability_sample: int | None
    leaks: Sequence[Leak]
    left_out_leaks: Sequence[str]
    #: Identifiers that the fit left out, and columns that look like them but that the model uses.
    left_out: Sequence[str]
    used_identifiers: Sequence[str]

    @property
    def has_test(self) -> bool:
        return self.tested is not None

    @property
    def line(self) -> ComparedModel | None:
        return self.comparison.models[-1] if self.comparison else None

    @property
    def beats_average(self) -> bool:
        return bool(self.rows.model.used_columns) and self.evaluation.scores["skill"].value > LEAST_SKILL


@dataclass(frozen=True, eq=False)
class ReportContents(ModelStudies):
    """Those studies, and the ones of the tree that the report draws."""

    #: The model or, for an ensemble, the tree distilled from it; and how well that mimics it.
    tree: Model
    fidelity: Fidelity | None
    description: Description
    slider: SizeSlider
    #: The page's allowance of splits, which its other parts scale with.
    most_splits: int
    maps: Sequence[TreeMap]
    #: By node of the slider.
    questions: Mapping[int, Splits]
    #: If only a sample, how many rows are behind the questions.
    questions_sample: int | None
    rare: RareLevels
    rules: Rules
    headlines: Sequence[Headline]
    pruning: PruningTable | None
    depths: DepthCurve | None
    other_trees: OtherTrees | None

    @cached_property
    def segment_numbers(self) -> dict[int, int]:
        """By leaf of the tree, from 1. A large tree lists its headline segments, and then its largest."""
        first = {headline.leaf.node for headline in self.headlines}
        ranked = sorted(self.rules.leaves, key=lambda leaf: (leaf.node not in first, -leaf.training.rows))
        kept = {leaf.node for leaf in ranked[: 2 * (self.most_splits + 1)]}
        listed = [leaf.node for leaf in self.rules.leaves if leaf.node in kept]
        return {node: number for number, node in enumerate(listed, 1)}

    @cached_property
    def drawn_numbers(self) -> dict[int, int]:
        """The same, by node of the slider."""
        numbers, own = self.segment_numbers, self.slider.own.tolist()
        return {node: numbers[leaf] for node, leaf in enumerate(own) if leaf in numbers}

    def drawn_node(self, node: int) -> int:
        """The slider's number for a node of the tree, or for the folded branch that holds it."""
        while node not in self.slider.own:
            node = int(self.tree.tree.parent[node])
        return int(np.flatnonzero(self.slider.own == node)[0])

    @property
    def cross_validated(self) -> float | None:
        """The one score of the tree that is shown, if it has one."""
        if self.fidelity is None and self.evaluation.basis.source == "cross-validated":
            return self.evaluation.scores["skill"].value
        score = self.tree.record.get("cross_validated")
        return score["skill"] if score else None


def study_model(
    model: Any,
    X: Any,
    y: Any,
    style: Style,
    *,
    test: Any = None,
    by: Any = None,
    ensembles: bool = True,
    **roles: Any,
) -> ModelStudies:
    rows = bind(model, X, y, **roles)
    fitted, data = rows.model, rows.data
    is_readable = fitted.family in READABLE
    tested = bind_test(model, data, test, y, roles)
    if tested is not None and not (by is None or isinstance(by, str)):
        raise BocageError("With test rows, by must be the name of one of their columns.")
    table = X if tested is None else split_test(test, y)[0]
    by_column = None if by is None else read_by(by, table, (tested or rows).data)

    taken = budgets.FOR_FOLDS.sample(data, fitted.family)
    main = without_refit(rows, taken) if is_readable else on_sample(rows, taken)
    # A readable model's own score takes one fit at most, so it is never that of a sample.
    scored = tested or (rows if is_readable else main)
    if by_column and scored is main and taken is not None:
        by_column = by_column[0], by_column[1].take(taken)
    grouping = by_column and Grouping(*by_column)
    can_fold, learnt = bool(folds_of(main).folds), rows if tested else scored
    can_compare, can_resample = can_fold or tested is not None, can_fold and not why_no_refit(fitted)
    wanted = rivals_of(fitted) if ensembles and can_compare else []
    rivals = [one for one in wanted if one.family != "boosting" or budgets.affords_boosting(data)]
    budget = budgets.FOR_A_TREE if fitted.ensemble is None else budgets.FOR_MANY_TREES
    resampled = budget.most_rows(data, fitted.family) if can_resample else None
    fair_models(scored)  # Fitted once, before the studies that share them start.
    found = _two_at_a_time(
        data,
        comparison=lambda: _against_baselines(learnt, tested, grouping, style) if can_compare else None,
        stability=lambda: _stability(rows, resampled, style) if can_resample else None,
        rivals=lambda: rivals_on_test(rows, tested, rivals) if tested else rivals_on_folds(scored, rivals),
        evaluation=lambda: evaluate_rows(scored, style, by=grouping),
        importance=lambda: _importance(scored, fitted, style),
    )
    recorded = fitted.record.get("leaks")
    leaks = find_leaks(data.without_formulas()) if recorded is None else [Leak(**leak) for leak in recorded]
    return ModelStudies(
        rows=rows,
        style=style,
        refitted=main,
        refits_sample=None if taken is None else len(taken),
        tested=tested,
        **found,
        skips_boosting=rivals != wanted and all(one["family"] != "boosting" for one in found["rivals"]),
        stability_sample=resampled,
        leaks=[leak for leak in leaks if leak.column in fitted.schema.names],
        left_out_leaks=[leak.column for leak in leaks if leak.column not in fitted.schema.names],
        left_out=[*fitted.record.get("identifiers", ()), *_left_out_text(fitted)],
        used_identifiers=_identifiers(fitted, X),
    )


def gather(
    model: Any,
    X: Any,
    y: Any,
    style: Style,
    *,
    axes: Sequence[str] = (),
    most_splits: int = MOST_SPLITS,
    **options: Any,
) -> ReportContents:
    """`options` are those of `study_model`."""
    studies = study_model(model, X, y, style, **options)
    rows, tested = studies.rows, studies.tested
    fitted, data = rows.model, rows.data
    single = fitted.ensemble is None
    tree = fitted if single else distil_model(fitted, data)
    if not single or (rows.is_training and fitted.observed is None):
        tree = with_observations(tree, data)
    if single and rows.is_training and "findings" not in tree.record:
        tree = with_findings(tree, data)
    rules = tree_rules(tree, style, tested or (rows if single else None), None, {}, None, None)
    headlines = headlines_of(rules) if studies.beats_average else []
    paths = node_paths(tree.tree)
    slider = slider_of(tree, data, most_splits, [paths[headline.leaf.node] for headline in headlines])

    most_scored, can_fold = budgets.FOR_QUESTIONS.most_rows(data), bool(folds_of(studies.refitted).folds)
    greedy = single and can_fold and not why_no_refit(fitted) and "search" not in fitted.record
    return ReportContents(
        **vars(studies),
        tree=tree,
        fidelity=None if single else fidelity_of(tree, style),
        description=describe_tree(tree, "auto", style),
        slider=slider,
        most_splits=most_splits,
        questions_sample=most_scored,
        rare=RareLevels(data),
        rules=rules,
        headlines=headlines,
        pruning=pruning_table(fitted) if fitted.sizes else None,
        **_two_at_a_time(
            data,
            other_trees=lambda: find_other_trees(rows, style) if single and can_fold else None,
            maps=lambda: _maps(tree, slider, data, X, axes),
            questions=lambda: _questions(sample_of(data, most_scored), slider, style) if single else {},
            depths=lambda: _depths(studies.refitted, tested, fitted, style) if greedy else None,
        ),
    )


def by_importance(model: Model) -> list[Column]:
    """The columns that a model uses, the most important first."""
    ranked = sorted(model.used_inputs, key=lambda at: -model.importances[at])
    return [model.schema.columns[at] for at in ranked]


def _two_at_a_time(data: Dataset, **studies: Callable[[], Any]) -> dict[str, Any]:
    """Their results by name. Most keep only one thread busy. The longest should come first."""
    results = data.threads.at_most(2).map(lambda study: study(), list(studies.values()))
    return dict(zip(studies, results, strict=True))


def _against_baselines(rows: Rows, test: Rows | None, by: Grouping | None, style: Style) -> Comparison:
    return compare_rows(rows, style, test=test, baselines=["average", "linear"], by=by)


def _importance(rows: Rows, model: Model, style: Style) -> Importance:
    """Of the model itself. An ensemble knows its training rows by heart, so it is refitted on folds."""
    found = importance_rows(rows, style, fair=as_it_stands(rows) if model.family in READABLE else None)
    own = {model.schema.names[at]: float(model.importances[at]) for at in model.used_inputs}
    used = (replace(one, impurity=own[one.column]) for one in found.columns if one.column in own)
    return replace(found, columns=tuple(used))


def _stability(rows: Rows, most_rows: int | None, style: Style) -> Stability:
    """Even on a sample, the questions that are sought are the model's own."""
    model, data = rows.model, sample_of(rows.data, most_rows)
    count = None if model.ensemble else budgets.affordable_resamples(data, is_refined(model.settings))
    return stability_rows(Rows(model, data), style, n_resamples=count)


def _maps(tree: Model, slider: SizeSlider, data: Dataset, table: Any, axes: Sequence[str]) -> list[TreeMap]:
    mapped = MappedModel.on_rows(slider.shown, data, open_frame(table), fewest_rows=FEWEST_ROWS)
    # A tree that asks nothing is mapped over the columns of its larger sizes.
    ranked = by_importance(tree) or by_importance(slider.shown)
    planes = best_planes(mapped, ranked, [mapped.column(name)[0] for name in axes])
    return [map_of(slider, mapped, plane) for plane in planes]


def _depths(rows: Rows, test: Rows | None, model: Model, style: Style) -> DepthCurve:
    depth = int(model.tree.depth.max())
    return replace(depth_curve_rows(rows, style, test=test, max_depth=_DEEPEST), model_depth=depth)


def _questions(data: Dataset, slider: SizeSlider, style: Style) -> dict[int, Splits]:
    if not slider.order:
        return {}
    tree = slider.shown.tree
    at_leaves = np.bincount(slider.shown.leaves(data.matrix, data.threads), minlength=tree.n_nodes)
    counts = subtree_totals(tree.left, at_leaves)
    measurer = CandidateScorer(Rows(slider.shown, data))
    nodes = [node for node in slider.order if counts[node] >= FEWEST_ROWS]
    return {
        node: measurer.at(
            node, points=_CURVE_POINTS, most_columns=_RIVAL_COLUMNS, lookalikes=False, style=style
        )
        for node in nodes
    }


def _left_out_text(model: Model) -> list[str]:
    return [column.name for column in model.schema.columns if column.left_out and column.kind.has_levels]


def _identifiers(model: Model, table: Any) -> list[str]:
    frame, names = open_frame(table), model.schema.names
    places = zip(model.used_inputs, locate_columns(frame, model.schema, model.used_inputs), strict=True)
    return [names[at] for at, place in places if identifier_kind(names[at], frame.values(place))]
