"""A model's values in words: rates as percentages, and numbers with their unit and enough digits."""

import math
from collections.abc import Callable, Iterable
from typing import Literal

from bocage.data.schema import Target
from bocage.study.base.outcome import Outcome
from bocage.views.language.wording import Wording, decimals_for

Measure = Literal["mean", "median", "rate"]


def amount(number: float, decimals: int, words: Wording) -> str:
    """Never zero for a little."""
    step = 10.0**-decimals
    return f"<{words.fixed(step, decimals)}" if 0 < number <= step / 2 else words.fixed(number, decimals)


def weight_format(total: float, words: Wording) -> Callable[[float], str]:
    """For the weights or exposures that make up `total`."""
    decimals = max(decimals_for([total]) - 1, 0)
    return lambda weight: amount(weight, decimals, words)


def signed(text: str, number: float) -> str:
    return f"+{text}" if number > 0 else text


def measure_of(loss: str, per_exposure: bool) -> Measure:
    """What the answers for a number are."""
    if per_exposure:
        return "rate"
    return "median" if loss == "absolute_error" else "mean"


def measure_name(measure: Measure, words: Wording) -> str:
    return {"mean": words.say("mean"), "median": words.say("median"), "rate": words.say("rate")}[measure]


def full_measure_name(measure: Measure, target: Target, words: Wording) -> str:
    name = words.name(target.name)
    return {
        "mean": words.say("mean {target}", target=name),
        "median": words.say("median {target}", target=name),
        "rate": words.say("{target} per unit of exposure", target=name),
    }[measure]


def value_name(outcome: Outcome, label: object, words: Wording) -> str:
    """What a column of values is headed. `label` is the class that they are rates of, if they share one."""
    if outcome.target.classes is not None:
        return (
            words.say("its rate") if label is None else words.say("rate of {label}", label=words.label(label))
        )
    return measure_name(measure_of(outcome.loss, outcome.per_exposure), words)


def full_value_name(outcome: Outcome, label: object, words: Wording) -> str:
    """The same with the target's name, for a title or an axis."""
    if outcome.target.classes is None:
        return full_measure_name(measure_of(outcome.loss, outcome.per_exposure), outcome.target, words)
    if label is None:
        return words.say("rate of the answer")
    return words.say(
        "rate of {target} = {label}", target=words.name(outcome.target.name), label=words.label(label)
    )


class Amounts:
    """Writes values of one target with the same digits: as many as tell `values` apart."""

    def __init__(self, target: Target, values: Iterable[float], words: Wording) -> None:
        self.target, self.words = target, words
        self.decimals = 1 if target.classes else decimals_for(values)

    def __call__(self, value: float) -> str:
        if self.target.classes:
            return self.words.percent(value)
        text = self.bare(value)
        return text if math.isnan(value) else self.words.with_unit(self.target.name, text)

    def bare(self, value: float) -> str:
        """Without the unit or the percent sign."""
        return amount(value * 100 if self.target.classes else value, self.decimals, self.words)

    def shift(self, difference: float) -> str:
        if not self.target.classes:
            return signed(self.words.fixed(difference, self.decimals), difference)
        points = signed(self.words.fixed(100 * difference, self.decimals), difference)
        return self.words.say("{difference} pts", difference=points)

    def between(self, low: float, high: float) -> str:
        if math.isnan(low):
            return "–"
        last = self.words.percent(high) if self.target.classes else self.bare(high)
        return self.words.say("{low} to {high}", low=self.bare(low), high=last)
