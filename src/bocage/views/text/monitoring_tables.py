"""The tables of a monitoring result, for print and for its page. A head may have two lines."""

import math
from collections import Counter
from collections.abc import Sequence

from bocage.study.monitor.changes import GAP_KINDS
from bocage.study.monitor.monitoring import Monitoring, Period, Segment, SegmentFigures
from bocage.views.language.monitoring import segment_name, shown_figures, shown_segments, values_of
from bocage.views.language.score_names import Format
from bocage.views.language.values import ValueFormat
from bocage.views.language.wording import Wording
from bocage.views.table import Bars, Cell, Table, figure


def _marked(value: float, show: Format, has_alert: bool, note: str = "") -> Cell:
    return figure(value, lambda number: f"! {show(number)}" if has_alert else show(number), note)


def _outcome(figures: SegmentFigures, values: ValueFormat, has_alert: bool = False) -> Cell:
    _, _, _, value, low, high = shown_figures(figures)
    return _marked(value, values, has_alert, "" if math.isnan(low) else values.between(low, high))


def _left_off(table: Table, shown: int, count: int) -> None:
    if shown < count:
        words = table.words
        table.notes.append(
            words.say("Showing {shown} of {count} lines.", shown=shown, count=words.count(count))
        )


def _add_split(table: Table, parts: Sequence[Segment] | Sequence[Period], values: ValueFormat) -> None:
    def shift(amount: float, figures: SegmentFigures) -> str:
        return "–" if math.isnan(amount + shown_figures(figures).value) else values.shift(amount)

    words = table.words
    mixes = ("–" if math.isnan(one.mix) else values.shift(one.mix) for one in parts)
    table.add(words.say("mix"), mixes, "number minor")
    table.add(words.say("within"), (shift(one.within, one.new) for one in parts), "number minor")


def segments_table(result: Monitoring, words: Wording, most: int) -> Table | None:
    if len(result.segments) < 2:
        return None
    segments, values, table = shown_segments(result, most), values_of(result, words), Table(words)
    moved = {alert.segment for alert in result.alerts if alert.kind == "share" and alert.period is None}
    then, now, share = words.say("training"), words.say("now"), words.say("share")
    table.add(
        words.say("segment"),
        (f"{one.number}. {segment_name(one, result, words)}" for one in segments),
        "text",
    )
    bars = Bars(side.share for one in segments for side in (one.training, one.new))
    table.add("", (bars.cell(one.new.share, tick=one.training.share) for one in segments), "bar minor")
    table.add(f"{share}\n{then}", (figure(one.training.share, words.percent) for one in segments))
    table.add(
        f"{share}\n{now}", (_marked(one.new.share, words.percent, one.number in moved) for one in segments)
    )
    if result.new.n_outcomes:
        name = values.short_name()
        table.add(f"{name}\n{then}", (_outcome(one.training, values) for one in segments))
        table.add(f"{name}\n{now}", (_outcome(one.new, values, one.holds is False) for one in segments))
    if not math.isnan(result.mix):
        _add_split(table, segments, values)
        table.notes.append(
            words.say("Mix, within: what a segment's share and its own outcome add to the overall move.")
        )
    _left_off(table, len(segments), len(result.segments))
    return table


def columns_table(result: Monitoring, words: Wording, most: int) -> Table | None:
    if not result.columns:
        return None
    alerts = {(alert.kind, alert.column) for alert in result.alerts if alert.period is None}
    alerted, table = {column for _, column in alerts}, Table(words)
    columns = sorted(
        result.columns, key=lambda one: (one.name not in alerted, -one.psi if one.psi > 0 else 0)
    )[:most]
    table.add(words.say("column"), (words.name(one.name) for one in columns), "text")
    if any(not math.isnan(one.psi) for one in columns):
        table.add("PSI", (_marked(one.psi, words.fixed, ("column", one.name) in alerts) for one in columns))
        if result.segments[0].band is None:
            table.notes.append(
                words.say("A column's PSI is the part of the table's that its questions account for.")
            )
    heads = words.say("missing"), words.say("unlisted"), words.say("out of range")
    for kind, head in zip(GAP_KINDS, heads, strict=True):
        shares = [getattr(one, kind) for one in columns]
        if all(math.isnan(share.new) for share in shares):
            continue
        if kind != "out_of_range":
            table.add(
                f"{head}\n{words.say('training')}", (figure(one.training, words.percent) for one in shares)
            )
        marks = ((kind, one.name) in alerts for one in columns)
        cells = (_marked(one.new, words.percent, mark) for one, mark in zip(shares, marks, strict=True))
        table.add(f"{head}\n{words.say('now')}", cells)
    if any(one.unlisted.training > 0 for one in columns):
        table.notes.append(
            words.say(
                "Unlisted: a saved model leaves out rare levels. A new level among "
                "those gets an alert only if their share rises."
            )
        )
    _left_off(table, len(columns), len(result.columns))
    return table


def shown_periods(result: Monitoring, most: int) -> list[Period]:
    """Those with an alert, then the latest or the largest; in their own order."""
    alerted = {alert.period for alert in result.alerts}
    ranked = (
        result.periods[::-1] if result.in_order else sorted(result.periods, key=lambda one: -one.new.rows)
    )
    kept = {one.name for one in sorted(ranked, key=lambda one: one.name not in alerted)[:most]}
    return [one for one in result.periods if one.name in kept]


def periods_table(result: Monitoring, words: Wording, most: int) -> Table | None:
    if result.by is None:
        return None
    periods, values, table = shown_periods(result, most), values_of(result, words), Table(words)
    n_alerts = Counter(alert.period for alert in result.alerts)
    alerts = {(alert.kind, alert.period) for alert in result.alerts}
    table.add(words.name(result.by), (one.name for one in periods), "text", words.name(result.by))
    table.add(words.say("rows"), (figure(one.new.rows, words.count) for one in periods))
    if not math.isnan(result.psi):
        table.add(
            "PSI", (_marked(one.psi, words.fixed, ("population", one.name) in alerts) for one in periods)
        )
    if result.new.n_outcomes:
        cells = (_outcome(one.new, values, ("overall", one.name) in alerts) for one in periods)
        table.add(values.short_name(), cells)
    if not math.isnan(result.mix):
        _add_split(table, periods, values)
    counts = (f"! {words.count(n_alerts[one.name])}" if n_alerts[one.name] else "" for one in periods)
    table.add(words.say("alerts"), counts)
    table.notes.append(
        words.say("Each line is compared with training. With few rows, PSI is high by chance.")
    )
    _left_off(table, len(periods), len(result.periods))
    return table
