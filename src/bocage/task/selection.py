"""Which Task a target and an estimator's parameters make."""

from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import Any

from bocage.data.schema import Target
from bocage.task.classes import Classes
from bocage.task.effect import TreatmentEffect
from bocage.task.numbers import Count, Mean, Quantile, Tweedie
from bocage.task.survival import Survival
from bocage.task.task import Task


def task_for(
    target: Target, parameters: Mapping[str, Any] = MappingProxyType({}), roles: Collection[str] = ()
) -> Task:
    """`roles` are those in use. With neither parameters nor an exposure, a number's mean."""
    if target.arms is not None:
        sign = -1 if parameters.get("better") == "lower" else 1
        return TreatmentEffect(target, sign).costing(parameters.get("cost", 0.0))
    if "event" in roles:
        return Survival(target)
    if target.classes is not None:
        return Classes(target)
    loss = parameters.get("criterion", parameters.get("loss"))
    if loss in ("gamma", "tweedie"):
        power = 2.0 if loss == "gamma" else float(parameters.get("power", Tweedie.usual_power))
        return Tweedie(target, "exposure" in roles, power)
    if loss == "poisson" or "exposure" in roles:
        return Count(target, per_exposure="exposure" in roles)
    if loss == "quantile":
        return Quantile(target, float(parameters.get("quantile") or 0.5))
    return Quantile(target) if loss == "absolute_error" else Mean(target)


def task_of_fit(target: Target, settings: Mapping[str, Any], roles: Collection[str]) -> Task:
    """A fit's settings name its loss: a tree distilled from rates has an exposure, but a mean."""
    task = task_for(target, settings)
    return task_for(target, settings, roles) if isinstance(task, Count) or "event" in roles else task
