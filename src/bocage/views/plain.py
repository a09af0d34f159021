"""Results as the lists, dictionaries, numbers and text of JSON."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from bocage.model.conditions import Condition
from bocage.views.language.phrases import phrase
from bocage.views.language.wording import Wording


def plain(value: Any, words: Wording) -> Any:
    if isinstance(value, Condition):
        return _condition(value, words)
    if is_dataclass(value):
        entries = {item.name: getattr(value, item.name) for item in fields(value) if item.name != "style"}
        if task := entries.pop("task", None):
            entries = {"target": task.target, "loss": task.loss, "measure": task.measure} | entries
            entries |= {"decision": task.decision} if task.decision else {}
        return plain(entries, words)
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist(), words)
    if isinstance(value, Mapping) or hasattr(value, "_asdict"):
        named = value if isinstance(value, Mapping) else value._asdict()
        return {str(key): plain(entry, words) for key, entry in named.items()}
    if isinstance(value, list | tuple):
        return [plain(entry, words) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def fields_of(entries: Sequence[Any], *names: str, prefix: str = "") -> dict[str, list[Any]]:
    """For a data frame: a column for each of these attributes, with a row for each entry."""
    return {prefix + name: [getattr(entry, name) for entry in entries] for name in names}


def _condition(condition: Condition, words: Wording) -> dict[str, Any]:
    entry: dict[str, Any] = {"column": condition.column.name, "text": phrase(condition, words)}
    if not condition.present:
        entry["in"] = []
    elif condition.levels is None:
        entry |= {"above": condition.low, "at_most": condition.high}
    else:
        levels = [condition.column.levels[index] for index in sorted(condition.levels)]
        entry["not_in" if condition.negated else "in"] = levels
    return entry | {"missing": condition.missing}
