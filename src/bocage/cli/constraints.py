"""The options of `bocage fit` whose meaning depends on the target's classes."""

import math
from collections.abc import Sequence

from bocage.data.names import find_column
from bocage.data.schema import Label
from bocage.errors import BocageError
from bocage.task.task import Task

_SIGNS = {"up": 1, "down": -1}


def read_monotonic(entries: Sequence[str], features: Sequence[str], task: Task) -> dict[str, int]:
    """As `monotonic_cst`, which is about the last output. The command's is about the class followed."""
    signs: dict[str, int] = {}
    for entry in entries:
        name, _, way = entry.rpartition("=")
        if not name or way.lower() not in _SIGNS:
            raise BocageError(f"--monotonic takes COLUMN=up or COLUMN=down, not {entry!r}.")
        column = find_column(name, features, "--monotonic takes a column that the model learns from.")
        sign = task.focus_sign * _SIGNS[way.lower()]
        if signs.setdefault(column, sign) != sign:
            raise BocageError(f"--monotonic gives both up and down for {column!r}. Choose one.")
    return signs


def read_class_weight(entries: Sequence[str], task: Task) -> dict[Label | None, float] | str:
    task.refuse_number("--class-weight")
    if list(entries) == ["balanced"]:
        return "balanced"
    weights = {}
    for entry in entries:
        name, _, number = entry.rpartition("=")
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not name or not 0 <= weight < math.inf:
            raise BocageError(
                f"--class-weight takes CLASS=WEIGHT, with 0 or more, or balanced alone, not {entry!r}."
            )
        label = task.label(task.focus(name))
        if label in weights:
            raise BocageError(f"--class-weight names {label!r} twice.")
        weights[label] = weight
    return weights
