"""What every Python export holds besides its trees. All below this docstring is copied into it."""

import datetime as dt
import math
import re
import struct
import unicodedata
from collections.abc import Mapping
from typing import Any

_EPOCH = dt.datetime(1970, 1, 1)
_TIME_TYPES: dict[str, Any] = {"date": dt.datetime, "datetime": dt.datetime, "time": dt.time}


def _read(row: Mapping[str, Any], columns: Mapping[str, Any]) -> dict[str, Any]:
    """Each cell as the trees compare it: a level or None, or else a float, which is NaN when missing."""
    cells = {}
    for name, (kind, detail) in columns.items():
        try:
            cell = row[name]
        except KeyError:
            raise KeyError(f"The row has no column {name!r}. Give None for a missing value.") from None
        try:
            cells[name] = _encode(cell, kind, detail)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {name!r} needs a {kind}, not {cell!r} ({error}).") from None
    return cells


def _encode(cell: Any, kind: str, detail: Any) -> Any:
    if hasattr(cell, "dtype"):  # A NumPy scalar.
        cell = (cell.astype(f"{cell.dtype.kind}8[us]") if cell.dtype.kind in "mM" else cell).item()
    missing = cell is None or (cell != cell) is not False  # pandas' NA answers NA.
    if kind in ("text", "code"):
        if missing:
            return None
        level = _level(cell, kind, detail)
        return detail["by_key"].get(_key(level, kind), level)
    if missing:
        return math.nan
    if kind in ("number", "boolean"):
        if isinstance(cell, str):
            raise TypeError("it is text")
        return float(cell)
    seconds = _microseconds(cell, kind, zoned=detail) / 1e6
    return math.floor(seconds / 86_400) if kind == "date" else seconds


def _level(cell: Any, kind: str, detail: Mapping[str, Any]) -> str:
    if kind == "text" and type(cell) in (int, float, bool):
        # A reader that saw only "007" has made a number of it, and of "yes" a boolean.
        levels = detail["by_truth" if type(cell) is bool else "by_number"].get(cell, [str(cell)])
        if len(levels) > 1:
            raise ValueError(f"it could be any of {levels}")
        return levels[0]
    if kind == "code" and isinstance(cell, str) and not cell.lstrip("-").isdigit():
        try:
            cell = float(cell)
        except ValueError:
            return cell
    elif kind == "code" and not isinstance(cell, (str, int)):
        cell = float(cell)
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _key(level: str, kind: str) -> str:
    """The form that the usual ways to write one level share."""
    key = unicodedata.normalize("NFC", level).strip().lower()
    if re.fullmatch(r"-?[0-9]+\.0+", key):
        return key.partition(".")[0]
    if kind == "code" and re.fullmatch(r"-?[0-9]{1,6}(\.[0-9]+)?(e-[0-9]+)?", key):
        return format(struct.unpack("f", struct.pack("f", float(key)))[0], ".9g")
    return key


def _microseconds(cell: Any, kind: str, zoned: bool) -> int:
    if isinstance(cell, str) and kind in _TIME_TYPES:
        cell = _TIME_TYPES[kind].fromisoformat(cell)
    if kind == "time":
        cell = dt.datetime.combine(_EPOCH, cell, None) - _EPOCH
    elif kind != "duration":
        moment = cell if isinstance(cell, dt.datetime) else dt.datetime.combine(cell, dt.time())
        offset = moment.utcoffset()
        if (offset is not None) != zoned:
            raise ValueError(f"the model learnt times {'with' if zoned else 'without'} a time zone")
        cell = moment.replace(tzinfo=None) - _EPOCH - (offset or dt.timedelta())
    if not isinstance(cell, dt.timedelta):
        raise TypeError("it is no timedelta")
    return cell // dt.timedelta(microseconds=1)
