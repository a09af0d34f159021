"""A model's values in words: shares as percentages, and numbers with their unit and enough digits.

There is one format per measure. Whatever a view says differently of a share, a mean, a median, a quantile or
a rate is asked of `value_format(task, words)`.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from bocage.data.schema import Label
from bocage.model.observations import Provenance
from bocage.task.numbers import Quantile
from bocage.task.task import Link, Measure, Task
from bocage.views.language.wording import Wording, capital, decimals_for


def amount(number: float, decimals: int, words: Wording) -> str:
    """Never zero for a little."""
    step = 10.0**-decimals
    return f"<{words.fixed(step, decimals)}" if 0 < number <= step / 2 else words.fixed(number, decimals)


def weight_format(total: float, words: Wording) -> Callable[[float], str]:
    """For the weights or exposures that make up `total`."""
    decimals = max(decimals_for([total]) - 1, 0)
    return lambda weight: amount(weight, decimals, words)


def signed(text: str, number: float) -> str:
    """What rounds to zero has no sign, whichever side it is on."""
    return f"+{text}" if number > 0 and text.strip("0.,") else text


def runners_up(task: Task, shares: Sequence[float], answer: int, most: int) -> list[int]:
    """The likeliest classes after the answer: from the likeliest, unless they have an order of their own."""
    others = [output for output in task.shown_outputs if output != answer and shares[output] > 0]
    kept = sorted(others, key=lambda output: -shares[output])[:most]
    return sorted(kept, key=others.index) if task.target.order else kept


class ValueFormat:
    """Writes and names means, and is the base of the other measures' formats.

    A `label` is the class that the values are shares of, or None if they are not of one class.
    """

    #: Whether values are written, and axes marked, in percent.
    percent: ClassVar[bool] = False
    #: What a frame calls the rows' weight; and whether it is always shown, the values being per unit of it.
    weight_column: ClassVar[str] = "weight"
    shows_weight: ClassVar[bool] = False

    def __init__(self, task: Task, words: Wording, values: Iterable[float] = ()) -> None:
        self.task, self.words, self.decimals = task, words, decimals_for(values)
        self.target = words.name(task.target.name)

    def __call__(self, value: float) -> str:
        text = self.bare(value)
        return text if math.isnan(value) else self.words.with_unit(self.task.target.name, text)

    def bare(self, value: float) -> str:
        """Without the unit or the percent sign."""
        return amount(value, self.decimals, self.words)

    def shift(self, difference: float) -> str:
        return signed(self.words.fixed(difference, self.decimals), difference)

    def between(self, low: float, high: float) -> str:
        if math.isnan(low):
            return "–"
        last = self(high) if self.percent else self.bare(high)
        return self.words.say("{low} to {high}", low=self.bare(low), high=last)

    def sized_for(self, values: Iterable[float]) -> Callable[[float], str]:
        """For a table of outcomes or errors: no unit, and four digits of the largest of `values`."""
        largest = max((abs(float(value)) for value in values if math.isfinite(value)), default=0.0)
        decimals = decimals_for([largest * (1 + 1e-9)])
        return lambda value: self.words.fixed(value, decimals)

    def name(self, label: Label | None = None) -> str:
        """What a column of values is headed."""
        return self.words.say("mean")

    def full_name(self, label: Label | None = None) -> str:
        """The same with the target's name, for an axis."""
        return self.words.say("mean {target}", target=self.target)

    def short_name(self) -> str:
        """For a table whose title or rows name the class."""
        return self.name()

    def title(self) -> str:
        """What a picture of the answers shows."""
        return capital(self.full_name())

    def formula_name(self) -> str:
        """For the left side of an equation."""
        return self.words.heading(self.task.target.name)

    def weight_name(self) -> str:
        return self.words.say("weight")

    def baseline_name(self) -> str:
        return self.words.say("always the average")

    def coverage_note(self) -> str:
        return self.words.say(
            "Covered, captured: the shares of the rows and of the outcome, down to this rule."
        )

    def heads(self, provenance: Provenance, label: Label | None) -> tuple[str, str | None]:
        """For a column of estimates, and for one of observations if they need their own."""
        if provenance == "observed":
            return self.name(label), None
        return self.words.say("estimate"), self.words.say("observed") if provenance == "both" else None

    def key(self, provenance: Provenance, label: Label | None) -> str:
        """What those columns hold, where their heads do not say."""
        words, name = self.words, self.full_name(label)
        if provenance == "both":
            return words.say("Showing {value}: the tree's estimate, and as observed in training.", value=name)
        if provenance == "estimated":
            return words.say("Showing {value}: the tree's estimate, not a count of rows.", value=name)
        return ""

    def answer_heads(self) -> list[str]:
        """Of the columns that come before the estimate."""
        return []

    def answer_cells(self, estimate: Sequence[float]) -> list[str]:
        return []

    def answer(self, estimate: Sequence[float], output: int | None = None, *, moved: bool = False) -> str:
        """In a sentence. A class comes with its own share, or with that of `output`.

        `moved` says that this share is not the one observed.
        """
        return self(estimate[0])

    def output_columns(self) -> list[str]:
        """The names of a frame's columns of estimates."""
        return ["value"]

    def class_column(self, name: str, outputs: ArrayLike) -> dict[str, Any]:
        """For a frame: the classes of these outputs, if they are classes."""
        return {}

    def score_name(self, link: Link, label: Label | None) -> str:
        """What a model outputs before its link."""
        return self.words.say("logarithm of {target}", target=self.target) if link == "exp" else self.target

    def fact(self, value: float, n_rows: int, label: Label | None, weighted: bool) -> str:
        """What a leaf's training rows hold, as a clause."""
        return self.words.say("{target} averages {value} over {rows}", **self._fields(value, n_rows))

    def detailed(self, fact: str, details: Mapping[str, Any]) -> str:
        """A fact, with a leaf's `Model.details_at`."""
        return fact

    def _fields(self, value: float, n_rows: int) -> dict[str, Any]:
        rows = self.words.say_count("{count} training row", "{count} training rows", n_rows)
        return {"target": self.target, "value": self(value), "rows": rows}


class _MedianFormat(ValueFormat):
    def name(self, label: Label | None = None) -> str:
        return self.words.say("median")

    def full_name(self, label: Label | None = None) -> str:
        return self.words.say("median {target}", target=self.target)

    def baseline_name(self) -> str:
        return self.words.say("always the median")

    def fact(self, value: float, n_rows: int, label: Label | None, weighted: bool) -> str:
        return self.words.say("{target} has a median of {value} over {rows}", **self._fields(value, n_rows))


class _QuantileFormat(ValueFormat):
    """Only boosting aims at a quantile, so there is no leaf to state a fact of."""

    def name(self, label: Label | None = None) -> str:
        return self.words.say("{level} quantile", level=self.words.exact(cast(Quantile, self.task).level))

    def full_name(self, label: Label | None = None) -> str:
        return self.words.say("{quantile} of {target}", quantile=self.name(), target=self.target)

    def baseline_name(self) -> str:
        return self.words.say("always the {quantile}", quantile=self.name())


class _RateFormat(ValueFormat):
    weight_column, shows_weight = "exposure", True

    def name(self, label: Label | None = None) -> str:
        return self.words.say("rate")

    def full_name(self, label: Label | None = None) -> str:
        return self.words.say("{target} per unit of exposure", target=self.target)

    def title(self) -> str:
        """It opens on the user's own name, whose case is kept."""
        return self.full_name()

    def formula_name(self) -> str:
        return self.full_name()

    def weight_name(self) -> str:
        return self.words.say("exposure")

    def coverage_note(self) -> str:
        return self.words.say(
            "Covered, captured: the shares of the exposure and of the outcome, down to this rule."
        )

    def fact(self, value: float, n_rows: int, label: Label | None, weighted: bool) -> str:
        fields = self._fields(value, n_rows)
        return self.words.say("{target} averages {value} per unit of exposure over {rows}", **fields)


class HazardFormat(ValueFormat):
    """A ratio of hazards has no unit. That of the target is for times."""

    def __init__(self, task: Task, words: Wording, values: Iterable[float] = ()) -> None:
        super().__init__(task, words)
        self.decimals = 2

    def __call__(self, value: float) -> str:
        return self.words.fixed(value, 0) if value >= 100 else self.bare(value)

    def time(self, time: float) -> str:
        """To three digits at least, without the zeros that end them."""
        decimals = max(decimals_for([time]) - 1, 0)
        fewest = (n for n in range(decimals) if round(time, n) == round(time, decimals))
        return self.words.fixed(time, next(fewest, decimals))

    def moment(self, time: float) -> str:
        return self.words.with_unit(self.task.target.name, self.time(time))

    def name(self, label: Label | None = None) -> str:
        return self.words.say("hazard ratio")

    def full_name(self, label: Label | None = None) -> str:
        return self.words.say("hazard ratio for {target}", target=self.target)

    def answer(self, estimate: Sequence[float], output: int | None = None, *, moved: bool = False) -> str:
        return self.words.say("a relative risk of {value}", value=self(estimate[0]))

    def fact(self, value: float, n_rows: int, label: Label | None, weighted: bool) -> str:
        return self.words.say("the hazard ratio is {value} over {rows}", **self._fields(value, n_rows))

    def detailed(self, fact: str, details: Mapping[str, Any]) -> str:
        words, median, share = self.words, details["median"], details["survival"]
        parts = [words.say_count("{count} event", "{count} events", details["events"])]
        if median is None:
            parts.append(words.say("median not reached"))
        else:
            parts.append(words.say("median {target} {time}", target=self.target, time=self.moment(median)))
        if share is not None:
            fields = {"share": words.percent(share, 0), "time": self.moment(details["horizon"])}
            parts.append(words.say("{share} survival at {time}", **fields))
        return f"{fact} ({words.both(parts)})"


class _ShareFormat(ValueFormat):
    percent = True

    def __call__(self, value: float) -> str:
        return self.words.percent(value)

    def bare(self, value: float) -> str:
        return amount(100 * value, 1, self.words)

    def shift(self, difference: float) -> str:
        points = signed(self.words.fixed(100 * difference, 1), difference)
        return self.words.say("{difference} pts", difference=points)

    def sized_for(self, values: Iterable[float]) -> Callable[[float], str]:
        return self

    def name(self, label: Label | None = None) -> str:
        if label is None:
            return self.words.say("its rate")
        return self.words.say("rate of {label}", label=self.words.label(label))

    def full_name(self, label: Label | None = None) -> str:
        if label is None:
            return self.words.say("rate of the answer")
        return self.words.say("rate of {target} = {label}", **self._of_class(label))

    def short_name(self) -> str:
        return self.words.say("rate")

    def title(self) -> str:
        if (label := self.task.label(self.task.focus())) is None:
            if self.task.decision:
                return self.words.say("Answer for {target}", target=self.target)
            return self.words.say("Likeliest {target}", target=self.target)
        return self.words.say("Share where {target} is {label}", **self._of_class(label))

    def answer_heads(self) -> list[str]:
        return [self.words.say("answer")]

    def answer_cells(self, estimate: Sequence[float]) -> list[str]:
        return [self.words.label(self.task.label(int(self.task.decide(np.asarray(estimate)))))]

    def answer(self, estimate: Sequence[float], output: int | None = None, *, moved: bool = False) -> str:
        answer = int(self.task.decide(np.asarray(estimate)))
        shown = answer if output is None else output
        rate = self.name(self.task.label(shown))
        return self.words.say(
            "{answer} ({rate}: {value})",
            answer=self.words.label(self.task.label(answer)),
            rate=self.words.say("estimated {rate}", rate=rate) if moved else rate,
            value=self(estimate[shown]),
        )

    def output_columns(self) -> list[str]:
        return [f"probability_{self.task.label(output)}" for output in range(self.task.n_outputs)]

    def class_column(self, name: str, outputs: ArrayLike) -> dict[str, Any]:
        import polars as pl

        return {name: pl.Series(self.task.target.classes).gather(np.asarray(outputs))}

    def score_name(self, link: Link, label: Label | None) -> str:
        words = self.words
        if label is None and link == "identity":
            return words.say("probability of each class of {target}", target=self.target)
        if label is None:
            return words.say("score of each class of {target}, before softmax", target=self.target)
        if link == "identity":
            return words.say("probability that {target} is {label}", **self._of_class(label))
        if link == "logistic":
            return words.say("log-odds that {target} is {label}", **self._of_class(label))
        return words.say("score that {target} is {label}, before softmax", **self._of_class(label))

    def fact(self, value: float, n_rows: int, label: Label | None, weighted: bool) -> str:
        words, fields = self.words, self._fields(value, n_rows) | self._of_class(label)
        if weighted:
            return words.say("{target} is {label} at a weighted rate of {value} over {rows}", **fields)
        hits = words.count(value * n_rows)
        return words.say("{target} is {label} in {hits} of {rows} ({value})", hits=hits, **fields)

    def _of_class(self, label: Label | None) -> dict[str, str]:
        """A display name may be a phrase, such as "has left", which a sentence can only quote."""
        name = self.words.label(label)
        is_phrase = " " in name and name != Wording().label(label)
        return {"target": self.target, "label": self.words.say("“{name}”", name=name) if is_phrase else name}


class EffectFormat(ValueFormat):
    """Differences of means, each with its sign. They are too uncertain for a fourth digit."""

    def __init__(self, task: Task, words: Wording, values: Iterable[float] = ()) -> None:
        super().__init__(task, words, values)
        self.decimals = max(self.decimals - 1, 0)

    def bare(self, value: float) -> str:
        return self.shift(value)

    def between(self, low: float, high: float) -> str:
        if math.isnan(low):
            return "–"
        return self.words.say("{low} to {high}", low=self.bare(low), high=self.bare(high))

    def outcome_name(self) -> str:
        return self.target

    def name(self, label: Label | None = None) -> str:
        return self.words.say("effect")

    def full_name(self, label: Label | None = None) -> str:
        return self.words.say("effect on {outcome}", outcome=self.outcome_name())

    def answer(self, estimate: Sequence[float], output: int | None = None, *, moved: bool = False) -> str:
        return self.words.say("an effect of {value}", value=self(estimate[0]))

    def output_columns(self) -> list[str]:
        return ["estimate"]


class _RateEffectFormat(EffectFormat):
    """Differences of shares, in points."""

    percent = True

    def __init__(self, task: Task, words: Wording, values: Iterable[float] = ()) -> None:
        super().__init__(task, words, [100 * value for value in values])
        self.decimals = max(self.decimals - 1, 1)

    def __call__(self, value: float) -> str:
        return "–" if math.isnan(value) else self.shift(value)

    def bare(self, value: float) -> str:
        return signed(self.words.fixed(100 * value, self.decimals), value)

    def shift(self, difference: float) -> str:
        return self.words.say("{difference} pts", difference=self.bare(difference))

    def outcome_name(self) -> str:
        assert self.task.target.counted is not None
        label = self.words.label(self.task.target.counted[1])
        return self.words.say("the rate of {target} = {label}", target=self.target, label=label)


_FORMATS: dict[Measure, type[ValueFormat]] = {
    "share": _ShareFormat,
    "mean": ValueFormat,
    "median": _MedianFormat,
    "quantile": _QuantileFormat,
    "rate": _RateFormat,
    "effect": EffectFormat,
    "effect on a rate": _RateEffectFormat,
    "hazard": HazardFormat,
}


def value_format(task: Task, words: Wording, values: Iterable[float] = ()) -> ValueFormat:
    """The format of a task's values, with as many digits as tell `values` apart."""
    return _FORMATS[task.measure](task, words, values)
