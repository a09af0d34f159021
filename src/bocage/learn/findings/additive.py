"""An additive model, and robust tests of what it leaves out.

Each estimate is a sum over rows of `influence * weight * residual`, to first order. Its variance is the
largest of three: the model's own, which holds where a cell has no event; the sandwich, which holds under
uneven noise; and the sandwich over clusters of rows that may go together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.learn.findings.terms import Terms
from bocage.task.scales import EffectScale

#: Terms may repeat one another. This share of the total weight on the diagonal settles them.
_RIDGE = 1e-9
#: Less than this share of a term is left by the others: it cannot be told from them.
_LEAST_LEFT = 1e-4
_PART_OF_VARIANCE = 0.1
_MOST_LEVERAGE = 0.99


class AdjustedEffect(NamedTuple):
    """An effect that allows for the other columns, and the same in standard errors."""

    size: float
    z: float


class AdditiveFit:
    """Fitted by iteratively reweighted least squares. A row of weight zero takes no part."""

    def __init__(
        self,
        terms: Terms,
        scale: EffectScale,
        y: NDArray,
        weight: NDArray,
        exposure: NDArray | None,
        clusters: Sequence[NDArray],
    ) -> None:
        self.terms, self.weight, self.clusters = terms, weight, clusters
        self.predictor = scale.start(y)
        self.information: NDArray = np.empty(0)
        self._linearise(scale, y)
        for _ in range(scale.n_steps):
            self.predictor = self.inverse @ (terms.values @ self._response) @ terms.values
            self._linearise(scale, y)
        variances = weight**2 * self.working.variance / (1.0 if exposure is None else exposure)
        self.variances = variances * (self.scores @ self.scores) / variances.sum()
        self.inflations = [self._inflation(cluster) for cluster in (None, *clusters)]

    def _inflation(self, cluster: NDArray | None) -> NDArray[np.float64]:
        """Per row or cluster, by how much its residual would grow if the fit had not seen it (as in HC3)."""
        if cluster is None:
            totals, means = self.information, self.terms.values
        else:
            totals = np.bincount(cluster, self.information)
            means = np.array([np.bincount(cluster, term * self.information) for term in self.terms.values])
            means /= np.where(totals > 0, totals, 1)
        leverage = totals * np.einsum("ij,ij->j", self.inverse @ means, means)
        return 1 / (1 - np.minimum(leverage, _MOST_LEVERAGE))

    def _linearise(self, scale: EffectScale, y: NDArray) -> None:
        before = self.information
        self.working = scale.working(y, self.predictor)
        self.scores = self.weight * self.working.residual
        self.information = self.weight * self.working.curvature
        if not np.array_equal(before, self.information):
            weighted = self.terms.values * np.sqrt(self.information)
            self.products = _ridged(weighted @ weighted.T)
            self.inverse = np.linalg.inv(self.products)

    def interaction(self, inside: NDArray, first: NDArray, second: NDArray) -> AdjustedEffect:
        """Among the rows `inside`, what being in both `first` and `second` adds to being in each."""
        added = np.array([inside, inside & first, inside & second, inside & first & second], np.float64)
        if not (whole := added[-1] @ self.information):
            return AdjustedEffect(0.0, 0.0)
        added -= (added * self.information) @ self.terms.values.T @ self.inverse @ self.terms.values
        products = (added * self.information) @ added.T
        margins = np.linalg.solve(products[:-1, :-1] + _RIDGE * whole * np.eye(3), products[:-1, -1])
        alone = added[-1] - margins @ added[:-1]
        left = alone**2 @ self.information
        if left <= _LEAST_LEFT * whole:
            return AdjustedEffect(0.0, 0.0)
        return self._tested(alone @ self.scores / left, alone / left, self._left_out(alone / left))

    def observed_step(self, left: NDArray, right: NDArray) -> AdjustedEffect:
        """The mean of the `left` rows less that of the `right`.

        Each side's own spread counts, since the model may pass through an outlier that the tree fenced in.
        """
        response, influence = self._response, self._difference(left, right)
        means = sum(side * (side @ response) / (side @ self.information) for side in (left, right))
        pulls = influence * (response - self.information * means)
        return self._tested(influence @ response, influence, self._by_unit(pulls))

    def adjusted_step(self, left: NDArray, right: NDArray, column: int) -> AdjustedEffect:
        """The same, less what other columns than the one that parts these rows account for.

        Where those could mimic it, as x and y do a distance, the rows cannot say whose the effect is. A
        ridge settles that, by expecting each of their terms to hold a small part of the model's variance.
        """
        influence, others = self._difference(left, right), self.terms.column != column
        others[0] = False
        gaps = others * (self.terms.values @ (influence * self.information))
        centred = self.predictor - np.average(self.predictor, weights=self.information)
        ridge = (self.scores @ self.scores) / (_PART_OF_VARIANCE * centred**2 @ self.information)
        influence -= np.linalg.solve(self.products + np.diag(ridge * others), gaps) @ self.terms.values
        return self._tested(influence @ self._response, influence, self._left_out(influence))

    @property
    def _response(self) -> NDArray[np.float64]:
        """The outcome on the model's scale, times its information."""
        return self.information * self.predictor + self.scores

    def _difference(self, left: NDArray, right: NDArray) -> NDArray[np.float64]:
        return left / (left @ self.information) - right / (right @ self.information)

    def _by_unit(self, pulls: NDArray) -> list[NDArray]:
        return [pulls, *(np.bincount(cluster, pulls) for cluster in self.clusters)]

    def _left_out(self, influence: NDArray) -> list[NDArray]:
        """How far each row, and each cluster, pulls an estimate."""
        sums = self._by_unit(influence * self.scores)
        return [part * inflation for part, inflation in zip(sums, self.inflations, strict=True)]

    def _tested(self, size: float | NDArray, influence: NDArray, pulls: Sequence[NDArray]) -> AdjustedEffect:
        variance = max(influence**2 @ self.variances, *(part @ part for part in pulls))
        return AdjustedEffect(float(size), float(size / np.sqrt(variance)) if variance > 0 else 0.0)


def _ridged(products: NDArray) -> NDArray:
    """The first term is the constant, so its product with itself is the total weight."""
    return products + _RIDGE * products[0, 0] * np.eye(len(products))
