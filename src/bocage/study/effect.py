"""The description, the rules and the scores of an effect tree. Each figure says which rows it comes from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.errors import BocageError, Setting
from bocage.learn.effect.evidence import require_randomised
from bocage.learn.effect.experiment import Experiment
from bocage.learn.effect.measuring import Ranking, UpliftCurve, contrast, node_contrasts
from bocage.model.conditions import Condition, Rule, walk_tree
from bocage.model.effect import ContrastRecord, UpliftRecord, as_estimate
from bocage.model.model import Model
from bocage.model.record import Source
from bocage.study.base.result import Pictured, Style
from bocage.study.base.rows import Rows
from bocage.study.base.scores import Score
from bocage.study.describe.description import Description, ShownNode, shown_nodes
from bocage.study.describe.extras import NodeExtras
from bocage.study.evaluate.breakdown import Grouping
from bocage.task.effect import TreatmentEffect
from bocage.task.scorer import Estimate

#: Whether the effect differs between segments: the held-back rows say so, or do not; or the search found
#: none, or had too few rows to look.
Variation = Literal["confirmed", "unconfirmed", "none", "too_few_rows"]


@dataclass(frozen=True)
class ArmContrast:
    """The two arms among some rows. NaN stands for a figure that so few rows cannot give."""

    control_rows: int
    control_outcome: float
    treated_rows: int
    treated_outcome: float
    #: The treated outcome less the control's, adjusted for chance differences in the arms' columns.
    effect: Estimate

    @classmethod
    def of(cls, record: ContrastRecord) -> Self:
        control, treated = (math.nan if one is None else one for one in record["outcomes"])
        return cls(record["rows"][0], control, record["rows"][1], treated, as_estimate(record["effect"]))

    def contradicts(self, other: "ArmContrast") -> bool:
        return self.effect.high < other.effect.low or self.effect.low > other.effect.high


@dataclass(frozen=True, kw_only=True)
class Uplift(Score):
    """As `UpliftRecord`. Its source is "training" for the rows of that table that were held back."""

    area: Estimate
    share: float
    targeted: Estimate
    everyone: Estimate
    advantage: Estimate

    @classmethod
    def of(cls, record: UpliftRecord, source: Source) -> Self:
        return cls(
            source,
            math.nan,
            n_rows=record["n_rows"],
            area=as_estimate(record["area"]),
            share=record["share"],
            targeted=as_estimate(record["targeted"]),
            everyone=as_estimate(record["everyone"]),
            advantage=as_estimate(record["advantage"]),
        )


@dataclass(frozen=True)
class ExperimentFacts:
    """What every result says first."""

    treatment: str
    #: In all the training rows, or in all those that were supplied.
    overall: ArmContrast
    variation: Variation
    n_held_back: int
    #: The arms' outcomes are weighted means: by the user's weights, or to even out the strata.
    is_weighted: bool
    better: str
    cost: float
    #: What the overall estimate says of treating every row.
    is_worth_treating: bool
    #: Both ends of its interval say the same.
    is_clear: bool


def _facts(model: Model) -> ExperimentFacts:
    record, task = model.record["experiment"], cast(TreatmentEffect, model.task)
    variation: Variation = "too_few_rows" if record["too_few"] else "none"
    if uplift := record["uplift"]:
        variation = "confirmed" if as_estimate(uplift["area"]).low > 0 else "unconfirmed"
    overall = ArmContrast.of(record["nodes"][0])
    ends = np.array([overall.effect.low, overall.effect.high])
    return ExperimentFacts(
        is_clear=bool(np.isfinite(ends).all() and len(set(task.is_worth_treating(ends))) == 1),
        treatment=model.roles["treatment"] or "treatment",
        overall=overall,
        variation=variation,
        n_held_back=uplift["n_rows"] if uplift else 0,
        is_weighted=bool(model.roles.keys() & {"sample_weight", "strata"}),
        better="higher" if task.sign > 0 else "lower",
        cost=task.cost,
        is_worth_treating=bool(task.is_worth_treating(model.tree.value[0, 0])),
    )


@dataclass(frozen=True, kw_only=True)
class EffectNode(ShownNode):
    """A node, with what its held-back rows showed. The root has every row."""

    measured: ArmContrast
    is_worth_treating: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EffectDescription(Description):
    """What `describe` finds in an effect tree."""

    view = "effect_description"

    nodes: tuple[EffectNode, ...]
    scores: tuple[Uplift, ...]
    experiment: ExperimentFacts


def describe_tree(
    model: Model, max_leaves: int | None, style: Style, extras: NodeExtras
) -> EffectDescription:
    """Counts and intervals are always shown, so of the `extras` only leaf numbers add anything."""
    record, task = model.record["experiment"], cast(TreatmentEffect, model.task)
    nodes = tuple(
        EffectNode(
            **{item.name: getattr(node, item.name) for item in fields(node)},
            measured=ArmContrast.of(record["nodes"][node.node]),
            is_worth_treating=bool(task.is_worth_treating(node.value[0])),
        )
        for node in shown_nodes(model, max_leaves)
    )
    return EffectDescription(
        task=task,
        roles=model.roles,
        depth=int(model.tree.depth[-1]),
        nodes=nodes,
        provenance="estimated",
        scores=(Uplift.of(record["uplift"], "training"),) if record["uplift"] else (),
        folds={},
        smaller=None,
        extras=NodeExtras(False, False, extras.leaf_numbers),
        experiment=_facts(model),
        style=style,
    )


@dataclass(frozen=True)
class EffectSegment:
    """One leaf, as a rule."""

    node: int
    rule: Rule
    #: From all its training rows.
    estimate: float
    rows: int
    is_worth_treating: bool
    #: In its held-back rows; but in a tree of one leaf, in every training row.
    measured: ArmContrast
    supplied: ArmContrast | None
    #: The two intervals do not meet.
    contradicted: bool


@dataclass(frozen=True, eq=False, repr=False)
class EffectRules(Pictured):
    """What `rules` returns for an effect tree."""

    view = "effect_rules"

    task: TreatmentEffect
    experiment: ExperimentFacts
    #: Those that gain most come first.
    leaves: tuple[EffectSegment, ...]
    max_rules: int | None

    def __len__(self) -> int:
        return len(self.leaves)


def tree_rules(
    model: Model, found: tuple[Dataset, NDArray, bool] | None, style: Style, max_rules: int | None
) -> EffectRules:
    tree, task, supplied = model.tree, cast(TreatmentEffect, model.task), None
    if found is not None and not found[2]:
        experiment = _experiment(model, found[0])
        leaves, rows = found[1][experiment.places], np.arange(found[0].n_rows)
        supplied = list(map(ArmContrast.of, node_contrasts(experiment, tree, leaves, rows)))

    def segment(node: int, rule: Rule) -> EffectSegment:
        estimate, measured = (
            float(tree.value[node, 0]),
            ArmContrast.of(model.record["experiment"]["nodes"][node]),
        )
        other, worth = supplied[node] if supplied else None, bool(task.is_worth_treating(estimate))
        apart = other is not None and other.contradicts(measured)
        return EffectSegment(node, rule, estimate, int(tree.rows[node]), worth, measured, other, apart)

    segments = [segment(step.node, step.rule) for step in walk_tree(tree, model.schema) if step.is_leaf]
    segments.sort(key=lambda one: -task.sign * one.estimate)
    return EffectRules(task, _facts(model), tuple(segments), max_rules, style=style)


def _experiment(model: Model, data: Dataset) -> Experiment:
    """Other rows must be randomised too. Those that were treated on the model's advice are not."""
    if "groups" in model.roles and "groups" not in data.roles:
        name = model.roles["groups"]
        remedy = f"Keep their column {name!r} in the table" if name else "Give groups= again"
        raise BocageError(f"The model was fitted with groups, which its intervals need. {remedy}.")
    experiment = Experiment.of(data, model.settings["random_state"])
    if not model.learnt_from(data.fingerprint):
        require_randomised(experiment)
    return experiment


class JudgedRows(NamedTuple):
    """The rows of a table that can judge a model fairly, in the order of estimates that did not see them."""

    experiment: Experiment
    rows: NDArray[np.intp]
    ranking: Ranking


def judged_rows(given: Rows) -> JudgedRows:
    """Of the training table, those that were held back. Of any other, all."""
    model, record = given.model, given.model.record["experiment"]
    experiment = _experiment(model, given.data)
    leaves = model.leaves(experiment.data.matrix, experiment.data.threads)
    rows, estimates = np.arange(len(leaves)), model.tree.value[:, 0]
    if given.is_training and record["uplift"]:
        rows, estimates = np.flatnonzero(experiment.held_back), np.array(record["chosen_estimates"])
        _require_same_rows(node_contrasts(experiment, model.tree, leaves, rows)[1:], record["nodes"][1:])
    return JudgedRows(experiment, rows, Ranking(experiment, rows, estimates[leaves[rows]], model.task))


def _require_same_rows(found: list[ContrastRecord], kept: list[ContrastRecord]) -> None:
    own, other = (
        np.array([[*one["rows"], *one["outcomes"]] for one in side], float) for side in (found, kept)
    )
    if not np.allclose(own, other, rtol=1e-6, atol=0, equal_nan=True):
        raise BocageError(
            "These are the training rows, but those that were held back cannot be found again. Give them in "
            "the order of the fit, with the same weights, groups and strata."
        )


def held_back_rows(given: Rows) -> NDArray[np.bool_]:
    """For each of the caller's rows. A tree of one leaf needs none."""
    if not given.is_training:
        raise BocageError("Only rows of the training table were held back, and this is another table.")
    judged, kept = judged_rows(given), given.data.kept
    held = np.zeros(given.data.n_rows, bool)
    held[judged.experiment.places[judged.rows]] = given.model.tree.n_leaves > 1
    return held if kept is None else np.isin(np.arange(len(kept)), np.flatnonzero(kept)[held])


def score_rows(model: Model, data: Dataset, source: Source) -> Uplift:
    return Uplift.of(judged_rows(Rows(model, data)).ranking.record(), source)


@dataclass(frozen=True)
class EffectGroup:
    """The judged rows that share a level of a column, or a range of its values."""

    condition: Condition
    measured: ArmContrast
    predicted: float


@dataclass(frozen=True, eq=False, repr=False)
class EffectEvaluation(Pictured):
    """What treating rows in the order of an effect tree gains."""

    view = "effect_evaluation"

    task: TreatmentEffect
    experiment: ExperimentFacts
    #: In all the rows that were given.
    overall: ArmContrast
    uplift: Uplift
    curve: UpliftCurve
    #: The column of the `groups`, if there are any, and whether each is a range of its values.
    by: str | None
    binned: bool
    groups: tuple[EffectGroup, ...]

    @property
    def scores(self) -> Mapping[str, Estimate]:
        return {name: getattr(self.uplift, name) for name in ("area", "targeted", "everyone", "advantage")}


def evaluate_rows(
    given: Rows, style: Style, *, by: Grouping | None = None, cv: Any = None
) -> EffectEvaluation:
    if cv is not None:
        raise BocageError("An effect tree is judged on its held-back rows. Leave out ", Setting("cv"), ".")
    experiment, rows, ranking = judged_rows(given)
    groups = []
    if by is not None:
        codes = by.codes[experiment.places[rows]]
        for code in np.unique(codes).tolist():
            own = codes == code
            predicted = float(np.average(ranking.estimates[own], weights=ranking.scorer.weight[own]))
            groups.append(
                EffectGroup(by.conditions[code], ArmContrast.of(contrast(experiment, rows[own])), predicted)
            )
    return EffectEvaluation(
        task=cast(TreatmentEffect, given.model.task),
        experiment=_facts(given.model),
        overall=ArmContrast.of(contrast(experiment, np.arange(given.data.n_rows))),
        uplift=Uplift.of(ranking.record(), given.source),
        curve=ranking.curve(),
        by=by.column.name if by else None,
        binned=bool(by and by.binned),
        groups=tuple(groups),
        style=style,
    )
