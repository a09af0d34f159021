"""What boosting lowers. The engine sees the target and the weights scaled by powers of two."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.boosting import state
from bocage.engine.boosting.state import TargetArrays
from bocage.learn.boosting.settings import BoostingSettings
from bocage.learn.tree.grower import criterion_of, exponent_of
from bocage.model.ensemble import Ensemble, Link

_NUMBER_LOSSES = {
    "squared_error": state.SQUARED,
    "absolute_error": state.QUANTILE,
    "quantile": state.QUANTILE,
    "poisson": state.POISSON,
}
_LINKS: dict[int, Link] = {state.POISSON: "exp", state.LOGISTIC: "logistic", state.SOFTMAX: "softmax"}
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


class Objective:
    """The loss, its link and its scales. It holds no rows."""

    def __init__(self, data: Dataset, settings: BoostingSettings, weight_exponent: int) -> None:
        n_classes = len(data.target.classes or ())
        by_class = state.LOGISTIC if n_classes == 2 else state.SOFTMAX
        self.loss = by_class if n_classes else _NUMBER_LOSSES[settings.loss]
        if self.loss == state.POISSON:
            criterion_of(data, "poisson")  # Refuses a target that is no count.
        self.n_scores = n_classes if self.loss == state.SOFTMAX else 1
        self.link: Link = _LINKS.get(self.loss, "identity")
        self.quantile = float(settings.quantile or 0) if settings.loss == "quantile" else 0.5
        self.target_exponent = 0 if n_classes else exponent_of(data.y)
        self.weight_exponent = weight_exponent

    @property
    def value_exponent(self) -> int:
        """The power of two that turns a leaf's value into the user's units."""
        return self.target_exponent if self.link == "identity" else 0

    @property
    def hessian_exponent(self) -> int:
        return self.weight_exponent + (self.target_exponent if self.loss == state.POISSON else 0)

    def typical_weight(self, n_rows: int, weight: float, counts: float, n_positive: int) -> float:
        """The scale of a hessian: the mean weight of a row or, for counts, the mean of those above zero."""
        return counts / max(n_positive, 1) if self.loss == state.POISSON else weight / n_rows

    def first_scores(self, rows: Targets) -> NDArray[np.float64]:
        """The best scores that are the same for every row."""
        y, weight = rows
        if self.loss == state.QUANTILE:
            return np.quantile(y, [self.quantile], weights=weight, method="inverted_cdf")
        if self.loss in (state.SQUARED, state.POISSON):
            mean = np.array([np.average(y, weights=weight)])
            return mean if self.loss == state.SQUARED else np.log(np.maximum(mean, _LEAST_SHARE))
        totals = np.bincount(y.astype(np.intp), weight, self.n_scores + (self.loss == state.LOGISTIC))
        logs = np.log(np.maximum(totals / totals.sum(), _LEAST_SHARE))
        return logs if self.loss == state.SOFTMAX else np.diff(logs)

    def mean_loss(self, scores: NDArray[np.float64], rows: Targets) -> float:
        """`scores` has a row per score, and either a column per row or one for all."""
        y, score = rows.y, scores[0]
        if self.loss == state.SQUARED:
            losses = np.square(y - score) / 2
        elif self.loss == state.QUANTILE:
            losses = (y - score) * (self.quantile - (y < score))
        elif self.loss == state.POISSON:
            losses = np.exp(np.minimum(score, 100)) - y + y * (np.log(np.where(y > 0, y, 1.0)) - score)
        elif self.loss == state.LOGISTIC:
            losses = np.log1p(np.exp(-np.abs(score))) + np.maximum(score, 0) - y * score
        else:
            shifted = scores - scores.max(axis=0)
            own = np.take_along_axis(shifted, y.astype(np.intp)[None], axis=0)[0]
            losses = np.log(np.exp(shifted).sum(axis=0)) - own
        return float(np.average(losses, weights=rows.weight))

    def users_scores(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.loss == state.POISSON:
            return scores + self.target_exponent * math.log(2)
        return np.ldexp(scores, self.value_exponent)

    def users_losses(self, losses: list[float]) -> list[float]:
        with np.errstate(over="ignore"):
            scaled = np.ldexp(losses, self.target_exponent * (2 if self.loss == state.SQUARED else 1))
        return np.minimum(scaled, np.finfo(np.float64).max).tolist()

    def ensemble(self, first_scores: NDArray[np.float64], n_rounds: int) -> Ensemble:
        base = tuple(self.users_scores(first_scores).tolist())
        return Ensemble(base, "sum", self.link, tuple(range(self.n_scores)) * n_rounds)

    def arrays(self, rows: Targets, scores: NDArray[np.float64], held_out: NDArray | None) -> TargetArrays:
        """The rows as the engine reads them, with room for their gradients."""
        n_rows = len(rows.y)
        return TargetArrays(
            loss=self.loss,
            quantile=self.quantile,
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
