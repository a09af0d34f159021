"""What boosting lowers. The engine sees the target and the weights scaled by powers of two."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bocage.data.dataset import Dataset
from bocage.engine.boosting import state
from bocage.engine.boosting.state import TargetArrays
from bocage.errors import BocageError, Setting
from bocage.learn.boosting.settings import BoostingSettings
from bocage.learn.tree.grower import criterion_of
from bocage.model.ensemble import Ensemble
from bocage.task.numbers import Quantile, Tweedie, tweedie_deviance
from bocage.task.selection import task_for
from bocage.task.task import Link

#: The share given to a class, or to a count, that no training row has.
_LEAST_SHARE = 1e-12


class Targets(NamedTuple):
    """The target and the weights of some rows, scaled."""

    y: NDArray[np.float64]
    weight: NDArray[np.float64] | None

    def take(self, rows: NDArray) -> "Targets":
        return Targets(self.y[rows], None if self.weight is None else self.weight[rows])

    @property
    def total_weight(self) -> float:
        return len(self.y) if self.weight is None else float(self.weight.sum())


class Objective(ABC):
    """A loss, with its link and its scales. It holds no rows."""

    #: The engine's code for it.
    loss: int
    link: Link = "identity"
    n_scores = 1
    quantile, power = 0.5, 1.0
    #: The power of the target's unit that the loss is in.
    degree: float = 1
    #: The hessian of one row, roughly, as a share of the typical weight.
    row_curvature = 1.0

    def __init__(self, data: Dataset, settings: BoostingSettings, weight_exponent: int) -> None:
        self.target_exponent = task_for(data.target).exponent_of(data.y)
        self.weight_exponent = weight_exponent
        self.hessian_exponent: float = weight_exponent
        #: The power of two that turns a leaf's value into the user's units.
        self.value_exponent = self.target_exponent

    def check_target(self, data: Dataset) -> None:  # noqa: B027
        """Refuse values that the loss has no meaning for."""

    @abstractmethod
    def first_scores(self, rows: Targets) -> NDArray[np.float64]:
        """The best scores that are the same for every row."""

    @abstractmethod
    def losses(self, scores: NDArray, y: NDArray) -> NDArray:
        """Of each row."""

    def mean_loss(self, scores: NDArray[np.float64], rows: Targets) -> float:
        """`scores` has a row per score, and either a column per row or one for all."""
        return float(np.average(self.losses(scores, rows.y), weights=rows.weight))

    def typical_weight(self, n_rows: int, weight: float, counts: float, n_positive: int) -> float:
        """The scale of a hessian, from the totals of the weights and of the weighted targets."""
        return weight / n_rows

    def users_scores(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.ldexp(scores, self.value_exponent)

    def users_losses(self, losses: list[float]) -> list[float]:
        scaled = _times_power_of_two(losses, self.target_exponent * self.degree)
        return np.minimum(scaled, np.finfo(np.float64).max).tolist()

    def engines_l2(self, l2: float) -> float:
        return float(_times_power_of_two(l2, -self.hessian_exponent))

    def ensemble(self, first_scores: NDArray[np.float64], n_rounds: int) -> Ensemble:
        base = tuple(self.users_scores(first_scores).tolist())
        return Ensemble(base, "sum", self.link, tuple(range(self.n_scores)) * n_rounds)

    def arrays(self, rows: Targets, scores: NDArray[np.float64], held_out: NDArray | None) -> TargetArrays:
        """The rows as the engine reads them, with room for their gradients."""
        n_rows = len(rows.y)
        return TargetArrays(
            loss=self.loss,
            quantile=self.quantile,
            power=self.power,
            n_scores=self.n_scores,
            y=rows.y,
            weight=np.empty(0) if rows.weight is None else rows.weight,
            weighted=rows.weight is not None,
            held_out=np.empty(0, bool) if held_out is None else held_out,
            holds_out=held_out is not None,
            scores=scores,
            gradients=np.empty(2 * self.n_scores * n_rows, np.float32),
            block_sums=np.empty(3 * self.n_scores * -(-n_rows // state.BLOCK)),
        )


def _times_power_of_two(values: ArrayLike, exponent: float) -> NDArray[np.float64]:
    with np.errstate(over="ignore"):
        return np.ldexp(np.multiply(values, 2.0 ** (exponent % 1)), math.floor(exponent))


class _SquaredObjective(Objective):
    loss, degree = state.SQUARED, 2

    def first_scores(self, rows: Targets) -> NDArray[np.float64]:
        return np.array([np.average(rows.y, weights=rows.weight)])

    def losses(self, scores: NDArray, y: NDArray) -> NDArray:
        return np.square(y - scores[0]) / 2


class _QuantileObjective(Objective):
    loss = state.QUANTILE

    def __init__(self, data: Dataset, settings: BoostingSettings, weight_exponent: int) -> None:
        super().__init__(data, settings, weight_exponent)
        self.quantile = cast(Quantile, task_for(data.target, vars(settings))).level

    def first_scores(self, rows: Targets) -> NDArray[np.float64]:
        return np.quantile(rows.y, [self.quantile], weights=rows.weight, method="inverted_cdf")

    def losses(self, scores: NDArray, y: NDArray) -> NDArray:
        return (y - scores[0]) * (self.quantile - (y < scores[0]))


class _PoissonObjective(Objective):
    loss, link = state.POISSON, "exp"

    def __init__(self, data: Dataset, settings: BoostingSettings, weight_exponent: int) -> None:
        self.check_target(data)
        super().__init__(data, settings, weight_exponent)
        self.value_exponent, self.hessian_exponent = 0, weight_exponent + self.target_exponent * self.degree

    def check_target(self, data: Dataset) -> None:
        criterion_of(data, "poisson")

    def first_scores(self, rows: Targets) -> NDArray[np.float64]:
        return np.log(np.maximum([np.average(rows.y, weights=rows.weight)], _LEAST_SHARE))

    def losses(self, scores: NDArray, y: NDArray) -> NDArray:
        return np.exp(np.minimum(scores[0], 100)) - y + y * (np.log(np.where(y > 0, y, 1.0)) - scores[0])

    def typical_weight(self, n_rows: int, weight: float, counts: float, n_positive: int) -> float:
        return counts / max(n_positive, 1)

    def users_scores(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return scores + self.target_exponent * math.log(2)


class _TweedieObjective(_PoissonObjective):
    """With a power of 2, the gamma loss."""

    loss = state.TWEEDIE

    def __init__(self, data: Dataset, settings: BoostingSettings, weight_exponent: int) -> None:
        self.power = cast(Tweedie, task_for(data.target, vars(settings))).power
        self.degree = 2 - self.power
        super().__init__(data, settings, weight_exponent)

    def check_target(self, data: Dataset) -> None:
        name = data.target.name
        if self.power == 2 and data.y.min() <= 0:
            raise BocageError(
                f"The target {name!r} is zero or less in some rows, but a gamma model needs amounts above "
                "zero. For amounts that may be zero, use ",
                Setting("loss", "tweedie"),
                ".",
            )
        if data.y.min() < 0 or not data.y.any():
            problem = "is negative in some rows" if data.y.any() else "is zero in every row"
            raise BocageError(f"The target {name!r} {problem}, but a Tweedie model needs amounts.")

    def losses(self, scores: NDArray, y: NDArray) -> NDArray:
        return tweedie_deviance(np.exp(np.minimum(scores[0], 100)), y, self.power) / 2

    def typical_weight(self, n_rows: int, weight: float, counts: float, n_positive: int) -> float:
        return weight / max(n_positive, 1) * (counts / weight) ** self.degree


class _SoftmaxObjective(Objective):
    loss, link = state.SOFTMAX, "softmax"
    row_curvature = 0.25

    def __init__(self, data: Dataset, settings: BoostingSettings, weight_exponent: int) -> None:
        super().__init__(data, settings, weight_exponent)
        self.n_scores = data.target.n_outputs

    def first_scores(self, rows: Targets) -> NDArray[np.float64]:
        return _log_shares(rows, self.n_scores)

    def losses(self, scores: NDArray, y: NDArray) -> NDArray:
        shifted = scores - scores.max(axis=0)
        own = np.take_along_axis(shifted, y.astype(np.intp)[None], axis=0)[0]
        return np.log(np.exp(shifted).sum(axis=0)) - own


class _LogisticObjective(Objective):
    loss, link = state.LOGISTIC, "logistic"
    row_curvature = 0.25

    def first_scores(self, rows: Targets) -> NDArray[np.float64]:
        return np.diff(_log_shares(rows, 2))

    def losses(self, scores: NDArray, y: NDArray) -> NDArray:
        return np.log1p(np.exp(-np.abs(scores[0]))) + np.maximum(scores[0], 0) - y * scores[0]


def _log_shares(rows: Targets, n_classes: int) -> NDArray[np.float64]:
    totals = np.bincount(rows.y.astype(np.intp), rows.weight, n_classes)
    return np.log(np.maximum(totals / totals.sum(), _LEAST_SHARE))


def objective_for(data: Dataset, settings: BoostingSettings, weight_exponent: int) -> Objective:
    """`weight_exponent` is the power of two that was taken out of the weights."""
    by_loss: dict[str, type[Objective]] = {
        "squared_error": _SquaredObjective,
        "absolute_error": _QuantileObjective,
        "quantile": _QuantileObjective,
        "poisson": _PoissonObjective,
        "gamma": _TweedieObjective,
        "tweedie": _TweedieObjective,
        "log_loss": _LogisticObjective if task_for(data.target).link == "logistic" else _SoftmaxObjective,
    }
    return by_loss[settings.loss](data, settings, weight_exponent)
