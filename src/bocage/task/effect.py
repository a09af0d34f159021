"""What a treatment changes: a row's outcome if treated, less its outcome if not. No row shows both."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Target
from bocage.errors import BocageError, Setting
from bocage.task.classes import Classes
from bocage.task.numbers import NumberTask
from bocage.task.task import Measure


@dataclass(frozen=True)
class TreatmentEffect(NumberTask):
    """The effect on a number's mean, or on the rate of one of two classes."""

    #: 1 if the treatment is meant to raise the outcome, and -1 if to lower it.
    sign: int = 1
    #: What treating one row costs, in the unit of the outcome.
    cost: float = 0.0

    home: ClassVar = "effect"
    model_name: ClassVar = "an effect tree"
    uses: ClassVar = (
        *("describe", "rules", "explain", "evaluate", "report"),
        *("sql", "onnx", "python", "json", "dot", "mermaid", "svg", "png", "pdf"),
    )

    @property
    def loss(self) -> str:
        return "uplift"

    @property
    def measure(self) -> Measure:
        return "effect" if self.target.counted is None else "effect on a rate"

    def losses(self, estimates: NDArray, y: NDArray) -> NoReturn:
        raise BocageError("No single row shows an effect, so none has a loss. `evaluate` scores the tree.")

    def focus(self, label: Any = None) -> int:
        if label is not None and self.target.counted:
            raise BocageError(
                f"This effect tree follows {self.target.counted[1]!r}. Only its fit takes ",
                Setting("label"),
                ".",
            )
        return super().focus(label)

    def following(self, label: Any) -> Self:
        """The effect on the rate of that class. Rows that were read for the other one must be read again."""
        counted = self.target.counted
        if label is None or counted is None:
            return super().following(label)
        one = Classes(Target(self.target.name, counted)).output_of(label)
        return replace(self, target=replace(self.target, counted=(counted[1 - one], counted[one])))

    def beside_answers(self, estimates: NDArray) -> dict[str, NDArray]:
        return {"treat": self.is_worth_treating(estimates[:, 0])}

    def costing(self, cost: Any) -> Self:
        if isinstance(cost, bool) or not (isinstance(cost, Real) and math.isfinite(cost)):
            raise BocageError(
                Setting("cost"), f" must be a number, in the unit of the outcome, not {cost!r}."
            )
        return replace(self, cost=float(cost))

    def is_worth_treating(self, effects: NDArray | float) -> NDArray[np.bool_]:
        return np.greater(self.sign * effects, self.cost)
