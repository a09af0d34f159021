"""What a Parquet file declares, as Arrow reads it, in types that Polars and a tree can use."""

import json
import re
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet

#: Spark and Hive store dates such as 9999-12-31 as INT96, which overflows the default of nanoseconds.
_INT96_UNIT = "us"
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS_IN = {"M": 1, "Q": 3, "Y": 12, "A": 12}
_SECONDS_IN = {"h": 3_600, "H": 3_600, "min": 60, "T": 60, "s": 1, "S": 1}
_WIDEST_DECIMAL = 38
_PLAIN_TYPES = (
    pa.float32(),
    pa.float64(),
    pa.bool_(),
    pa.date32(),
    pa.string(),
    pa.large_string(),
    pa.string_view(),
)


def open_parquet(source: Any) -> pyarrow.parquet.ParquetFile:
    return pyarrow.parquet.ParquetFile(source, coerce_int96_timestamp_unit=_INT96_UNIT)


def stored_index(schema: pa.Schema) -> list[str]:
    """The columns in which pandas kept a table's index."""
    try:
        described = (schema.pandas_metadata or {}).get("index_columns", [])
    except ValueError:
        return []
    # A plain range is described, not stored.
    return [name for name in described if isinstance(name, str) and name in schema.names]


def is_unnamed_index(name: str) -> bool:
    return re.fullmatch(r"__index_level_\d+__|__null_dask_index__", name) is not None


def is_plain(field: pa.Field) -> bool:
    """Whether it holds ordinary numbers, text, booleans, days or moments, which need no conversion."""
    kind = field.type
    if _extension(field)[0]:
        return False
    if pa.types.is_timestamp(kind):
        return kind.unit != "s" and kind.tz in (None, "UTC")
    return pa.types.is_integer(kind) or kind in _PLAIN_TYPES


def in_usual_types(table: pa.Table) -> pa.Table:
    for position, field in enumerate(table.schema):
        if (column := _converted(field, table.column(position))) is not None:
            table = table.set_column(position, field.name, column)
    return table


def _converted(field: pa.Field, column: pa.ChunkedArray) -> Any:
    """None for a column that is fine as it is."""
    kind = field.type
    extension, settings = _extension(field)
    if isinstance(kind, pa.BaseExtensionType):
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    if extension == "arrow.uuid":
        digits = pl.Series(column).bin.encode("hex")
        return _to_arrow(digits.str.replace(r"(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-"))
    if extension == "pandas.period":
        return _to_arrow(_period_starts(pl.Series(column), json.loads(settings)["freq"]))
    if extension:
        return column
    if pa.types.is_timestamp(kind) and kind.tz and kind.tz[0] in "+-":
        return column.cast(pa.timestamp(kind.unit, "UTC"))
    if pa.types.is_decimal256(kind) and kind.precision <= _WIDEST_DECIMAL:
        return column.cast(pa.decimal128(kind.precision, kind.scale))
    if pa.types.is_decimal256(kind):
        # By way of text, which gives the nearest double.
        return column.cast(pa.string()).cast(pa.float64())
    return column.cast(pa.float32()) if pa.types.is_float16(kind) else None


def _extension(field: pa.Field) -> tuple[str, bytes]:
    """Its name and settings. They stay in the metadata if the library that defines it is not loaded."""
    kind, metadata = field.type, field.metadata or {}
    if isinstance(kind, pa.ExtensionType):
        return kind.extension_name, kind.__arrow_ext_serialize__()
    if isinstance(kind, pa.BaseExtensionType):
        return kind.extension_name, b""
    return metadata.get(b"ARROW:extension:name", b"").decode(), metadata.get(b"ARROW:extension:metadata", b"")


def _period_starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from 1970. Q-MAR and W-FRI say when a year or a week ends."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit in _MONTHS_IN:
        months = ordinals * _MONTHS_IN[unit] + _MONTHS.index(end or "DEC") - 11
        return pl.select(pl.date(pl.lit(1970 + months // 12), pl.lit(months % 12 + 1), 1)).to_series()
    if unit == "W":
        return (7 * ordinals - 10 + _WEEKDAYS.index(end or "SUN")).cast(pl.Date)
    if unit in _SECONDS_IN:
        return (ordinals * _SECONDS_IN[unit] * 10**6).cast(pl.Datetime("us"))
    return ordinals.cast(pl.Date) if unit == "D" else ordinals


def _to_arrow(column: pl.Series) -> Any:
    return column.to_arrow(compat_level=pl.CompatLevel.oldest())
