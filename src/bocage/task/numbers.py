"""Predicting a number: its mean, one of its quantiles, or a count."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.cart import state
from bocage.engine.nodes import Tree
from bocage.errors import BocageError
from bocage.task.intervals import Interval, Z, mean_interval, quantile_intervals, rate_interval
from bocage.task.moments import Moments, Total
from bocage.task.scales import MeanScale, MedianScale, RateScale
from bocage.task.scorer import Estimate, Scorer
from bocage.task.task import Link, Measure, Task

_LEAST_RATE = 1e-100


@dataclass(frozen=True)
class NumberTask(Task):
    """One output, which is also the answer."""

    criteria: ClassVar = {
        "squared_error": state.SQUARED,
        "absolute_error": state.ABSOLUTE,
        "poisson": state.POISSON,
    }
    boosting_losses: ClassVar = ("squared_error", "absolute_error", "quantile", "poisson", "gamma", "tweedie")

    def strata(self, y: NDArray) -> NDArray[np.intp]:
        return np.zeros(len(y), np.intp)

    def criteria_for(self, y: NDArray) -> list[str]:
        return ["squared_error", "absolute_error", *(["poisson"] if y.min() >= 0 and y.any() else [])]

    def baseline(self, data: Dataset) -> NDArray[np.float64]:
        return np.array([np.average(data.y, weights=data.weight)])

    def decide(self, estimates: NDArray) -> NDArray:
        return np.asarray(estimates)[..., 0]

    def answers(self, estimates: NDArray) -> NDArray:
        return self.decide(estimates)

    def focus(self, label: Any = None) -> int:
        if label is not None:
            raise BocageError(f"The target {self.target.name!r} is a number, so it has no class {label!r}.")
        return 0

    def followed(self, estimates: NDArray, label: Any = None) -> NDArray[np.intp]:
        return np.full(estimates.shape[:-1], self.focus(label))

    def label(self, output: int | None) -> None:
        return None

    def outcomes(self, y: NDArray, output: NDArray | int) -> NDArray:
        return y

    def interval(self, moments: Moments) -> Interval:
        return mean_interval(moments.value, moments.error, moments.n_units)

    def metrics(
        self, scorer: Scorer, estimates: NDArray, answers: NDArray, ranking: NDArray, output: int, top: float
    ) -> dict[str, Estimate]:
        y, best = scorer.data.y, scorer.best_ranked(ranking, top)
        return {
            "skill": self.skill(scorer, estimates),
            **self._errors(scorer, estimates),
            "bias": scorer.ratio(estimates[:, 0] - y),
            "top": scorer.ratio(y * best, best),
            "overall": self.overall(scorer.data, output),
        }

    def _errors(self, scorer: Scorer, estimates: NDArray) -> dict[str, Estimate]:
        """R² is among them where it is not the skill itself."""
        mean = Mean(self.target)
        return {"r2": mean.skill(scorer, estimates), **mean._errors(scorer, estimates)}


@dataclass(frozen=True)
class Mean(NumberTask):
    """Squared error."""

    nodes_hold_errors: ClassVar = True

    @property
    def loss(self) -> str:
        return "squared_error"

    @property
    def measure(self) -> Measure:
        return "mean"

    def losses(self, estimates: NDArray, y: NDArray) -> NDArray[np.float64]:
        return np.square(y - estimates[:, 0])

    def node_errors(self, tree: Tree) -> NDArray[np.float64]:
        return np.sqrt(tree.impurity / np.maximum(tree.rows, 1))[:, None]

    def _errors(self, scorer: Scorer, estimates: NDArray) -> dict[str, Estimate]:
        error = estimates[:, 0] - scorer.data.y
        squared = scorer.ratio(np.square(error)).at_least(0)
        return {
            "rmse": Estimate(squared.value**0.5, squared.low**0.5, squared.high**0.5),
            "mae": scorer.ratio(np.abs(error)).at_least(0),
        }


@dataclass(frozen=True)
class Quantile(NumberTask):
    """Twice the pinball loss, which for the median is the absolute error."""

    level: float = 0.5

    adds_up: ClassVar = False
    effect_scales: ClassVar = (MedianScale(),)

    @property
    def loss(self) -> str:
        return "absolute_error" if self.level == 0.5 else f"quantile {self.level}"

    @property
    def measure(self) -> Measure:
        return "median" if self.level == 0.5 else "quantile"

    def baseline(self, data: Dataset) -> NDArray[np.float64]:
        return np.quantile(data.y, [self.level], weights=data.weights, method="inverted_cdf")

    def losses(self, estimates: NDArray, y: NDArray) -> NDArray[np.float64]:
        answer = estimates[:, 0]
        return 2 * (y - answer) * (self.level - (y < answer))

    def measures(self, y: NDArray, weight: NDArray, group: NDArray, n_groups: int) -> NDArray:
        """Midway between two values that share the weight exactly, as in a leaf."""
        levels = self.level + np.array([-1e-12, 1e-12])
        groups = (group == index for index in range(n_groups))
        ends = [np.quantile(y[rows], levels, weights=weight[rows], method="inverted_cdf") for rows in groups]
        return np.mean(ends, axis=1, keepdims=True)

    def row_intervals(
        self, data: Dataset, group: NDArray, n_groups: int, output: NDArray | int = 0
    ) -> Interval:
        return quantile_intervals(self.level, data, group, n_groups)

    def predicted_measures(self, estimates: NDArray, data: Dataset, group: NDArray, n_groups: int) -> NDArray:
        """Rows' quantiles do not average to their group's. So it is the group's, less that of the residuals.

        That lies among the estimates, and is the group's own if the right share of rows falls below them.
        """
        residuals = replace(data, y=data.y - estimates)
        actual, missed = (self.row_intervals(rows, group, n_groups).value for rows in (data, residuals))
        return actual - missed

    def moments(self, data: Dataset, group: NDArray, n_groups: int, gather: Total | None = None) -> Moments:
        """With the standard error that the longer arm of Woodruff's interval implies."""
        value, low, high = quantile_intervals(self.level, data, group, n_groups)
        means = Moments.of_rows(data.y, data, group, n_groups)
        error = np.maximum(value / Z - low / Z, high / Z - value / Z)
        return means._replace(value=value[:, None], error=error[:, None])


@dataclass(frozen=True)
class Count(NumberTask):
    """Poisson deviance."""

    #: `y` is a count divided by its exposure, and the weights include that exposure.
    per_exposure: bool = False

    #: A rate of zero has an infinite deviance.
    prior_rows: ClassVar = 1
    value_sets_spread: ClassVar = True
    effect_scales: ClassVar = (MeanScale(), RateScale())

    @property
    def loss(self) -> str:
        return "poisson"

    @property
    def measure(self) -> Measure:
        return "rate" if self.per_exposure else "mean"

    @property
    def link(self) -> Link:
        return "exp"

    def criteria_for(self, y: NDArray) -> list[str]:
        return ["poisson"] if self.per_exposure else super().criteria_for(y)

    def can_learn_from(self, y: NDArray) -> bool:
        return bool(y.any())

    def losses(self, estimates: NDArray, y: NDArray) -> NDArray[np.float64]:
        answer = estimates[:, 0]
        return 2 * (answer - y + y * np.log(np.where(y > 0, y, 1.0) / np.maximum(answer, _LEAST_RATE)))

    def excess_losses(self, estimates: NDArray, means: NDArray) -> NDArray[np.float64]:
        return self.losses(estimates, means[:, 0]) / 2  # A node's impurity is half its deviance.

    def interval(self, moments: Moments) -> Interval:
        return rate_interval(moments)

    def _errors(self, scorer: Scorer, estimates: NDArray) -> dict[str, Estimate]:
        deviance = {"deviance": scorer.ratio(self.losses(estimates, scorer.data.y)).at_least(0)}
        return deviance if self.per_exposure else deviance | super()._errors(scorer, estimates)


@dataclass(frozen=True)
class Tweedie(Count):
    """The deviance of amounts whose variance grows as a power of their mean. A power of 2 is the gamma's."""

    power: float = 2.0

    usual_power: ClassVar = 1.5
    value_sets_spread: ClassVar = False

    @property
    def loss(self) -> str:
        return "gamma" if self.power == 2 else f"tweedie {self.power}"

    @property
    def linear_loss(self) -> str:
        """A deviance needs estimates above zero, which least squares does not promise."""
        return "poisson"

    def losses(self, estimates: NDArray, y: NDArray) -> NDArray[np.float64]:
        return tweedie_deviance(estimates[:, 0], y, self.power)


def tweedie_deviance(mean: NDArray, y: NDArray, power: float) -> NDArray[np.float64]:
    """For a power above 1 and up to 2. NaN where `y` is outside the distribution's range."""
    mean = np.maximum(mean, _LEAST_RATE)
    with np.errstate(invalid="ignore"):
        if power == 2:
            ratio = np.where(y > 0, y, np.nan) / mean
            return 2 * (ratio - 1 - np.log(ratio))
        rising, falling = 2 - power, power - 1
        return 2 * (mean**rising / rising + y / mean**falling / falling - y**rising / (rising * falling))
