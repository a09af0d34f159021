"""Predicting one of some classes, scored by Brier's loss."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.encoding import level_text
from bocage.data.names import fold, listed
from bocage.data.schema import Label, Target
from bocage.engine.cart import state
from bocage.engine.nodes import Tree
from bocage.errors import BocageError
from bocage.task.intervals import Interval, effective_rows, share_interval
from bocage.task.moments import Moments, Total
from bocage.task.scales import MeanScale, OddsScale
from bocage.task.scorer import Estimate, Scorer
from bocage.task.task import Link, Measure, Task

_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Classes(Task):
    """Estimates are the probabilities of the target's classes, and by default the likeliest answers."""

    criteria: ClassVar = {"gini": state.GINI, "entropy": state.ENTROPY, "log_loss": state.ENTROPY}
    classifies: ClassVar = True
    nodes_hold_errors: ClassVar = True
    value_sets_spread: ClassVar = True
    effect_scales: ClassVar = (MeanScale(), OddsScale())
    forest_max_features: ClassVar = "sqrt"
    boosting_losses: ClassVar = ("log_loss",)
    #: Two classes are grown as the squared error of the second's share, which is half of Gini.
    squared_error_factor: ClassVar = 2.0

    @property
    def loss(self) -> str:
        return "brier"

    @property
    def measure(self) -> Measure:
        return "share"

    @property
    def link(self) -> Link:
        return "logistic" if self.n_outputs == 2 else "softmax"

    @property
    def has_one_figure(self) -> bool:
        return self.n_outputs <= 2

    @property
    def boosting_loss(self) -> str:
        return "log_loss"

    def exponent_of(self, y: NDArray) -> int:
        return 0

    @cached_property
    def labels(self) -> NDArray:
        """The classes, as an array of their own type."""
        has_text = any(isinstance(label, str) for label in self.classes)
        return np.array(self.classes, object if has_text else None)

    def strata(self, y: NDArray) -> NDArray[np.intp]:
        return y.astype(np.intp)

    def criteria_for(self, y: NDArray) -> list[str]:
        return ["gini", "entropy"]

    def baseline(self, data: Dataset) -> NDArray[np.float64]:
        totals = np.bincount(data.y.astype(np.intp), data.weight, data.target.n_outputs)
        return totals / totals.sum()

    def losses(self, estimates: NDArray, y: NDArray) -> NDArray[np.float64]:
        labels = y.astype(np.intp)
        known = labels < estimates.shape[1]
        own = np.take_along_axis(estimates, np.where(known, labels, 0)[:, None], axis=1)[:, 0]
        return 1 - 2 * np.where(known, own, 0.0) + np.einsum("ij,ij->i", estimates, estimates)

    def decide(self, estimates: NDArray) -> NDArray:
        if self.decision is None:
            return np.argmax(estimates, axis=-1)
        return self.decision.answers(self.chances(estimates))

    def answers(self, estimates: NDArray) -> NDArray:
        return self.labels.take(self.decide(estimates))

    def focus(self, label: Any = None) -> int | None:
        label = self.target.label if label is None else label
        if label is not None:
            return self.output_of(label)
        return 1 if self.n_outputs == 2 else None

    @cached_property
    def shown_outputs(self) -> list[int]:
        """Classes that an ordered target's model never saw come last."""
        places = {label: place for place, label in enumerate(self.target.order or ())}
        return sorted(range(self.n_outputs), key=lambda output: places.get(self.classes[output], len(places)))

    def output_of(self, label: Any) -> int:
        """A command line gives every class as text, in any case."""
        if label in (classes := self.classes):
            return classes.index(label)
        for spell in (level_text, lambda name: fold(level_text(name)), lambda name: fold(str(name))):
            spellings = list(map(spell, classes))
            if spellings.count(spell(label)) == 1:
                return spellings.index(spell(label))
        raise BocageError(
            f"There is no class {label!r}. The classes are {listed(list(map(str, classes)), 20)}."
        )

    def followed(self, estimates: NDArray, label: Any = None) -> NDArray[np.intp]:
        focus = self.focus(label)
        return self.decide(estimates) if focus is None else np.full(estimates.shape[:-1], focus)

    def label(self, output: int | None) -> Label | None:
        return None if output is None else self.classes[output]

    def outcomes(self, y: NDArray, output: NDArray | int) -> NDArray:
        return y == output

    def totals(self, y: NDArray, weight: NDArray, group: NDArray, n_groups: int) -> NDArray:
        cells = group * self.n_outputs + y.astype(np.intp)
        return np.bincount(cells, weight, n_groups * self.n_outputs).reshape(n_groups, -1)

    def decode(self, y: NDArray) -> NDArray:
        return self.labels.take(y.astype(np.intp))

    def split_labels(self, y: NDArray) -> NDArray:
        return self.strata(y)

    def estimates_of(self, estimator: Any, table: Any) -> NDArray[np.float64]:
        if not hasattr(estimator, "predict_proba"):
            return (np.asarray(estimator.predict(table))[:, None] == self.labels).astype(np.float64)
        seen = replace(self.target, classes=tuple(estimator.classes_))
        return self.target.aligned(np.asarray(estimator.predict_proba(table), np.float64), seen)

    def answers_among(self, target: Target, estimates: NDArray, answers: NDArray | None) -> NDArray:
        places = np.array(list(map((target.classes or ()).index, self.classes)))
        return places[self.decide(estimates[:, places]) if answers is None else answers]

    def factors_of(self, class_weight: Mapping[Any, float]) -> NDArray[np.float64]:
        return np.array([class_weight.get(label, 1.0) for label in self.classes], np.float64)

    def scored_fields(
        self, estimates: NDArray, data: Dataset, output: int, centre: float
    ) -> tuple[list[NDArray], list[NDArray]]:
        own = estimates[np.arange(data.n_rows), data.y.astype(np.intp)]
        measures = [estimates[:, output], own, estimates.max(axis=1), np.square(estimates).sum(axis=1)]
        return [data.y, self.decide(estimates)], measures

    def is_unknown(self, y: NDArray) -> NDArray[np.bool_]:
        return y >= self.n_outputs

    def merged_outcomes(self, examples: NDArray, means: NDArray) -> NDArray:
        return examples

    def spread_of(self, answers: NDArray) -> None:
        return None

    def moments(self, data: Dataset, group: NDArray, n_groups: int, gather: Total | None = None) -> Moments:
        return Moments.of_classes(data, group, n_groups, gather)

    def interval(self, moments: Moments) -> Interval:
        return share_interval(moments.value, effective_rows(moments))

    def node_errors(self, tree: Tree) -> NDArray[np.float64]:
        return np.sqrt(np.maximum(tree.value * (1 - tree.value), 0) / np.maximum(tree.rows, 1)[:, None])

    def divergence(self, estimate: NDArray, means: NDArray) -> float:
        return float(np.square(estimate - means).sum())

    def node_losses(self, tree: Tree) -> NDArray[np.float64]:
        return 1 - np.einsum("ij,ij->i", tree.value, tree.value)

    def node_estimate(self, value: float, y: NDArray, weight: NDArray) -> NDArray[np.float64]:
        totals = np.bincount(y.astype(np.intp), weight, self.n_outputs)
        return totals / totals.sum()

    def node_estimates(self, values: NDArray, totals: NDArray, weight: NDArray) -> NDArray[np.float64]:
        if self.n_outputs > 2:
            return totals / weight[:, None]
        return np.hstack([1 - values, values]) if self.n_outputs == 2 else np.ones_like(values)

    def search_objective(self, asked: str) -> str:
        return asked

    def accuracies(self, error_rates: NDArray) -> NDArray[np.float64]:
        return 1 - error_rates

    def chances_of_answers(self, estimates: NDArray, shares: NDArray) -> NDArray[np.float64]:
        return np.take_along_axis(shares, self.decide(estimates)[..., None], axis=-1)[..., 0]

    def hits(self, estimates: NDArray, y: NDArray) -> NDArray[np.bool_]:
        return self.decide(estimates) == y

    def confusions(self, data: Dataset, answers: NDArray) -> NDArray[np.float64]:
        return self.totals(answers, data.weights, data.y.astype(np.intp), self.n_outputs)

    def unweighted(self, estimates: NDArray, class_weights: NDArray | None) -> NDArray[np.float64]:
        """A weight multiplies a class's odds. A class of weight zero, or a new one, has no odds to undo."""
        if class_weights is None:
            return estimates
        factors = np.pad(class_weights, (0, estimates.shape[-1] - len(class_weights)))
        odds = estimates * (factors.max() / np.where(factors > 0, factors, factors.max()))
        return odds / odds.sum(axis=-1, keepdims=True)

    def metrics(
        self, scorer: Scorer, estimates: NDArray, answers: NDArray, ranking: NDArray, output: int, top: float
    ) -> dict[str, Estimate]:
        y = scorer.data.y.astype(np.intp)
        right, is_label, says_label = answers == y, y == output, answers == output
        own = np.maximum(estimates[np.arange(len(y)), y], _LEAST_PROBABILITY)
        # F1 is a rising function of the share of hits among rows that are the class or are said to be.
        overlap = scorer.share(right, is_label | says_label)
        return {
            "skill": self.skill(scorer, estimates),
            "accuracy": scorer.share(right),
            "balanced_accuracy": scorer.balanced_accuracy(right),
            "log_loss": scorer.ratio(-np.log(own)).at_least(0),
            "auc": scorer.auc(ranking, is_label),
            "precision": scorer.share(right, says_label),
            "recall": scorer.share(right, is_label),
            "f1": Estimate(*(2 * x / (1 + x) for x in (overlap.value, overlap.low, overlap.high))),
            "top": scorer.share(is_label, scorer.best_ranked(ranking, top)),
            "overall": self.overall(scorer.data, output),
        }
