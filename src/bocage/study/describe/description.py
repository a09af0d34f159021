"""A tree as one reads it: its questions, its answers and its scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from bocage.data.schema import Target
from bocage.model.conditions import Condition, Rule, walk_tree
from bocage.model.folding import leaves_below, opened_splits, screenful
from bocage.model.model import Model, as_model
from bocage.model.monotonicity import Breach, find_breaches
from bocage.model.observations import Provenance, has_constraints
from bocage.model.record import PolicyRecord, RivalRecord, Source, score_in_view
from bocage.study.base.checks import check_limit
from bocage.study.base.result import Pictured, Style, own_studies
from bocage.study.base.scores import LEAST_SKILL, Score, still_ranks
from bocage.study.base.style import Names, Units, style_for
from bocage.study.describe.card import Card, describe_card
from bocage.study.describe.extras import NO_EXTRAS, NodeExtras, node_hits, node_intervals
from bocage.study.describe.findings import OneSided, Reversal, shown_findings
from bocage.study.describe.pruning import PruningTable, pruning_table
from bocage.study.describe.summary import Summary, summarise
from bocage.task.task import Task

_SMALLER_SIZES = 7


@dataclass(frozen=True)
class ShownNode:
    """A node as a description lists it, with the way to it and its training figures."""

    node: int
    depth: int
    condition: Condition | None
    rule: Rule
    #: Nothing is shown below it: it is a leaf, or stands for `n_leaves` folded ones.
    is_end: bool
    n_leaves: int
    #: The tree's estimate. The others are as in `NodeReading`.
    value: tuple[float, ...]
    observed: tuple[float, ...] | None
    rows: int
    weight: float
    #: On request, of the class that it shows: its rows, and the 95% interval of what was observed.
    hits: int | None = None
    interval: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Description(Pictured):
    """What `describe` finds in a single tree."""

    view = "description"

    task: Task
    roles: Mapping[str, str | None]
    depth: int
    #: In pre-order, left first.
    nodes: tuple[ShownNode, ...]
    provenance: Provenance
    scores: tuple[Score, ...]
    #: The `count` and `kind` of the folds behind the cross-validated score.
    folds: Mapping[str, Any]
    #: What smaller trees score, when this one is folded.
    smaller: PruningTable | None
    #: What a straight line could not follow, among the splits shown.
    reversals: tuple[Reversal, ...] = ()
    one_sided: tuple[OneSided, ...] = ()
    #: How an optimal search ended, and its training loss beside the greedy tree's.
    search: Mapping[str, Any] | None = None
    #: The columns that the tree asks about, and that `bocage fit` flagged as possible leaks.
    leaking: tuple[str, ...] = ()
    #: The model has no score of its own, as in format 1, so the folds' figure at its size stands in.
    at_fixed_size: bool = False
    #: The kinds of model that `bocage fit` found to be clearly better.
    rivals: tuple[RivalRecord, ...] = ()
    #: What the model's decision gives, if it has one and that was measured.
    policy: PolicyRecord | None = None
    extras: NodeExtras = NO_EXTRAS
    #: The monotonic constraints that its edits break. None unless it has both constraints and edits.
    breaches: tuple[Breach, ...] | None = None
    #: The rows whose score was in view while it was edited in the explorer.
    edited_in_view: Source | None = None

    @property
    def target(self) -> Target:
        return self.task.target

    @property
    def n_leaves(self) -> int:
        return self.nodes[0].n_leaves

    @property
    def is_folded(self) -> bool:
        return len(self.nodes) < 2 * self.n_leaves - 1

    @property
    def beats_average(self) -> bool:
        """Or at least ranks the rows better, if their level has drifted."""
        fair = [score for score in self.scores if score.source != "training"]
        return self.n_leaves > 1 and (
            not fair or not fair[-1].skill < LEAST_SKILL or still_ranks(fair[-1].drift)
        )


def describe(
    model: Any,
    *,
    max_leaves: int | Literal["auto"] | None = "auto",
    counts: bool = False,
    intervals: bool = False,
    leaf_numbers: bool = False,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Description | Card | Summary:
    """A tree's questions, answers and scores, and what in it a straight line could not follow.

    A scorecard gets its tables and its scale. A forest or boosting model gets a summary: its size, score and
    most useful columns.

    Parameters
    ----------
    model
        A fitted estimator.
    max_leaves
        A larger tree shows its most useful splits and folds the rest. "auto" is 20, or two per class if that
        is more. None shows all.
    counts, intervals, leaf_numbers
        A tree's text and picture also show each leaf's "k of n", the 95% interval of what it observed,
        and its number as `apply` gives it.
    lang, names, units
        "en" or "fr"; the name to display for a column, or for a `(column, level)` or `(target, class)`; and
        by column, the unit to print after its values. They override those of `model.with_display`.
    """
    fitted, style = as_model(model), style_for(model, lang, names, units, use="describe")
    extras = NodeExtras(counts, intervals, leaf_numbers)
    if fitted.ensemble and not any(extras):
        return describe_card(fitted, style) if fitted.family == "scorecard" else summarise(fitted, style)
    return describe_tree(fitted, max_leaves, style, extras)


def describe_tree(
    fitted: Model, max_leaves: int | Literal["auto"] | None, style: Style, extras: NodeExtras = NO_EXTRAS
) -> Description:
    max_leaves = screenful(fitted.task.n_outputs) if max_leaves == "auto" else max_leaves
    check_limit("max_leaves", max_leaves, 1)
    if home := fitted.task.home:
        return own_studies(home).describe_tree(fitted, max_leaves, style, extras)
    tree, sizes = fitted.tree, fitted.sizes
    nodes = _with_extras(shown_nodes(fitted, max_leaves), fitted, extras)
    is_checked = "edits" in fitted.record and has_constraints(fitted.settings)
    table = pruning_table(fitted) if sizes else None
    folded = table is not None and len(nodes) < tree.n_nodes
    used = {fitted.schema.names[position] for position in fitted.used_inputs}
    description = Description(
        task=fitted.task,
        roles=fitted.roles,
        depth=int(tree.depth[-1]),
        nodes=nodes,
        provenance=fitted.provenance,
        scores=() if table is None else _scores(fitted, table),
        folds=sizes.folds if sizes else {},
        smaller=table.thinned(_SMALLER_SIZES, tree.n_leaves) if folded and table else None,
        search=fitted.record.get("search"),
        leaking=tuple(leak["column"] for leak in fitted.record.get("leaks", ()) if leak["column"] in used),
        policy=fitted.record.get("policy"),
        at_fixed_size="cross_validated" not in fitted.record,
        rivals=tuple(rival for rival in fitted.record.get("rivals", ()) if rival["is_better"]),
        extras=extras,
        breaches=find_breaches(fitted) if is_checked else None,
        edited_in_view=score_in_view(fitted.record),
        style=style,
    )
    if not description.beats_average:
        return description
    reversals, one_sided = shown_findings(fitted, {node.node: node.rule for node in nodes})
    return replace(description, reversals=reversals, one_sided=one_sided)


def shown_nodes(model: Model, max_leaves: int | None) -> tuple[ShownNode, ...]:
    tree = model.tree
    steps = list(walk_tree(tree, model.schema, opened_splits(tree, max_leaves)))
    n_leaves: dict[int, int] = {}
    for step in reversed(steps):
        left = int(tree.left[step.node])
        n_leaves[step.node] = (
            leaves_below(tree, step.node) if step.is_leaf else n_leaves[left] + n_leaves[left + 1]
        )
    return tuple(
        ShownNode(
            step.node,
            step.depth,
            step.condition,
            step.rule,
            step.is_leaf,
            n_leaves[step.node],
            *model.figures_at(step.node),
        )
        for step in steps
    )


def _with_extras(nodes: tuple[ShownNode, ...], model: Model, extras: NodeExtras) -> tuple[ShownNode, ...]:
    numbers = [node.node for node in nodes]
    if extras.counts:
        hits = node_hits(model, numbers)
        nodes = tuple(replace(node, hits=own) for node, own in zip(nodes, hits, strict=True))
    if extras.intervals:
        intervals = node_intervals(model, numbers)
        nodes = tuple(replace(node, interval=own) for node, own in zip(nodes, intervals, strict=True))
    return nodes


def _scores(model: Model, table: PruningTable) -> tuple[Score, ...]:
    accuracy = float(table.train_accuracy[table.chosen])
    training = Score(
        "training", float(table.train_score[table.chosen]), accuracy=None if np.isnan(accuracy) else accuracy
    )
    if found := model.record.get("cross_validated"):
        return training, Score.of_record(found, model.record.get("drift"))
    skill, error, accuracy = (
        float(array[table.chosen]) for array in (table.cv_score, table.cv_error, table.cv_accuracy)
    )
    if np.isnan(skill):
        return (training,)
    return training, Score("cross-validated", skill, error, None if np.isnan(accuracy) else accuracy)
