"""What has changed since training, in sentences. Its tables are in `monitoring_tables`."""

import math
from collections.abc import Iterable
from dataclasses import replace

from bocage.data.schema import Column
from bocage.study.monitor.changes import LEAST_PSI, Alert
from bocage.study.monitor.monitoring import Monitoring
from bocage.views.language.monitoring import limit_notes, segment_name, values_of
from bocage.views.language.phrases import level_name
from bocage.views.language.wording import Wording
from bocage.views.table import Table
from bocage.views.text.grid import text_rows
from bocage.views.text.monitoring_tables import columns_table, periods_table, segments_table
from bocage.views.text.wrapping import paragraph, wrap, wrapped_grid

_MOST_ALERTS, _MOST_LINES, _MOST_PERIODS = 12, 30, 60
_NAMED_PERIODS = 3


def render(result: Monitoring, words: Wording) -> str:
    alerts = [line for text in alert_lines(result, words) for line in wrap(text, first="! ", later="  ")]
    tables = (
        segments_table(result, words, _MOST_LINES),
        columns_table(result, words, _MOST_LINES),
        periods_table(result, words, _MOST_PERIODS),
    )
    blocks = [
        title(result, words),
        "\n".join(alerts),
        "\n".join(map(paragraph, summary(result, words))),
        *(_table_text(table) for table in tables if table),
        "\n".join(map(paragraph, limit_notes(result, words))),
    ]
    return "\n\n".join(filter(None, blocks))


def _table_text(table: Table) -> str:
    printed = [column for column in table.columns if not column.kind.startswith("bar")]
    heads = [column.head.rpartition("\n")[::2] for column in printed]
    lines = [*zip(*heads, strict=True), *text_rows(printed)]
    return "\n".join([wrapped_grid([line for line in lines if any(line)]), *map(paragraph, table.notes)])


def verdict(result: Monitoring, words: Wording) -> str:
    if not result.alerts:
        return words.say("No alert")
    return words.say_count("{count} alert", "{count} alerts", len(result.alerts))


def title(result: Monitoring, words: Wording) -> str:
    rows = words.say_count("{count} new row", "{count} new rows", result.new.rows)
    return words.say("{verdict} in {rows}, compared with training", verdict=verdict(result, words), rows=rows)


def alert_lines(result: Monitoring, words: Wording, most: int = _MOST_ALERTS) -> list[str]:
    """Those of the whole table; then those of periods. An alert is said once, with its other periods."""
    said: dict[tuple, list[Alert]] = {}
    for alert in result.alerts:
        said.setdefault((alert.kind, alert.segment, alert.column), []).append(alert)
    lines = []
    for first, *others in list(said.values())[:most]:
        lines.append(f"{first.text} {_repeats(others, result, words)}" if others else first.text)
    if n_more := sum(map(len, list(said.values())[most:])):
        lines.append(words.say_count("And {count} more alert.", "And {count} more alerts.", n_more))
    return lines


def _repeats(alerts: list[Alert], result: Monitoring, words: Wording) -> str:
    periods = list(dict.fromkeys(alert.period or "" for alert in alerts))
    if (n_others := len(periods) - _NAMED_PERIODS) > 1:
        periods[_NAMED_PERIODS:] = [words.say_count("{count} other", "{count} others", n_others)]
    return words.say("Also for {by} {periods}.", by=words.name(result.by or ""), periods=words.both(periods))


def summary(result: Monitoring, words: Wording) -> list[str]:
    lines, values, then, now = [], values_of(result, words), result.training, result.new
    if not math.isnan(result.psi):
        lines.append(
            words.say(
                "The population stability index (PSI) is {psi}. Under {least}, the segments' shares have "
                "changed little.",
                psi=words.fixed(result.psi),
                least=words.fixed(LEAST_PSI, 1),
            )
        )
    if not now.n_outcomes:
        return [*lines, words.say("The new rows have no outcome, so only their make-up is compared.")]
    overall = {"value": values.full_name(result.label), "then": values(then.value), "now": values(now.value)}
    if math.isnan(then.value):
        lines.append(words.say("Overall {value}: {now} now.", **overall))
    else:
        lines.append(words.say("Overall {value}: {then} in training, {now} now.", **overall))
    if not math.isnan(result.mix):
        lines.append(
            words.say(
                "Of that move of {move}, {mix} comes from the mix of segments, and {within} from changes "
                "within them.",
                move=values.shift(result.mix + result.within),
                mix=values.shift(result.mix),
                within=values.shift(result.within),
            )
        )
    if now.n_outcomes < now.rows:
        known = {"known": words.count(now.n_outcomes), "rows": words.rows(now.rows)}
        lines.append(words.say("Outcomes are known for {known} of {rows}.", **known))
    return lines


def with_sentences(alerts: Iterable[Alert], result: Monitoring, words: Wording) -> tuple[Alert, ...]:
    def sentence(alert: Alert) -> str:
        text = _about_column(alert, result, words) if alert.column else _about_rows(alert, result, words)
        if alert.period is None:
            return text
        return words.say(
            "{by} {period}: {alert}", by=words.name(result.by or ""), period=alert.period, alert=text
        )

    return tuple(replace(alert, text=sentence(alert)) for alert in alerts)


def _about_column(alert: Alert, result: Monitoring, words: Wording) -> str:
    name, share = words.name(alert.column or ""), words.percent(alert.new)
    if alert.kind == "column":
        return words.say(
            "The values of {name} have shifted (PSI {psi}).", name=name, psi=words.fixed(alert.new)
        )
    if alert.kind == "out_of_range":
        return words.say("{name} is outside its training range in {share} of rows.", name=name, share=share)
    if not math.isnan(alert.training):
        share = words.say(
            "{now} of rows, against {then} in training", now=share, then=words.percent(alert.training)
        )
    else:
        share = words.say("{share} of rows", share=share)
    if alert.kind == "missing":
        return words.say("{name} is missing in {share}.", name=name, share=share)
    text = words.say("{name} holds a level that the model does not list in {share}.", name=name, share=share)
    levels = next(column.new_levels for column in result.columns if column.name == alert.column)
    if not levels or alert.period is not None:
        return text
    named = ", ".join(level_name(Column(alert.column or ""), level, words) for level in levels)
    return f"{text} {words.say('Most often: {levels}.', levels=named)}"


def _about_rows(alert: Alert, result: Monitoring, words: Wording) -> str:
    values = values_of(result, words)
    if alert.kind == "population":
        return words.say("The mix of segments has shifted (PSI {psi}).", psi=words.fixed(alert.new))
    if alert.kind == "unknown_class":
        return words.say(
            "{share} of the outcomes are of a class that the model does not know.",
            share=words.percent(alert.new),
        )
    show = words.percent if alert.kind == "share" else values
    figures = {"then": show(alert.training), "now": show(alert.new)}
    if alert.kind == "overall":
        value = values.full_name(alert.label)
        return words.say("The overall {value} has moved from {then} to {now}.", value=value, **figures)
    segment = next(one for one in result.segments if one.number == alert.segment)
    figures |= {"number": str(segment.number), "rule": segment_name(segment, result, words)}
    if alert.kind == "share":
        return words.say("Segment {number} ({rule}) has gone from {then} to {now} of the rows.", **figures)
    return words.say(
        "Segment {number} ({rule}) no longer holds: its {value} has moved from {then} to {now}.",
        value=values.name(alert.label),
        **figures,
    )
