"""The figures of a survival tree in words, for its texts, pictures and report."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bocage.study.survival import Prognosis, SurvivalScore
from bocage.task.scorer import Estimate
from bocage.task.task import Task
from bocage.views.language.values import HazardFormat
from bocage.views.language.wording import Wording


class FigureText(NamedTuple):
    """A figure and its 95% interval, which is empty if there is none."""

    value: str
    interval: str = ""


class PrognosisWriter:
    """Writes the figures of one tree, under their `heads`."""

    def __init__(self, task: Task, horizon: float, words: Wording) -> None:
        self.words, self.ratio = words, HazardFormat(task, words)
        self.horizon = self.ratio.moment(horizon)
        self.survival_head = words.say("survival at {time}", time=self.horizon)
        self.heads = [
            *(words.say("rows"), words.say("events"), words.say("hazard ratio")),
            *(words.heading(task.target.name, words.say("median")), self.survival_head),
        ]

    def figures(self, found: Prognosis) -> list[FigureText]:
        counts = (FigureText(self.words.count(count)) for count in (found.rows, found.events))
        ratio = self.estimate(found.hazard_ratio, self.ratio)
        return [*counts, ratio, self.median(found), self.share(found.survival)]

    def estimate(self, found: Estimate, show: Callable[[float], str]) -> FigureText:
        span = self.words.say("{low} to {high}", low=show(found.low), high=show(found.high))
        return FigureText(show(found.value), "" if math.isnan(found.low + found.high) else span)

    def share(self, found: Estimate) -> FigureText:
        return self.estimate(found, lambda share: self.words.percent(share, 0))

    def median(self, found: Prognosis) -> FigureText:
        value, interval = self.estimate(found.median, self.ratio.time)
        if not interval and not math.isnan(found.median.low):
            interval = f"≥ {self.ratio.time(found.median.low)}"
        is_unreached = found.rows and math.isnan(found.median.value)
        return FigureText(self.words.say("not reached") if is_unreached else value, interval)

    def key(self, is_estimated: bool) -> str:
        """What the figures mean."""
        words = self.words
        text = words.say(
            "The higher the hazard ratio, the sooner the event: 1 is the average over all the time that rows "
            "were followed. Half of a leaf has had the event by the median time, and survival is the share "
            "that has not had it yet."
        )
        risk = words.say("Risk is the hazard ratio that the tree predicts; the rest was observed.")
        return f"{text} {risk}" if is_estimated else text

    def score_heads(self) -> list[str]:
        words = self.words
        return [
            words.say("concordance"),
            words.say("integrated Brier score"),
            words.say("with one curve for all"),
        ]

    def scores(self, score: SurvivalScore) -> list[FigureText]:
        """A training score has no interval, since it would not allow for the search."""
        found = [self.estimate(one, self.words.fixed) for one in (score.concordance, score.brier)]
        found = [FigureText(one.value) for one in found] if score.source == "training" else found
        return [*found, FigureText(self.words.fixed(score.overall_brier.value))]

    def score_key(self, scores: Sequence[SurvivalScore]) -> str:
        return self.words.say(
            "Concordance is how often, of two rows, the one with the higher risk has the event first: 0.5 is "
            "chance. The Brier score is the error of the curves up to {time}: lower is better.",
            time=self.words.either(list(dict.fromkeys(self.ratio.moment(score.until) for score in scores))),
        )
