"""A rule for turning the chances of classes into an answer, other than taking the likeliest."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bocage.errors import BocageError, Setting

#: What the user asked for. The last three are targets, which a cutoff is chosen to meet.
Goal = Literal["costs", "cutoff", "recall", "precision", "share"]

#: Ties are common, and programs round differently. This margin lets every export break them alike.
_SLACK = 1e-12


@dataclass(frozen=True)
class Decision:
    """Answers one class wherever its chance reaches a cutoff, or else the class that should cost least.

    To *act* on a row is to answer that class. *Chances* are probabilities with any class weights undone.
    """

    goal: Goal
    #: The class that is acted on.
    output: int
    #: None where costs decide among more than two classes.
    cutoff: float | None
    #: By actual class, then by answer.
    costs: tuple[tuple[float, ...], ...] | None = None
    #: The recall, precision or share that was asked for, and the fingerprint of the rows that it was met on.
    target: float | None = None
    chosen_on: str | None = None
    #: Those that have moved the model's estimates.
    class_weights: tuple[float, ...] | None = None

    @classmethod
    def of_costs(cls, costs: NDArray, output: int | None = None) -> "Decision":
        """By default, the class that is acted on is the one that costs most to miss."""
        regrets = costs - costs.diagonal()[:, None]
        if output is None:
            output = len(costs) - 1 - int(regrets.max(axis=1)[::-1].argmax())
        # Acting pays where chance × the regret of a miss exceeds (1 - chance) × that of a false alarm.
        cutoff = float(regrets[1 - output, output] / regrets.sum()) if len(costs) == 2 else None
        return cls("costs", output, cutoff, tuple(map(tuple, costs.tolist())))

    def under(self, class_weights: NDArray | None) -> "Decision":
        """The same rule, for a model whose estimates these weights have moved."""
        return replace(self, class_weights=None if class_weights is None else tuple(class_weights.tolist()))

    def without_target(self) -> "Decision":
        """The same rule, for a model that the target was not checked on."""
        return self if self.target is None else replace(self, goal="cutoff", target=None, chosen_on=None)

    @property
    def least_chance(self) -> float | None:
        """The cutoff as it is applied."""
        return None if self.cutoff is None else self.cutoff * (1 - _SLACK)

    @property
    def weighted_cutoff(self) -> float | None:
        """Of two classes with weights, the model's own estimate at which the answer changes."""
        if not self.cutoff or not self.class_weights or len(self.class_weights) != 2:
            return None
        own = self.cutoff * self.class_weights[self.output]
        other = (1 - self.cutoff) * self.class_weights[1 - self.output]
        return own / (own + other) if min(self.class_weights) > 0 else None

    @property
    def ranked_costs(self) -> NDArray[np.float64]:
        """The costs as they are applied: of two answers that cost the same, the first class wins."""
        costs = np.array(self.costs)
        return costs + _SLACK * np.abs(costs).max() * np.arange(len(costs))

    def answers(self, chances: NDArray) -> NDArray[np.intp]:
        if self.least_chance is None:
            return self._expected_costs(chances).argmin(axis=-1)
        return np.where(chances[..., self.output] >= self.least_chance, self.output, self.otherwise(chances))

    def otherwise(self, chances: NDArray) -> NDArray[np.intp]:
        """The answers for rows that are not acted on: the cheapest of the other classes, or the likeliest."""
        losses = self._expected_costs(chances) if self.costs else -chances
        losses[..., self.output] = np.inf
        return losses.argmin(axis=-1)

    def _expected_costs(self, chances: NDArray) -> NDArray[np.float64]:
        """Classes that the model never saw come last, and have no chance."""
        costs = self.ranked_costs
        return chances[..., : len(costs)] @ costs

    def cost_table(self, n_classes: int) -> NDArray[np.float64]:
        """Over classes that may include new ones. An error that has no cost of its own costs 1."""
        table = 1 - np.eye(n_classes)
        if self.costs:
            table[: len(self.costs), : len(self.costs)] = self.costs
        return table

    def suits(self, n_classes: int) -> bool:
        """Whether a rule that was read from a file can be applied."""
        costs, weights = self.costs or (), self.class_weights or (1.0,) * n_classes
        shares = [share for share in (self.cutoff, self.target) if share is not None]
        return (
            n_classes > 1
            and 0 <= self.output < n_classes
            and all(0 <= share <= 1 for share in shares)
            and (self.cutoff is None) == (self.goal == "costs" and n_classes > 2)
            and (self.target is None) == (self.goal in ("costs", "cutoff"))
            and len(costs) == (n_classes if self.goal == "costs" else 0)
            and all(len(line) == n_classes and all(map(math.isfinite, line)) for line in costs)
            and len(weights) == n_classes
            and all(0 <= weight < math.inf for weight in weights)
            and max(weights) > 0
        )


def read_costs(costs: Any, classes: Sequence[Any], index_of: Callable[[Any], int]) -> NDArray[np.float64]:
    """From a cost per pair of an actual class and an answer. Other errors cost 1, and right answers 0."""
    name = Setting("costs")
    if not isinstance(costs, Mapping) or not costs:
        raise BocageError(name, f" must map (actual, answered) to a cost, not be {costs!r}.")
    table, given = 1 - np.eye(len(classes)), set()
    for pair, cost in costs.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise BocageError("Each key of ", name, f" must be a pair (actual, answered), not {pair!r}.")
        if not isinstance(cost, Real) or isinstance(cost, bool) or not abs(float(cost)) < 1e150:
            raise BocageError("In ", name, f", the cost of {pair!r} must be a finite number, not {cost!r}.")
        cell = index_of(pair[0]), index_of(pair[1])
        if cell in given:
            raise BocageError(name, f" gives the cost of {pair!r} twice.")
        given.add(cell)
        table[cell] = cost
    regrets = table - table.diagonal()[:, None]
    for actual, answered in np.argwhere(regrets < 0)[:1]:
        raise BocageError(
            "Under ",
            name,
            f", answering {classes[answered]!r} for a {classes[actual]!r} costs {table[actual, answered]:g}, "
            f"which is less than the right answer's {table[actual, actual]:g}. Write a gain as a negative "
            "cost, and note that an error that is not listed costs 1.",
        )
    if not regrets.any():
        raise BocageError("Under ", name, ", no error costs more than the right answer.")
    return table
