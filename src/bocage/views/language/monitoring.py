"""The names and notes that every view of a monitoring result shares."""

import math

from bocage.model.record import FEWEST_ROWS
from bocage.study.monitor.monitoring import Monitoring, Segment, SegmentFigures
from bocage.study.monitor.reference import Band
from bocage.views.language.phrases import MOST_LISTED, rule_phrase
from bocage.views.language.values import ValueFormat, value_format
from bocage.views.language.wording import Wording


def values_of(result: Monitoring, words: Wording) -> ValueFormat:
    values = (side.value for one in result.segments for side in (one.training, one.new))
    return value_format(result.task, words, values)


def shown_figures(figures: SegmentFigures) -> SegmentFigures:
    """The outcome of a few rows is noise, and may be somebody's own."""
    is_few = figures.n_outcomes < FEWEST_ROWS
    return figures._replace(value=math.nan, low=math.nan, high=math.nan) if is_few else figures


def shown_segments(result: Monitoring, most: int) -> list[Segment]:
    """Those with an alert, then the largest; in their own order."""
    alerted = {alert.segment for alert in result.alerts if alert.period is None}
    ranked = sorted(result.segments, key=lambda one: (one.number not in alerted, -one.new.rows))
    kept = {one.number for one in ranked[:most]}
    return [one for one in result.segments if one.number in kept]


def segment_name(segment: Segment, result: Monitoring, words: Wording, most_listed: int = MOST_LISTED) -> str:
    if segment.band is None or len(result.segments) == 1:
        return rule_phrase(segment.rule or (), words, most_listed)
    return _band_name(segment.band, words)


def _band_name(band: Band, words: Wording) -> str:
    if band.classes:
        return words.say(
            "likeliest class is {classes}", classes=words.either(list(map(words.label, band.classes)))
        )
    if band.totals:
        total, (least, most) = words.say("total"), band.totals
        return f"{total} = {least}" if least == most else f"{least} ≤ {total} ≤ {most}"
    name = words.say("estimate")
    if band.label is not None:
        name = words.say("estimate for {label}", label=words.label(band.label))
    low, high = (None if cut is None else words.exact(cut) for cut in (band.low, band.high))
    if low is None:
        return f"{name} ≤ {high}"
    return f"{name} > {low}" if high is None else f"{low} < {name} ≤ {high}"


def limit_notes(result: Monitoring, words: Wording) -> list[str]:
    notes = {
        "no_shares": words.say(
            "This model does not record how its training rows were spread, so only its columns are checked. "
            "Fit it again to compare segments."
        ),
        "no_outcomes": words.say(
            "This model holds estimates only, so it cannot tell whether an outcome has moved. Fit it again."
        ),
        "no_intervals": words.say(
            "This model does not record how precise its training figures are, so some changes get no alert. "
            "Fit it again."
        ),
        "no_coverage": words.say(
            "This model does not record its training shares of missing values and of levels, so only plain "
            "rises get an alert."
        ),
        "flattered": words.say(
            "This model may score its training rows quite unlike new ones, so its bands get no alert. Fit it "
            "with early stopping, or as a forest of 50 resampled trees or more."
        ),
        "sampled": words.say(
            "The training figures are those of a sample of {rows}.", rows=words.rows(result.training.rows)
        ),
        "maybe_training": words.say(
            "This table is as long as the training one. If it is that table, expect alerts: a forest knows "
            "its own rows too well."
        ),
        "no_weights": words.say("Training rows had weights and these have none, so outcomes get no alert."),
        "no_groups": words.say(
            "These rows have no groups, and are taken to be grouped as the training rows were."
        ),
        "no_split": words.say("A median or a quantile is no sum of its segments', so its move is not split."),
        "by_asked": words.say(
            "The model asks about {by}, so the rows of each of its values differ from training anyway, and "
            "get no alert.",
            by=words.name(result.by or ""),
        ),
    }
    return [notes[limit] for limit in result.limits]
