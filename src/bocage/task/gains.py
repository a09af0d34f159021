"""What acting on the rows of highest chance catches, at every cutoff."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset


class Gains(NamedTuple):
    """Per distinct chance of one class, from the highest: sums over the rows that have at least that one."""

    chance: NDArray[np.float64]
    rows: NDArray[np.float64]
    #: The weight of those rows, and of those among them that are of the class.
    acted: NDArray[np.float64]
    caught: NDArray[np.float64]

    @classmethod
    def of(cls, chance: NDArray, data: Dataset, output: int) -> "Gains":
        negated, level = np.unique(-chance, return_inverse=True)
        amounts = data.repeats, data.weights, data.weights * (data.y == output)
        return cls(-negated, *(np.cumsum(np.bincount(level, one), dtype=np.float64) for one in amounts))

    @property
    def share(self) -> NDArray[np.float64]:
        return self.acted / self.acted[-1]

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.caught / (self.caught[-1] or 1.0)

    @property
    def precision(self) -> NDArray[np.float64]:
        return self.caught / self.acted

    def caught_by(self, shares: NDArray) -> NDArray[np.float64]:
        """The weight that is caught by acting on any shares of the rows, drawing lots among tied ones."""
        return np.interp(shares, np.append(0.0, self.share), np.append(0.0, self.caught))
