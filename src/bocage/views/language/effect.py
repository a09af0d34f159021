"""An experiment in words, for its text, its pictures and its report."""

import math
from collections.abc import Iterable
from typing import cast

from bocage.study.effect import ArmContrast, ExperimentFacts, Uplift
from bocage.task.scorer import Estimate
from bocage.task.task import Task
from bocage.views.language.values import EffectFormat, value_format
from bocage.views.language.wording import Wording, decimals_for


class EffectWriter:
    """Writes every effect of a result with the same digits."""

    def __init__(
        self, task: Task, facts: ExperimentFacts, words: Wording, estimates: Iterable[float]
    ) -> None:
        self.task, self.facts, self.words, overall = task, facts, words, facts.overall
        effects = [*estimates, overall.effect.value, overall.effect.low, overall.effect.high]
        self.values = cast(EffectFormat, value_format(task, words, effects))
        levels = [overall.control_outcome, overall.treated_outcome]
        self._decimals = min(decimals_for(levels), self.values.decimals)
        self.control, self.treated = (words.level(facts.treatment, arm) for arm in task.target.arms or ())

    def title(self) -> str:
        return self.words.say(
            "Effect of {treatment} on {outcome}: “{treated}” against “{control}”",
            treatment=self.words.name(self.facts.treatment),
            outcome=self.values.outcome_name(),
            treated=self.treated,
            control=self.control,
        )

    def outcome(self, value: float) -> str:
        return self.words.percent(value) if self.values.percent else self.words.fixed(value, self._decimals)

    def arms(self, found: ArmContrast) -> tuple[str, str]:
        """Each arm's outcome and rows, the control first."""
        sides = (found.control_outcome, found.control_rows), (found.treated_outcome, found.treated_rows)
        control, treated = (f"{self.outcome(value)} ({self.words.count(rows)})" for value, rows in sides)
        return control, treated

    def interval(self, found: Estimate) -> str:
        return self.values.between(found.low, found.high)

    def figure(self, found: Estimate) -> str:
        if math.isnan(found.low):
            return self.values(found.value)
        return self.words.say(
            "{value} (95% interval: {interval})",
            value=self.values(found.value),
            interval=self.interval(found),
        )

    def overall(self, found: ArmContrast | None = None) -> str:
        found, words = found or self.facts.overall, self.words
        return words.say(
            "Overall, the effect is {effect}. The outcome is {treated} in {n_treated} treated rows, and "
            "{control} in {n_control} controls.",
            effect=self.figure(found.effect),
            treated=self.outcome(found.treated_outcome),
            control=self.outcome(found.control_outcome),
            n_treated=words.count(found.treated_rows),
            n_control=words.count(found.control_rows),
        )

    def variation(self) -> str:
        words = self.words
        return {
            "confirmed": words.say(
                "The effect varies, and rows that were held back from the search confirm it."
            ),
            "unconfirmed": words.say(
                "The search found segments, but the rows that were held back from it do not confirm that "
                "their effects differ. Take them as leads."
            ),
            "none": words.say("Nothing in these columns shows that the effect varies from row to row."),
            "too_few_rows": words.say(
                "There are too few rows, or groups, to tell whether the effect varies."
            ),
        }[self.facts.variation]

    def sources(self) -> str:
        words = self.words
        return words.say(
            "The estimate is what the tree predicts, from all the training rows. The arms and the effect "
            "are measured on the {count} held-back rows, which chose no question.",
            count=words.count(self.facts.n_held_back),
        )

    def method(self) -> str:
        words = self.words
        notes = [
            words.say(
                "An effect allows for chance differences between the arms, so it can differ from their gap."
            ),
            words.say("Effects are in percentage points.") if self.values.percent else "",
            words.say("The arms' outcomes are weighted means.") if self.facts.is_weighted else "",
        ]
        return " ".join(filter(None, notes))

    def threshold(self) -> str:
        """Where treating is worth it, as a clause."""
        words, cost = self.words, self.facts.cost
        if self.facts.better == "higher":
            return words.say("the estimate is above {cost}", cost=self.values(cost) if cost else "0")
        return words.say("the estimate is below {cost}", cost=self.values(-cost) if cost else "0")

    def gain_threshold(self) -> str:
        return self.words.say("Treating pays where {condition}.", condition=self.threshold())

    def advice(self) -> str:
        """For a tree of one leaf."""
        words, where = self.words, self.threshold()
        if self.facts.is_worth_treating:
            advice = words.say("Treating pays where {condition}: here, in every row.", condition=where)
        else:
            advice = words.say("Treating pays where {condition}: here, in no row.", condition=where)
        doubt = words.say("But the training rows do not rule out the opposite.")
        return advice if self.facts.is_clear else f"{advice} {doubt}"

    def basis(self, uplift: Uplift) -> str:
        words, count = self.words, self.words.count(uplift.n_rows or 0)
        if uplift.source == "supplied":  # They may include training rows.
            return words.say("Gain per row, on the {count} rows supplied", count=count)
        if uplift.source != "training":
            return words.say("Gain per row, on {count} rows that the tree has not seen", count=count)
        return words.say("Gain per row, on the {count} held-back rows", count=count)

    def gains(self, uplift: Uplift) -> list[tuple[str, Estimate]]:
        words = self.words
        everyone = words.say("treating everyone"), uplift.everyone
        area = words.say("uplift curve, above random order"), uplift.area
        if not 1e-12 < uplift.share < 1 - 1e-12:
            return [everyone, area]
        targeted = words.say("treating the {share} where it pays", share=words.percent(uplift.share, 0))
        advantage = words.say("difference between the two"), uplift.advantage
        return [(targeted, uplift.targeted), everyone, advantage, area]

    def gain_notes(self, uplift: Uplift) -> str:
        words = self.words
        notes = [self.gain_threshold()]
        if self.facts.better == "lower":
            notes.append(words.say("A gain is a fall in the outcome."))
        if self.facts.cost:
            notes.append(words.say("The gain of treating is net of that cost."))
        if uplift.source == "training":
            notes.append(
                words.say(
                    "These rows go by estimates made without them, which differ a little from the tree's."
                )
            )
        return " ".join(notes)
