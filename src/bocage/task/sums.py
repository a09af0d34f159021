"""A score as sums over rows, so that folds, out-of-bag rows and workers each add their part."""

import math
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class ScoreSums:
    """Weighted sums. `sum(parts, ScoreSums())` pools them."""

    loss: float = 0.0
    baseline_loss: float = 0.0
    #: NaN where an answer is not simply right or wrong.
    hits: float = 0.0
    weight: float = 0.0
    n_rows: int = 0

    @classmethod
    def of(
        cls, losses: NDArray, baseline_losses: NDArray, hits: NDArray | None, weight: NDArray | None
    ) -> "ScoreSums":
        def total(amounts: NDArray) -> float:
            return float(np.sum(amounts if weight is None else amounts * weight))

        right = math.nan if hits is None else total(hits)
        return cls(total(losses), total(baseline_losses), right, total(np.ones(len(losses))), len(losses))

    def __add__(self, other: "ScoreSums") -> "ScoreSums":
        return ScoreSums(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def mean_loss(self) -> float:
        return self.loss / self.weight

    @property
    def skill(self) -> float:
        """The share of the baseline's loss that is removed. NaN where the baseline loses nothing."""
        return 1 - self.loss / self.baseline_loss if self.baseline_loss > 0 else math.nan

    @property
    def accuracy(self) -> float | None:
        return None if math.isnan(self.hits) else self.hits / self.weight
