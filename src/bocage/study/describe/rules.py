"""A tree's leaves as a ranked list of rules, with what each claimed and what it holds on other rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Label
from bocage.errors import BocageError
from bocage.learn.copies import with_copies_grouped
from bocage.learn.observing import observe
from bocage.model.conditions import Rule, walk_tree
from bocage.model.folding import screenful
from bocage.model.levels import with_schema
from bocage.model.model import Model, as_model
from bocage.model.observations import ObservedTree, Provenance
from bocage.model.training_intervals import model_intervals
from bocage.study.base.checks import check_limit, require_tree
from bocage.study.base.result import Pictured, Style, own_studies
from bocage.study.base.rows import RemoteRows, Rows, bind
from bocage.study.base.style import Names, Units, style_for
from bocage.study.describe.card import Card, describe_card
from bocage.task.intervals import Interval
from bocage.task.task import Task

SCREENFUL = 30


@dataclass(frozen=True)
class Figures:
    """What some rows say of a rule. NaN stands for a figure that does not exist."""

    rows: int
    weight: float
    #: A class's rate, or a mean, a median or a rate per unit of exposure; then its 95% interval.
    #: In training, the interval allows for the search that found the rule.
    value: float
    low: float
    high: float
    #: The value over that of all the rows.
    lift: float
    #: With the rules ranked above it: the share of all the weight, and that of the class or of the total.
    covered: float
    captured: float


@dataclass(frozen=True)
class Leaf:
    """One rule, with its figures."""

    node: int
    rule: Rule
    #: The class whose rate the figures give. None for a number.
    label: Label | None
    training: Figures
    supplied: Figures | None
    #: The two intervals do not meet.
    contradicted: bool
    #: What the tree predicts here. All the other figures are observations.
    estimate: float


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Pictured):
    """What `rules` returns."""

    view = "rules"

    task: Task
    #: The class whose rate ranks the rules. None for a number, and where each rule follows its own answer.
    label: Label | None
    #: From the highest training value down; class by class where each rule follows its own answer.
    leaves: tuple[Leaf, ...]
    #: The same figures for all the rows together, where the rules share a label.
    overall: Leaf | None
    #: With estimates only, training figures are NaN but for their rows, and the estimates rank the rules.
    provenance: Provenance
    #: The rows that were given are the training table, so nothing here is held out.
    given_training: bool
    #: How many rules text and pictures show. None shows all.
    max_rules: int | None

    def __len__(self) -> int:
        return len(self.leaves)


def rules(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    label: Any = None,
    max_rules: int | Literal["auto"] | None = "auto",
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    event: Any = None,
    treatment: Any = None,
    strata: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Rules | Card:
    """A tree's leaves as rules, ranked, each with its rows, value, 95% interval, lift and capture.

    A scorecard gives its card, with what the rows show in each line beside the training figures.

    Parameters
    ----------
    model
        A fitted tree or scorecard.
    X, y
        Rows to check the rules on. `y` defaults to the target's column of `X`.
    label
        The class whose rate ranks the rules. By default the second of two; among more, each rule's answer.
    max_rules
        How many rules to print or draw. "auto" is 30, or two per class if that is more. `to_frame`
        holds them all.
    sample_weight, groups, exposure, time, event, treatment, strata
        As in `fit`.
    lang, names, units
        As in `describe`.
    """
    style = style_for(model, lang, names, units, use="rules")
    fitted = as_model(model)
    roles = {"sample_weight": sample_weight, "groups": groups, "exposure": exposure, "time": time}
    roles |= {"event": event, "treatment": treatment, "strata": strata}
    if max_rules == "auto":
        max_rules = max(SCREENFUL, screenful(fitted.task.n_outputs))
    check_limit("max_rules", max_rules, 1)
    if X is None and any(given is not None for given in (y, *roles.values())):
        raise BocageError("A target or a weight was given without its rows. Give X too.")
    if fitted.family == "scorecard":
        if isinstance(X, RemoteRows):
            raise BocageError("A scorecard's lines are checked on one machine. Give a sample of the rows.")
        return describe_card(
            fitted, style, label, None if X is None else bind(model, X, y, asked_only=True, **roles)
        )
    return tree_rules(model, style, X, y, roles, label, max_rules)


def tree_rules(
    model: Any, style: Style, X: Any, y: Any, roles: dict[str, Any], label: Any, max_rules: int | None
) -> Rules:
    fitted = as_model(model)
    require_tree(fitted, "rules")
    tree, task = fitted.tree, fitted.task
    focus = task.focus(label)
    if task.home:
        found = None if X is None else _find_leaves(model, X, y, roles)
        return own_studies(task.home).tree_rules(fitted, found, style, max_rules)
    ends = [step for step in walk_tree(tree, fitted.schema) if step.is_leaf]
    nodes = np.array([step.node for step in ends])
    labels = task.followed(tree.value[nodes], label)

    given_training, supplied = False, []
    if X is not None:
        data, reached, given_training = (
            X.find_leaves(model, y, roles) if isinstance(X, RemoteRows) else _find_leaves(model, X, y, roles)
        )
        if given_training:
            fitted = _observed_again(fitted, data, reached)
        else:
            place = np.zeros(tree.n_nodes, np.intp)
            place[nodes] = np.arange(len(nodes))
            supplied = [_LeafFigures.of_rows(data, task, place[reached], labels)]
    sources = [_LeafFigures.of_tree(fitted, nodes, labels), *supplied]
    ranking = tree.value[nodes, labels] if fitted.observed is None else sources[0].interval.value
    order = np.lexsort((-sources[0].rows, -ranking, np.argsort(task.shown_outputs)[labels]))
    ranked = [source.ranked(order, labels) for source in sources]

    def leaf(node: int, rule: Rule, index: int, figures: tuple[Figures, ...]) -> Leaf:
        training = figures[0]
        supplied = figures[1] if len(figures) > 1 else None
        apart = supplied is not None and (supplied.high < training.low or supplied.low > training.high)
        return Leaf(node, rule, task.label(index), training, supplied, apart, float(tree.value[node, index]))

    return Rules(
        task=task,
        label=task.label(focus),
        leaves=tuple(
            leaf(ends[at].node, ends[at].rule, labels[at], figures)
            for at, figures in zip(order.tolist(), zip(*ranked, strict=True), strict=True)
        ),
        overall=None if focus is None else leaf(0, (), focus, tuple(one.overall(focus) for one in sources)),
        provenance=fitted.provenance,
        given_training=given_training,
        max_rules=max_rules,
        style=style,
    )


def _observed_again(model: Model, data: Dataset, leaves: NDArray) -> Model:
    """The training rows may come with groups or weights that the fit lacked, or without those that it had."""
    tree = model.tree
    if model.observed is not None and (model.roles.keys() - {"time"}) - data.roles.keys():
        return model
    searched = tree if isinstance(tree, ObservedTree) else ObservedTree.of(tree, data.schema)
    observed = replace(searched, moments=observe(tree, model.task, data, leaves))
    return replace(model, trees=(observed,), sizes=None)


def _find_leaves(model: Any, X: Any, y: Any, roles: dict[str, Any]) -> tuple[Dataset, NDArray, bool]:
    """The rows, the leaf of each, and whether they are the training table."""
    if isinstance(X, Rows):
        rows = Rows(with_schema(as_model(model), X.data.schema), X.data)
    else:
        rows = bind(model, X, y, asked_only=True, **roles)
    leaves = rows.model.leaves(rows.data.matrix, rows.data.threads)
    return with_copies_grouped(rows.data), leaves, rows.is_training


@dataclass(frozen=True)
class _LeafFigures:
    """Per leaf; and `whole`, for all the rows, per class."""

    rows: NDArray
    weight: NDArray
    interval: Interval
    whole: Interval
    #: The leaves' values are parts of a total, as means are and medians are not.
    adds_up: bool

    @classmethod
    def of_tree(cls, model: Model, nodes: NDArray, labels: NDArray) -> "_LeafFigures":
        task, tree = model.task, model.tree
        own, whole = np.full((3, len(nodes)), np.nan), np.full((3, task.n_outputs), np.nan)
        if not isinstance(tree, ObservedTree):
            return cls(tree.rows[nodes], own[0], Interval(*own), Interval(*whole), task.adds_up)
        for output in np.unique(labels).tolist():
            by_node = np.array(model_intervals(model, output))
            own[:, labels == output], whole[:, output] = by_node[:, nodes[labels == output]], by_node[:, 0]
        observed = tree.observations(task).take(nodes)
        return cls(observed.rows, observed.weight, Interval(*own), Interval(*whole), task.adds_up)

    @classmethod
    def of_rows(cls, data: Dataset, task: Task, leaf: NDArray, labels: NDArray) -> "_LeafFigures":
        count, together = len(labels), np.zeros_like(leaf)
        own = task.row_intervals(data, leaf, count, labels[leaf])
        by_output = [task.row_intervals(data, together, 1, output) for output in range(task.n_outputs)]
        whole = Interval(*np.concatenate(by_output, axis=1))
        rows, weight = data.count_rows(leaf, count), np.bincount(leaf, data.weights, count)
        return cls(rows, weight, own, whole, task.adds_up)

    @cached_property
    def _bases(self) -> NDArray:
        """Per class, what lifts are ratios to. Ratios say nothing of a target that changes sign."""
        has_ratios = (self.whole.value > 0) & ~(self.interval.value < 0).any()
        return np.where(has_ratios, self.whole.value, np.nan)

    def overall(self, label: int) -> Figures:
        one = np.nan if np.isnan(self._bases[label]) else 1.0
        value, low, high = (float(array[label]) for array in self.whole)
        rows, weight = int(self.rows.sum()), float(self.weight.sum())
        covered = np.nan if np.isnan(weight) else 1.0
        return Figures(rows, weight, value, low, high, one, covered, one if self.adds_up else np.nan)

    def ranked(self, order: NDArray, labels: NDArray) -> list[Figures]:
        value, low, high = (array[order] for array in self.interval)
        labels, share = labels[order], self.weight[order] / self.weight.sum()
        lift = value / self._bases[labels]
        # A leaf without rows captures nothing, provided that there is anything to capture.
        parts = np.where(share > 0, share * lift, 0.0)
        parts[np.isnan(self._bases[labels]) | (not self.adds_up)] = np.nan
        new_class = np.flatnonzero(np.diff(labels)) + 1
        covered, captured = (
            np.concatenate([run.cumsum() for run in np.split(part, new_class)]).clip(max=1)
            for part in (share, parts)
        )
        arrays = (self.rows[order], self.weight[order], value, low, high, lift, covered, captured)
        return list(map(Figures, *(array.tolist() for array in arrays)))
