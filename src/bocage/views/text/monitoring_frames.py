"""The parts of a monitoring result as data frames."""

from collections import Counter
from typing import Any

import polars as pl

from bocage.errors import BocageError
from bocage.study.monitor.changes import GAP_KINDS
from bocage.study.monitor.monitoring import Monitoring, SegmentFigures
from bocage.views.language.monitoring import segment_name
from bocage.views.language.wording import Wording

_FIGURES = {
    name: pl.Int64 if kind is int else pl.Float64 for name, kind in SegmentFigures.__annotations__.items()
}
_MOVES = dict.fromkeys(("psi", "mix", "within"), pl.Float64)


def frame(result: Monitoring, part: str, words: Wording) -> pl.DataFrame:
    makers = {"segments": _segments, "columns": _columns, "periods": _periods, "alerts": _alerts}
    if part not in makers:
        raise BocageError(f"part must be one of {', '.join(map(repr, makers))}, not {part!r}.")
    schema, rows = makers[part](result, words)
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None)


def _segments(result: Monitoring, words: Wording) -> tuple[dict[str, Any], list[tuple]]:
    figures = {f"{side}_{name}": kind for side in ("training", "new") for name, kind in _FIGURES.items()}
    schema = {"segment": pl.Int64, "rule": pl.String, **figures, **_MOVES, "holds": pl.Boolean}
    return schema, [
        (
            one.number,
            segment_name(one, result, words, 2**31),
            *one.training,
            *one.new,
            one.psi,
            one.mix,
            one.within,
            one.holds,
        )
        for one in result.segments
    ]


def _columns(result: Monitoring, _: Wording) -> tuple[dict[str, Any], list[tuple]]:
    gaps = {f"{side}_{kind}": pl.Float64 for kind in GAP_KINDS for side in ("training", "new")}
    schema = {"column": pl.String, "psi": pl.Float64, **gaps, "new_levels": pl.List(pl.String)}
    return schema, [
        (one.name, one.psi, *one.missing, *one.unlisted, *one.out_of_range, list(one.new_levels))
        for one in result.columns
    ]


def _periods(result: Monitoring, _: Wording) -> tuple[dict[str, Any], list[tuple]]:
    schema = {"period": pl.String, **_FIGURES, **_MOVES, "n_alerts": pl.Int64}
    n_alerts = Counter(alert.period for alert in result.alerts)
    return schema, [
        (one.name, *one.new, one.psi, one.mix, one.within, n_alerts[one.name]) for one in result.periods
    ]


def _alerts(result: Monitoring, _: Wording) -> tuple[dict[str, Any], list[tuple]]:
    schema: dict[str, Any] = dict.fromkeys(("kind", "period", "column"), pl.String)
    schema |= {"segment": pl.Int64, "training": pl.Float64, "new": pl.Float64, "text": pl.String}
    return schema, [tuple(getattr(alert, name) for name in schema) for alert in result.alerts]
