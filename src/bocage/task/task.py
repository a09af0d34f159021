"""What is being predicted. All that depends on it is asked of a Task, and worked out nowhere else.

*Estimates* have a row per row of a table: its class probabilities, or its one number. An *output* is one of
their columns: a class's index, or 0.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Label, Target
from bocage.engine.nodes import Tree
from bocage.errors import BocageError, Setting
from bocage.task.decision import Decision, read_costs
from bocage.task.intervals import Interval
from bocage.task.moments import Moments, Total
from bocage.task.scales import EffectScale, MeanScale
from bocage.task.scorer import Estimate, Scorer, area_under_curve
from bocage.task.sums import ScoreSums

#: What an estimate is. Views choose their words and their format by it.
Measure = Literal["share", "mean", "median", "quantile", "rate", "hazard", "effect", "effect on a rate"]
#: How scores that add up become estimates.
Link = Literal["identity", "exp", "logistic", "softmax"]


@dataclass(frozen=True)
class Task(ABC):
    """A target, and the loss that its estimates aim at."""

    target: Target
    #: How a class is chosen, if it is not simply the likeliest.
    decision: Decision | None = field(default=None, kw_only=True)

    #: The criteria that a tree may be grown by, with the engine's code for each. The first is the usual one.
    criteria: ClassVar[Mapping[str, int]]
    #: Whether its target is read as classes, and its estimator is a classifier.
    classifies: ClassVar[bool] = False
    #: Whether the leaves' values are parts of a total, as means are and medians are not.
    adds_up: ClassVar[bool] = True
    #: Whether the nodes of a tree that was grown on equal rows hold the standard errors of their values.
    nodes_hold_errors: ClassVar[bool] = False
    #: Whether a value says how much its rows vary, as a share or a count does and a mean does not.
    value_sets_spread: ClassVar[bool] = False
    #: How many average rows a small group's mean needs beside its own, for its loss to stay finite.
    prior_rows: ClassVar[int] = 0
    #: Effects that add up on any of these scales do not interact. The first is the target's own.
    effect_scales: ClassVar[tuple[EffectScale, ...]] = (MeanScale(),)
    #: The usual `max_features` of a forest.
    forest_max_features: ClassVar[str | None] = None
    #: The only studies and formats that have a meaning for the task, and what its refusals call its model.
    #: None refuses nothing.
    uses: ClassVar[tuple[str, ...] | None] = None
    model_name: ClassVar[str] = "this model"
    #: Where the usual fit and results do not suit it, the name of its own module in `learn` and in `study`.
    home: ClassVar[str | None] = None
    #: The losses that boosting may lower. The first is the usual one.
    boosting_losses: ClassVar[tuple[str, ...]] = ()
    #: A node's impurity, where the engine measures it as a squared error, is this many times that.
    squared_error_factor: ClassVar[float] = 1.0

    @property
    @abstractmethod
    def loss(self) -> str:
        """The name of the loss that skill is measured by."""

    @property
    @abstractmethod
    def measure(self) -> Measure: ...

    @property
    def link(self) -> Link:
        """The usual one, under which no sum of scores is an impossible estimate."""
        return "identity"

    @property
    def linear_loss(self) -> str:
        """The loss that names the linear model to compare with."""
        return self.loss

    @property
    def n_outputs(self) -> int:
        return self.target.n_outputs

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.target.classes or ()

    @property
    def has_one_figure(self) -> bool:
        """Whether one output tells all of an estimate. The second of two classes only mirrors the first."""
        return self.n_outputs == 1

    @property
    def follows_answers(self) -> bool:
        """Whether each row shows its own answer, there being several classes and no focus."""
        return self.n_outputs > 1 and self.focus() is None

    @property
    def focus_sign(self) -> int:
        """-1 where the output that is followed falls as the last one rises."""
        return -1 if self.n_outputs == 2 and self.focus() == 0 else 1

    @property
    def boosting_loss(self) -> str:
        """The one of `boosting_losses` whose model competes with a tree of this task."""
        return self.loss

    def exponent_of(self, y: NDArray) -> int:
        """The power of two to take out of these outcomes, so that no loss overflows."""
        return math.frexp(max(y.max(), -y.min()))[1]

    @abstractmethod
    def strata(self, y: NDArray) -> NDArray[np.intp]:
        """Per row, the stratum that folds share out evenly."""

    @abstractmethod
    def criteria_for(self, y: NDArray) -> list[str]:
        """The distinct criteria that suit these outcomes, the usual one first."""

    def can_learn_from(self, y: NDArray) -> bool:
        return True

    @abstractmethod
    def baseline(self, data: Dataset) -> NDArray[np.float64]:
        """The best estimate that is the same for every row."""

    @abstractmethod
    def losses(self, estimates: NDArray, y: NDArray) -> NDArray[np.float64]:
        """Each row's loss. One row of estimates stands for all."""

    @abstractmethod
    def decide(self, estimates: NDArray) -> NDArray:
        """The answers, as `y` would hold them. One vector of estimates gives one answer."""

    def deciding(self, decision: Decision | None) -> Self:
        return replace(self, decision=decision)

    @classmethod
    def require(cls, use: str) -> None:
        """Refuse a study, a format or another use that the task does not list."""
        if cls.uses is not None and use not in cls.uses:
            raise BocageError(
                f"{use} is not available for {cls.model_name}, which works with: {', '.join(cls.uses)}."
            )

    def beside_answers(self, estimates: NDArray) -> dict[str, NDArray]:
        """By name, any columns of its own that a file of predictions gets."""
        return {}

    def costing(self, cost: Any) -> Self:
        """The same task, where treating a row has this cost."""
        raise BocageError(Setting("cost"), " is for an effect tree. Leave it out.")

    def require_classes(self, parameter: str) -> None:
        if len(self.classes) < 2:
            found = "only one class" if self.classes else "numbers"
            raise BocageError(
                Setting(parameter), f" is for choosing among classes, but {self.target.name!r} holds {found}."
            )

    def refuse_number(self, parameter: str | Setting) -> None:
        if not self.classes:
            raise BocageError(parameter, " is for classes, and this target is a number. Leave it out.")

    def cutoff_for(self, output: int, class_weights: NDArray | None) -> float | None:
        """The chance of a class from which it is answered. None where the answers follow from no cutoff."""
        decision, has_two = self.decision, self.n_outputs == 2
        if decision is None:
            # The likelier of two classes changes where their estimates are even.
            return float(self.unweighted(np.full(2, 0.5), class_weights)[output]) if has_two else None
        if decision.cutoff is None or decision.output == output:
            return decision.cutoff
        return 1 - decision.cutoff if has_two else None

    def decision_by_costs(self, costs: Any, label: Any = None) -> Decision:
        """`costs` maps pairs of an actual class and an answer to their cost."""
        self.require_classes("costs")
        table = read_costs(costs, self.classes, self.output_of)
        return Decision.of_costs(table, self.focus(label))

    def chances(self, estimates: NDArray) -> NDArray[np.float64]:
        """The estimates as the decision reads them, which is with class weights undone."""
        weights = self.decision and self.decision.class_weights
        return self.unweighted(estimates, np.array(weights) if weights else None)

    @property
    def chance_factors(self) -> NDArray[np.float64]:
        """`chances` are in proportion to the estimates times these."""
        factors = self.chances(np.ones(self.n_outputs))
        return factors / factors.max()

    @abstractmethod
    def answers(self, estimates: NDArray) -> NDArray:
        """The answers in the user's terms."""

    @abstractmethod
    def focus(self, label: Any = None) -> int | None:
        """The output that is followed: that of `label`, or the model's own. None if it follows none."""

    def following(self, label: Any) -> Self:
        """The same task, whose focus is that class."""
        return replace(self, target=replace(self.target, label=self.label(self.focus(label))))

    def in_order(self, labels: Sequence[Any]) -> Self:
        """The same task, whose classes are listed in this order."""
        outputs = [self.focus(label) or 0 for label in labels]
        if wrong := [self.label(output) for output in range(self.n_outputs) if outputs.count(output) != 1]:
            raise BocageError(f"An order names each class once, and this one lacks or repeats {wrong[0]!r}.")
        order = cast(tuple[Label, ...], tuple(map(self.label, outputs)))
        return replace(self, target=replace(self.target, order=order))

    @cached_property
    def shown_outputs(self) -> list[int]:
        """The outputs, in the order in which they are listed."""
        return [0]

    def colour_place(self, output: int) -> int:
        """A class's place in a palette. Of two, the one that is followed comes second."""
        if self.n_outputs == 2:
            return int(output == self.focus())
        return self.shown_outputs.index(output) if output < len(self.shown_outputs) else output

    def output_of(self, label: Any) -> int:
        """The output behind a class."""
        raise BocageError(f"{self.target.name!r} has no classes, so there is no class {label!r}.")

    @abstractmethod
    def followed(self, estimates: NDArray, label: Any = None) -> NDArray[np.intp]:
        """Per row, the output to show: the focus, or else that of the row's own answer."""

    @abstractmethod
    def label(self, output: int | None) -> Label | None:
        """The class behind an output, if there is one."""

    @abstractmethod
    def outcomes(self, y: NDArray, output: NDArray | int) -> NDArray:
        """What an output estimates, as it turned out in each row."""

    def outcome_columns(self, y: NDArray) -> NDArray[np.float64]:
        """The `outcomes` of every output, side by side."""
        return self.outcomes(y[:, None], np.arange(self.n_outputs)).astype(np.float64)

    def totals(self, y: NDArray, weight: NDArray, group: NDArray, n_groups: int) -> NDArray:
        """The weighted sum of the outcomes, by group of rows and by output."""
        return np.bincount(group, weight * y, n_groups)[:, None]

    def measures(self, y: NDArray, weight: NDArray, group: NDArray, n_groups: int) -> NDArray:
        """The task's own measure, by group of rows and by output. No group is empty."""
        return self.totals(y, weight, group, n_groups) / np.bincount(group, weight, n_groups)[:, None]

    def decode(self, y: NDArray) -> NDArray:
        """The target's values in the user's terms."""
        return y

    def split_labels(self, y: NDArray) -> NDArray:
        """What a scikit-learn splitter is given as its `y`."""
        return y

    def estimates_of(self, estimator: Any, table: Any) -> NDArray[np.float64]:
        """Those of a fitted scikit-learn estimator."""
        return np.asarray(estimator.predict(table), np.float64).reshape(-1, 1)

    def answers_among(self, target: Target, estimates: NDArray, answers: NDArray | None) -> NDArray | None:
        """Its `answers`, or else those for `estimates` of a `target` of more classes, in that one's numbers.

        None where every task would give the same.
        """
        return None

    def factors_of(self, class_weight: Mapping[Any, float]) -> NDArray[np.float64] | None:
        """Per output, the weight of its class. None without classes."""
        return None

    def scored_fields(
        self, estimates: NDArray, data: Dataset, output: int, centre: float
    ) -> tuple[list[NDArray], list[NDArray]]:
        """All that `metrics` read of each row: what must be kept exactly, then what may be rounded.

        `centre` is taken from the estimates, so that a target far from zero keeps its digits.
        """
        exposure = [] if data.exposure is None else [data.exposure]
        return [], [estimates[:, 0] - centre, data.y - estimates[:, 0], *exposure]

    def is_unknown(self, y: NDArray) -> NDArray[np.bool_]:
        """Which outcomes are of a class that the model never saw."""
        return np.zeros(len(y), bool)

    def merged_outcomes(self, examples: NDArray, means: NDArray) -> NDArray:
        """For sets of rows of one stratum, the outcome of a row that stands for each."""
        return means

    def spread_of(self, answers: NDArray) -> float | None:
        """Their standard deviation. None where answers are only the same or different."""
        return float(answers.std())

    def auc(self, estimates: NDArray, data: Dataset) -> float | None:
        """None unless there are two classes."""
        if self.n_outputs != 2:
            return None
        return area_under_curve(estimates[:, 1], data.y == 1, data.weights)[0]

    @abstractmethod
    def interval(self, moments: Moments) -> Interval:
        """The 95% interval of one output's values."""

    def moments(self, data: Dataset, group: NDArray, n_groups: int, gather: Total | None = None) -> Moments:
        """The task's own measure in each group of rows, with a column per output. See `Moments.of_rows`."""
        outcomes = (self.outcomes(data.y, output) for output in range(self.n_outputs))
        return Moments.side_by_side([Moments.of_rows(one, data, group, n_groups, gather) for one in outcomes])

    def moments_with_whole(self, data: Dataset, group: NDArray, n_groups: int) -> Moments:
        """As `moments`, after an entry for all the rows."""
        parts = self.moments(data, np.zeros_like(group), 1), self.moments(data, group, n_groups)
        return Moments(*map(np.concatenate, zip(*parts, strict=True)))

    def mean_intervals(
        self, data: Dataset, group: NDArray, n_groups: int, output: NDArray | int = 0
    ) -> Interval:
        """The mean outcome in each group of rows. `output` is one for all, or one per row."""
        return self.interval(Moments.of_rows(self.outcomes(data.y, output), data, group, n_groups))

    def row_intervals(
        self, data: Dataset, group: NDArray, n_groups: int, output: NDArray | int = 0
    ) -> Interval:
        """The task's own measure in each group of rows."""
        return self.mean_intervals(data, group, n_groups, output)

    def predicted_measures(self, estimates: NDArray, data: Dataset, group: NDArray, n_groups: int) -> NDArray:
        """What one output's `estimates` say of the task's own measure in each group. No group is empty."""
        return np.bincount(group, data.weights * estimates) / np.bincount(group, data.weights)

    def node_errors(self, tree: Tree) -> NDArray[np.float64]:
        """Per node and output, as `Moments.error`, in a tree that was grown on equal rows."""
        return np.full(tree.value.shape, np.nan)

    def divergence(self, estimate: NDArray, means: NDArray) -> float:
        """How much more than `means` one estimate loses per row, on rows whose outcomes have those means."""
        return float(self.losses(estimate[None], means)[0])

    def node_losses(self, tree: Tree) -> NDArray[np.float64]:
        """In proportion to each node's mean loss on its training rows."""
        return tree.impurity

    def excess_losses(self, estimates: NDArray, means: NDArray) -> NDArray[np.float64]:
        """What `node_losses` rise by, where rows with these `means` are answered by other `estimates`."""
        return np.square(estimates - means).sum(axis=1)

    def node_estimate(self, value: float, y: NDArray, weight: NDArray) -> NDArray[np.float64]:
        """The estimate of a node with these rows, for which the engine has found one `value`."""
        return np.array([value])

    def node_estimates(self, values: NDArray, totals: NDArray, weight: NDArray) -> NDArray[np.float64]:
        """The same for many nodes, given a column of the engine's `values`, and its `totals` by class."""
        return values

    def search_objective(self, asked: str) -> str:
        """What a search for the best tree minimises. Only classes leave a choice."""
        return self.loss

    def accuracies(self, error_rates: NDArray) -> NDArray[np.float64]:
        """NaN where an answer is not simply right or wrong."""
        return np.full(len(error_rates), np.nan)

    def chances_of_answers(self, estimates: NDArray, shares: NDArray) -> NDArray[np.float64]:
        """The share that each answer's class has. NaN where an answer is not simply right or wrong."""
        return np.full(estimates.shape[:-1], np.nan)

    def hits(self, estimates: NDArray, y: NDArray) -> NDArray[np.bool_] | None:
        """Which answers are right. None where an answer is not simply right or wrong."""
        return None

    def confusions(self, data: Dataset, answers: NDArray) -> NDArray[np.float64] | None:
        """The weight of the rows by actual class, then by answer. None where answers are not classes."""
        return None

    def unweighted(self, estimates: NDArray, class_weights: NDArray | None) -> NDArray[np.float64]:
        """Estimates with class weights undone, so that losses and calibration can judge them as chances."""
        return estimates

    def score_sums(
        self,
        estimates: NDArray,
        data: Dataset,
        baseline: NDArray | None = None,
        *,
        class_weights: NDArray | None = None,
    ) -> ScoreSums:
        """Against the rows' own baseline, unless one is given."""
        baseline = self.baseline(data) if baseline is None else baseline
        losses = (
            self.losses(self.unweighted(estimates, class_weights), data.y),
            self.losses(baseline[None], data.y),
        )
        return ScoreSums.of(*losses, self.hits(estimates, data.y), data.weight)

    def baseline_losses(self, data: Dataset) -> NDArray[np.float64]:
        if data.y.min() == data.y.max():
            return np.zeros(data.n_rows)  # Whatever rounding does to the mean.
        return self.losses(self.baseline(data)[None], data.y)

    def skill(self, scorer: Scorer, estimates: NDArray) -> Estimate:
        """The share of the baseline's loss that the estimates remove."""
        base = self.baseline_losses(scorer.data)
        found = scorer.ratio(base - self.losses(estimates, scorer.data.y), base)
        return Estimate(found.value, found.low, float(np.minimum(found.high, 1)))

    def overall(self, data: Dataset, output: int) -> Estimate:
        """The mean outcome of all the rows, with the interval that rules give it."""
        found = self.mean_intervals(data, np.zeros(data.n_rows, np.intp), 1, output)
        return Estimate(*(float(figure[0]) for figure in found))

    @abstractmethod
    def metrics(
        self, scorer: Scorer, estimates: NDArray, answers: NDArray, ranking: NDArray, output: int, top: float
    ) -> dict[str, Estimate]:
        """Every score that suits the task, by name.

        `answers` are as `decide` gives them. `top` is the share of rows that counts as best-ranked.
        """
