"""A survival tree's description, rules and evaluation, in place of those of other trees."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.learn.copies import with_copies_grouped
from bocage.learn.survival.prognoses import NodePrognoses, survival_by
from bocage.learn.survival.scoring import Forecasts
from bocage.model.conditions import Condition, Rule, walk_tree
from bocage.model.model import Model
from bocage.model.observations import Provenance
from bocage.model.record import Source
from bocage.model.survival import PrognosisRecord, SurvivalScoreRecord, from_figure
from bocage.study.base.refits import Basis, fair_models
from bocage.study.base.result import Pictured, Style
from bocage.study.base.rows import Rows
from bocage.study.base.scores import Score
from bocage.study.describe.description import Description, ShownNode, shown_nodes
from bocage.study.describe.extras import NodeExtras
from bocage.study.evaluate.breakdown import Grouping
from bocage.task.kaplan_meier import KaplanMeier, events_of
from bocage.task.scorer import Estimate
from bocage.task.task import Task

#: Calibration has at most so many bins, of about this many rows or more.
_MOST_BINS, _ROWS_PER_BIN = 5, 30


@dataclass(frozen=True)
class Prognosis:
    """What some rows of a node show. NaN stands for a figure that they cannot tell."""

    rows: int
    events: int
    #: Against all the rows.
    hazard_ratio: Estimate
    #: The time by which half have had the event. NaN where that, or an end of its interval, is not reached.
    median: Estimate
    #: The share without the event at the horizon.
    survival: Estimate
    #: Kaplan and Meier's, with its band, at as many of the model's times as the rows were followed for.
    curve: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def of(cls, n_rows: int, found: PrognosisRecord, curve: list[float]) -> "Prognosis":
        ratio, median, survival = map(
            from_figure, (found["hazard_ratio"], found["median"], found["survival"])
        )
        band = tuple(found["low"]), tuple(found["high"])
        return cls(int(n_rows), found["events"], ratio, median, survival, tuple(curve), *band)


@dataclass(frozen=True, kw_only=True)
class SurvivalScore(Score):
    """Its skill is the share of `overall_brier` that the tree removes."""

    concordance: Estimate
    #: Integrated from zero to `until`: of the tree, and of the one curve of all the scored rows.
    brier: Estimate
    overall_brier: Estimate
    until: float

    @classmethod
    def of(cls, found: SurvivalScoreRecord, source: Source) -> "SurvivalScore":
        own, overall = from_figure(found["brier"]), from_figure(found["overall_brier"])
        return cls(
            source,
            1 - own.value / overall.value if overall.value else np.nan,
            n_rows=found["n_rows"],
            concordance=from_figure(found["concordance"]),
            brier=own,
            overall_brier=overall,
            until=found["until"],
        )


@dataclass(frozen=True, kw_only=True)
class SurvivalNode(ShownNode):
    """Its value is the relative risk that the tree predicts."""

    prognosis: Prognosis


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SurvivalDescription(Description):
    """What `describe` finds in a survival tree."""

    view = "survival_description"

    nodes: tuple[SurvivalNode, ...]
    scores: tuple[SurvivalScore, ...]
    times: tuple[float, ...]
    horizon: float

    @property
    def beats_average(self) -> bool:
        fair = [score for score in self.scores if score.source != "training"]
        return self.n_leaves > 1 and not (fair and fair[-1].concordance.low <= 0.5)

    @property
    def has_rough_curves(self) -> bool:
        """On rows that it had not seen, its curves did worse than one curve for all."""
        fair = [score for score in self.scores if score.source != "training"]
        return bool(fair) and fair[-1].skill < 0


@dataclass(frozen=True)
class SurvivalRule:
    """A leaf, or all the rows, with what the training rows and any supplied ones show."""

    node: int
    rule: Rule
    #: What the tree predicts. All the other figures are observations.
    risk: float
    training: Prognosis
    supplied: Prognosis | None

    @property
    def contradicted(self) -> bool:
        """The two intervals of survival do not meet. A hazard ratio would also move with the other leaves."""
        own, other = self.training.survival, (self.supplied or self.training).survival
        return own.high < other.low or other.high < own.low


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalRules(Pictured):
    """What `rules` returns for a survival tree."""

    view = "survival_rules"

    task: Task
    #: From the highest risk down.
    leaves: tuple[SurvivalRule, ...]
    overall: SurvivalRule
    provenance: Provenance
    times: tuple[float, ...]
    horizon: float
    #: As in `Rules`.
    given_training: bool
    max_rules: int | None

    def __len__(self) -> int:
        return len(self.leaves)


@dataclass(frozen=True)
class SurvivalGroup:
    """Survival at the horizon in some rows: as predicted on average, and by Kaplan and Meier's estimate."""

    #: None for a bin of calibration.
    condition: Condition | None
    rows: int
    events: int
    predicted: float
    actual: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalEvaluation(Pictured):
    """What `evaluate` returns for a survival tree."""

    view = "survival_evaluation"

    task: Task
    basis: Basis
    horizon: float
    score: SurvivalScore
    #: The same in training, when `score` is cross-validated.
    training: SurvivalScore | None
    #: Rows binned by their predicted survival, in rising order.
    calibration: tuple[SurvivalGroup, ...]
    #: The column that `by` named, whether its groups are ranges, and those groups.
    by: str | None
    binned: bool
    groups: tuple[SurvivalGroup, ...]

    @property
    def scores(self) -> dict[str, Estimate]:
        return {name: getattr(self.score, name) for name in ("concordance", "brier", "overall_brier")}


def _in_training(model: Model, node: int) -> Prognosis:
    record = model.record["survival"]
    return Prognosis.of(model.tree.rows[node], record["prognoses"][node], record["curves"][node])


def describe_tree(model: Model, max_leaves: int | None, style: Style, extras: NodeExtras) -> Description:
    """A leaf always shows its events and its intervals, so of the `extras` only its number is optional."""
    record, tree = model.record["survival"], model.tree
    nodes = (
        SurvivalNode(
            **vars(replace(node, weight=float(tree.weight[node.node]))),
            prognosis=_in_training(model, node.node),
        )
        for node in shown_nodes(model, max_leaves)
    )
    used = {model.schema.names[position] for position in model.used_inputs}
    return SurvivalDescription(
        task=model.task,
        roles=model.roles,
        depth=int(tree.depth[-1]),
        nodes=tuple(nodes),
        provenance=model.provenance,
        scores=tuple(SurvivalScore.of(found, source) for source, found in record["scores"].items()),
        folds=model.folds,
        smaller=None,
        leaking=tuple(leak["column"] for leak in model.record.get("leaks", ()) if leak["column"] in used),
        extras=NodeExtras(leaf_numbers=extras.leaf_numbers),
        times=tuple(record["times"]),
        horizon=record["horizon"],
        style=style,
    )


def tree_rules(
    model: Model, found: tuple[Dataset, NDArray, bool] | None, style: Style, max_rules: int | None
) -> SurvivalRules:
    record, tree = model.record["survival"], model.tree
    supplied: list[Prognosis | None] = [None] * tree.n_nodes
    if found is not None and not found[2]:
        nodes = NodePrognoses(model, found[0], found[1], None)
        curves, prognoses = nodes.records(np.array(record["times"]), record["horizon"])
        supplied = list(map(Prognosis.of, nodes.moments.rows, prognoses, curves))

    def rule(node: int, conditions: Rule) -> SurvivalRule:
        return SurvivalRule(
            node, conditions, tree.value[node].item(), _in_training(model, node), supplied[node]
        )

    leaves = [rule(step.node, step.rule) for step in walk_tree(tree, model.schema) if step.is_leaf]
    return SurvivalRules(
        task=model.task,
        leaves=tuple(sorted(leaves, key=lambda leaf: -leaf.risk)),
        overall=rule(0, ()),
        provenance=model.provenance,
        times=tuple(record["times"]),
        horizon=record["horizon"],
        given_training=found is not None and found[2],
        max_rules=max_rules,
        style=style,
    )


def score_rows(model: Model, data: Dataset, source: Source) -> SurvivalScore:
    forecasts = Forecasts([(model, np.arange(data.n_rows))], data, with_copies_grouped(data).groups)
    return SurvivalScore.of(forecasts.score(), source)


def _ranks_in_fold(values: NDArray, fold: NDArray) -> NDArray[np.float64]:
    """As shares, the same for equal values.

    Folds differ by their own training rows, which mirror those held out. So ranks across the folds would
    gather the luckiest rows under the gloomiest predictions.
    """
    ranks = np.empty(len(values))
    for own in (fold == one for one in np.unique(fold)):
        _, level, counts = np.unique(values[own], return_inverse=True, return_counts=True)
        ranks[own] = (np.cumsum(counts) - counts / 2)[level] / own.sum()
    return ranks


def evaluate_rows(
    rows: Rows, style: Style, *, by: Grouping | None = None, cv: Any = None
) -> SurvivalEvaluation:
    model, data, fair = rows.model, rows.data, fair_models(rows, cv)
    forecasts = Forecasts(
        fair.folds, data, fair.plan.units if fair.plan else with_copies_grouped(data).groups
    )
    predicted, horizon = forecasts.at_horizon(), model.record["survival"]["horizon"]

    def group(condition: Condition | None, members: NDArray) -> SurvivalGroup:
        own = forecasts.data.take(members)
        table, mean = KaplanMeier(own), float(np.average(predicted[members], weights=own.weight))
        n_events = int(events_of(own).sum())
        return SurvivalGroup(condition, own.n_rows, n_events, mean, survival_by(table, table.band(), horizon))

    n_bins = int(np.clip(len(predicted) // _ROWS_PER_BIN, 1, _MOST_BINS))
    bins = (n_bins * _ranks_in_fold(predicted, forecasts.fold)).astype(np.intp)
    evaluation = SurvivalEvaluation(
        task=model.task,
        basis=fair.basis,
        horizon=horizon,
        score=SurvivalScore.of(forecasts.score(), fair.basis.source),
        training=score_rows(model, data, "training") if fair.plan else None,
        calibration=tuple(group(None, bins == at) for at in np.unique(bins)),
        by=None,
        binned=False,
        groups=(),
        style=style,
    )
    if by is None:
        return evaluation
    codes = by.codes[forecasts.rows]
    groups = tuple(group(by.conditions[code], codes == code) for code in np.unique(codes))
    return replace(evaluation, by=by.column.name, binned=by.binned, groups=groups)
