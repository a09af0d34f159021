"""A parameter in whatever form it was given, as the builtins that learners read and a model file holds."""

from collections.abc import Collection, Mapping, Set
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from bocage.data.frames import are_positions

#: The parameters that hold something for each column, or for each class.
_COLLECTIONS = ("categorical_features", "monotonic_cst", "class_weight")


def plain_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: plain_setting(name, value) for name, value in parameters.items()}


def plain_setting(name: str, value: Any) -> Any:
    """What cannot be made plain is left as it is, for its own check to accept or refuse."""
    if name == "costs" and isinstance(value, Mapping):
        return {_pair(key): _scalar(cost) for key, cost in value.items()}
    if name == "interaction_cst" and isinstance(value, Collection) and not isinstance(value, str):
        return [plain_setting("categorical_features", columns) for columns in value]
    if name not in _COLLECTIONS:
        return _scalar(value)
    if hasattr(value, "iloc") and value.ndim == 1:
        value = _from_series(name, value)
    if isinstance(value, Mapping):
        return {_label(key): _scalar(item) for key, item in value.items()}
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(value, method):
            value = getattr(value, method)()
    if isinstance(value, str | bytes) or not isinstance(value, Collection):
        return _scalar(value)
    items = list(map(_label, value))
    return sorted(items, key=str) if isinstance(value, Set) and name == "categorical_features" else items


def _from_series(name: str, series: Any) -> Any:
    """A pandas Series is read by its labels, if it has any."""
    labels, items = series.index.tolist(), series.tolist()
    if name != "class_weight" and are_positions(labels):
        return items
    if name != "categorical_features":
        return dict(zip(labels, items, strict=True))
    is_mask = all(isinstance(item, bool | np.bool_) for item in items)
    return [str(label) for label, item in zip(labels, items, strict=True) if item] if is_mask else items


def _pair(key: Any) -> Any:
    return tuple(map(_label, key)) if isinstance(key, tuple) else key


def _scalar(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real | Decimal):
        return float(value)
    return str.__str__(value) if isinstance(value, str) else value


def _label(value: Any) -> Any:
    """A column or a class that is labelled by any other object is known by that object's text."""
    value = _scalar(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)
