"""The page of a monitoring result. It holds aggregates only, and runs no script."""

import math
from pathlib import Path

import numpy as np

from bocage.apps.report.charts import Chart, chart_svg
from bocage.apps.report.parts import PageHeader, Section
from bocage.apps.report.writing import FOLDER, check_destination, template
from bocage.apps.web import assets
from bocage.apps.web.frame import ChartAxes, dot, line, padded
from bocage.data.atomic import replacing
from bocage.study.monitor.changes import LEAST_PSI
from bocage.study.monitor.monitoring import Monitoring, Period
from bocage.views.drawing.palette import ACCENT, MAIN, SOURCES
from bocage.views.drawing.ticks import number_ticks
from bocage.views.language.monitoring import limit_notes, shown_figures, values_of
from bocage.views.language.wording import Wording, capital
from bocage.views.text.monitoring import alert_lines, summary, title, verdict
from bocage.views.text.monitoring_tables import columns_table, periods_table, segments_table, shown_periods

_MOST_ALERTS, _MOST_LINES = 30, 120
_WIDTH, _HEIGHT, _MOST_TICKS = 460, 190, 6


def write_page(result: Monitoring, words: Wording, path: Path) -> Path:
    check_destination(path)
    values = values_of(result, words)
    page = template("monitoring.html").render(
        lang=words.style.lang,
        title=words.say("Does the model of “{target}” still hold?", target=values.target),
        header=PageHeader(
            kind=title(result, words),
            sentences=summary(result, words),
            notes=limit_notes(result, words),
            cautions_heading=verdict(result, words),
            cautions=alert_lines(result, words, _MOST_ALERTS),
        ),
        sections=_sections(result, words),
        footer=words.say("An alert, marked “!”, is a change that is both large and beyond chance."),
        styles=assets.styles(FOLDER),
    )
    with replacing(path) as stream:
        stream.write(page.encode())
    return path


def _sections(result: Monitoring, words: Wording) -> list[Section]:
    found = []
    if table := periods_table(result, words, _MOST_LINES):
        if charts := _charts(result, words):
            lead = words.say("Each period beside training. Orange dots have an alert.")
            found.append(Section("trend", words.say("Period by period"), lead, charts=charts))
        lead = words.say("The figures of each period, and how many alerts it has.")
        found.append(Section("periods", words.say("The periods"), lead, [table]))
    if table := segments_table(result, words, _MOST_LINES):
        lead = words.say(
            "A bar is a segment's share of the new rows, and its tick the share in training. Small figures "
            "are 95% intervals. Those of training allow for the model having learnt from its rows."
        )
        found.append(Section("shares", words.say("Segments, then and now"), lead, [table]))
    if table := columns_table(result, words, _MOST_LINES):
        lead = words.say(
            "The columns that the model asks about: how far each has moved, and its cells that are missing, "
            "of a level that the model does not list, or outside the training range."
        )
        found.append(Section("columns", words.say("Columns, then and now"), lead, [table]))
    return found


def _charts(result: Monitoring, words: Wording) -> list[Chart]:
    periods, values, charts = shown_periods(result, _MOST_LINES), values_of(result, words), []
    if not math.isnan(result.psi):
        points = np.array([(one.psi, np.nan, np.nan) for one in periods])
        heading = words.say("Population stability index")
        svg = _by_period(result, periods, points, [LEAST_PSI, 0.0], "population", heading, words)
        charts.append(
            Chart(heading, svg, [], words.say("Under the dashed line, shares have changed little."))
        )
    if result.new.n_outcomes:
        points = np.array([shown_figures(one.new)[-3:] for one in periods])
        heading = capital(values.full_name(result.label))
        svg = _by_period(result, periods, points, [result.training.value], "overall", heading, words)
        charts.append(
            Chart(
                heading, svg, [(SOURCES["training"], words.say("training"))], words.say("With 95% intervals")
            )
        )
    return charts


def _by_period(
    result: Monitoring,
    periods: list[Period],
    points: np.ndarray,
    levels: list[float],
    kind: str,
    heading: str,
    words: Wording,
) -> str:
    """`points` are values with their bounds. The scale holds all of `levels`, and the first is ruled."""
    span, across = padded([*points.ravel(), *levels]), (-0.5, len(periods) - 0.5)
    percent = kind == "overall" and values_of(result, words).percent
    ticks = [(float(at), one.name) for at, one in enumerate(periods)]
    ticks = ticks[:: math.ceil(len(ticks) / _MOST_TICKS)] if result.in_order else ticks
    heights = number_ticks(*span, words, 6, percent=percent)
    frame = ChartAxes(_WIDTH, _HEIGHT, across, span, ticks, heights, bands=not result.in_order)
    parts = [frame.axes(words.name(result.by or ""), "", grid=True)]
    parts.append(line(frame.path(across, [levels[0]] * 2), SOURCES["training"], 1.5, dashed=True))
    if result.in_order:
        joined = np.where([one.is_missing for one in periods], np.nan, points[:, 0])
        parts.append(line(frame.path(np.arange(len(periods)), joined), MAIN, 1))
    alerted = {alert.period for alert in result.alerts if alert.kind == kind}
    for at, (period, (value, *bounds)) in enumerate(zip(periods, points.tolist(), strict=True)):
        if not math.isnan(value):
            colour = ACCENT if period.name in alerted else MAIN
            parts += [
                line(frame.path([at, at], bounds), colour),
                dot(frame.at_x(at), frame.at_y(value), 4, colour),
            ]
    return chart_svg(frame, heading, parts)
