"""Training beside now: each segment's share and outcome, or the index and the outcome of each period."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from bocage.errors import BocageError
from bocage.study.monitor.changes import LEAST_PSI
from bocage.study.monitor.monitoring import Monitoring, SegmentFigures
from bocage.views.drawing.palette import ACCENT, INK, MAIN, SOURCES
from bocage.views.language.monitoring import segment_name, shown_figures, shown_segments, values_of
from bocage.views.language.wording import Wording, capital
from bocage.views.plots.theme import FONT_SIZE, label, legend, number_ticks, panels, safe
from bocage.views.text.monitoring_tables import shown_periods
from bocage.views.text.wrapping import wrap

_MOST_SEGMENTS, _MOST_PERIODS, _MOST_TICKS = 20, 60, 12
_LINE, _MOST_LINES = 56, 3
_TRAINING = SOURCES["training"]


def draw(result: Monitoring, words: Wording, ax: Any, *, show: str | None = None) -> Any:
    """`show` is "segments" or "periods", by default the latter if there are any. Outcomes add a panel."""
    known = ["segments", "periods"] if result.periods else ["segments"]
    if (show := show or known[-1]) not in known:
        raise BocageError(f"show must be one of {', '.join(map(repr, known))}, not {show!r}.")
    found = (_segments if show == "segments" else _periods)(result, words, ax)
    return found if len(found) > 1 else found[0]


def _segments(result: Monitoring, words: Wording, ax: Any) -> list[Axes]:
    segments = shown_segments(result, _MOST_SEGMENTS)
    wrapped = [wrap(f"{one.number}. {segment_name(one, result, words)}", _LINE) for one in segments]
    names = [
        [*lines[: _MOST_LINES - 1], f"… {lines[-1]}"] if lines[_MOST_LINES:] else lines for lines in wrapped
    ]
    height = 1.6 + (0.22 + 0.12 * max(map(len, names))) * len(segments)
    count = 2 if result.new.n_outcomes else 1
    found = panels(ax, count, (4.6 + 3.8 * count, height), "x")
    above, below = ([at + offset for at in range(len(segments))] for offset in (-0.18, 0.18))
    moved = {alert.segment for alert in result.alerts if alert.kind == "share" and alert.period is None}
    shares = found[0]
    shares.barh(above, [one.training.share for one in segments], 0.36, color=_TRAINING)
    colours = [ACCENT if one.number in moved else MAIN for one in segments]
    shares.barh(below, [one.new.share for one in segments], 0.36, color=colours)
    number_ticks(shares.xaxis, words, percent=True)
    label(shares, words.say("Share of the rows"), note=f"PSI {words.fixed(result.psi)}")
    for outcomes in found[1:]:
        for one, high, low in zip(segments, above, below, strict=True):
            for figures, place, colour in ((one.training, high, _TRAINING), (one.new, low, MAIN)):
                *_, value, start, stop = shown_figures(figures)
                colour = ACCENT if figures is one.new and one.holds is False else colour
                outcomes.plot([start, stop], [place, place], color=colour, linewidth=1.8)
                outcomes.plot(value, place, "o", color=colour, markersize=5)
        _name_outcomes(outcomes, outcomes.xaxis, result, words)
    for panel in found:
        texts = [safe("\n".join(lines)) if panel is shares else "" for lines in names]
        panel.set_yticks(range(len(names)), texts, color=INK, fontsize=FONT_SIZE - 1)
        panel.tick_params(axis="y", length=0)
        panel.set_ylim(len(names) - 0.4, -0.6)
    _legend(found[-1], words, has_alert=bool(moved) or any(one.holds is False for one in segments))
    return found


def _periods(result: Monitoring, words: Wording, ax: Any) -> list[Axes]:
    periods, count = shown_periods(result, _MOST_PERIODS), 2 if result.new.n_outcomes else 1
    found, places = panels(ax, count, (1.5 + 4.8 * count, 4.4)), range(len(periods))
    alerts = {(alert.kind, alert.period) for alert in result.alerts}

    def colours(kind: str) -> list[str]:
        return [ACCENT if (kind, one.name) in alerts else MAIN for one in periods]

    found[0].bar(places, [one.psi for one in periods], 0.7, color=colours("population"))
    found[0].axhline(LEAST_PSI, color=INK, linewidth=1, linestyle="--")
    number_ticks(found[0].yaxis, words)
    least = words.say("Under the dashed line, shares have changed little.")
    label(found[0], words.say("Population stability index"), note=least)
    for outcomes in found[1:]:
        _draw_outcomes(outcomes, [shown_figures(one.new) for one in periods], colours("overall"))
        outcomes.axhline(result.training.value, color=_TRAINING, linestyle="--")
        _name_outcomes(outcomes, outcomes.yaxis, result, words)
    step = math.ceil(len(periods) / _MOST_TICKS) if result.in_order else 1
    for panel in found:
        names = [safe(one.name, 24) for one in periods[::step]]
        panel.set_xticks(places[::step], names, rotation=45, ha="right", rotation_mode="anchor")
        label(panel, x=words.name(result.by or ""))
    _legend(found[-1], words, has_alert=ACCENT in colours("population") + colours("overall"))
    return found


def _draw_outcomes(ax: Axes, figures: Sequence[SegmentFigures], colours: list[str]) -> None:
    places = range(len(figures))
    ax.vlines(places, [one.low for one in figures], [one.high for one in figures], colours, linewidth=1.8)
    ax.scatter(places, [one.value for one in figures], 25, colours, zorder=3)


def _name_outcomes(ax: Axes, axis: Any, result: Monitoring, words: Wording) -> None:
    values = values_of(result, words)
    number_ticks(axis, words, percent=values.percent)
    label(ax, capital(values.full_name(result.label)), note=words.say("With 95% intervals"))


def _legend(ax: Axes, words: Wording, *, has_alert: bool) -> None:
    keys = {_TRAINING: words.say("training"), MAIN: words.say("now")}
    keys |= {ACCENT: words.say("alert")} if has_alert else {}
    for colour, name in keys.items():
        ax.plot([], [], "s", color=colour, label=safe(name))
    legend(
        ax,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        borderaxespad=0,
        borderpad=0.2,
        columnspacing=0.6,
        handletextpad=0,
    )
