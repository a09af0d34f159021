"""The time to an event, some of whose rows are right-censored."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.task.kaplan_meier import events_of
from bocage.task.numbers import Count
from bocage.task.task import Measure


@dataclass(frozen=True)
class Survival(Count):
    """Estimates are hazards, relative to that of all the rows.

    On a scale of time where the overall hazard is constant they are rates of events (LeBlanc and Crowley,
    1992). So the losses and intervals are those of a count, and read the rows that `as_counts` gives.
    """

    uses: ClassVar = (
        *("describe", "rules", "explain", "evaluate", "report"),
        *("sql", "python", "onnx", "json", "dot", "mermaid", "svg", "png", "pdf"),
    )
    model_name: ClassVar = "a survival tree"
    home: ClassVar = "survival"

    @property
    def measure(self) -> Measure:
        return "hazard"


def as_counts(data: Dataset, exposure: NDArray) -> Dataset:
    """The rows as events per unit of an exposure, which is above zero wherever there is an event."""
    event = events_of(data)
    roles = {role: name for role, name in data.roles.items() if role != "event"} | {"exposure": None}
    rates = event / np.where(event, exposure, 1.0)
    return replace(data, y=rates, weight=data.weights * exposure, exposure=exposure, event=None, roles=roles)
