"""The scales on which the effects of columns may add up, each with what a Newton step needs of it."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
import scipy  # It loads `special` when first used, which predicting never does.
from numpy.typing import NDArray

#: Log-odds and log-rates stay within this of their centre, where rows can be told apart perfectly.
_FURTHEST = 15.0


class Working(NamedTuple):
    """Per row, at some linear predictor."""

    #: The slope of the log-likelihood, and how fast it falls.
    residual: NDArray[np.float64]
    curvature: NDArray[np.float64]
    #: In proportion to the variance of the residual.
    variance: NDArray[np.float64]


class EffectScale(ABC):
    """A link and a loss."""

    #: Enough Newton steps for a score test, which itself takes one more.
    n_steps: ClassVar[int] = 6
    #: Whether effects are logarithms of ratios, rather than in the target's unit.
    is_ratio: ClassVar[bool] = False

    @abstractmethod
    def start(self, y: NDArray) -> NDArray[np.float64]:
        """A first linear predictor for each row."""

    @abstractmethod
    def working(self, y: NDArray, predictor: NDArray) -> Working: ...


class MeanScale(EffectScale):
    """Differences of means or of rates."""

    n_steps = 1

    def start(self, y: NDArray) -> NDArray[np.float64]:
        return np.full(len(y), y.mean())

    def working(self, y: NDArray, predictor: NDArray) -> Working:
        ones = np.ones(len(y))
        return Working(y - predictor, ones, ones)


class MedianScale(EffectScale):
    """Differences of medians, by an absolute error that is rounded off near zero."""

    n_steps = 8

    def start(self, y: NDArray) -> NDArray[np.float64]:
        return np.full(len(y), np.median(y))

    def working(self, y: NDArray, predictor: NDArray) -> Working:
        error = y - predictor
        width = max(float(np.median(np.abs(error))), 1e-3 * float(np.mean(np.abs(y - np.median(y))))) or 1.0
        size = np.hypot(error, width)
        # Weights of 1 / size give steady steps. They are scaled to the loss's true mean curvature.
        curvature = np.mean((width / size) ** 2 / size) / np.mean(1 / size) / size
        return Working(error / size, curvature, np.ones(len(y)))


class OddsScale(EffectScale):
    """Ratios of odds."""

    is_ratio = True

    def start(self, y: NDArray) -> NDArray[np.float64]:
        return scipy.special.logit((y + y.mean()) / 2)

    def working(self, y: NDArray, predictor: NDArray) -> Working:
        rate = scipy.special.expit(np.clip(predictor, -_FURTHEST, _FURTHEST))
        variance = rate * (1 - rate)
        return Working(y - rate, variance, variance)


class RateScale(EffectScale):
    """Ratios of counts."""

    is_ratio = True

    def start(self, y: NDArray) -> NDArray[np.float64]:
        return np.log((y + y.mean()) / 2)

    def working(self, y: NDArray, predictor: NDArray) -> Working:
        centre = np.log(y.mean())
        rate = np.exp(np.clip(predictor, centre - _FURTHEST, centre + _FURTHEST))
        return Working(y - rate, rate, rate)
