"""LightGBM's models, from the text in which it saves them: blocks of `key=value` lines."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.frames import Frame
from bocage.data.schema import Kind
from bocage.interop.importing.foreign import (
    Draft,
    Feature,
    Foreign,
    bare_codes,
    category_labels,
    codes_in,
    link_for,
    refusal,
)
from bocage.model.ensemble import Ensemble
from bocage.task.task import Link

_LINKS: dict[Link, str] = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom",
    "exp": "poisson gamma tweedie",
    "logistic": "binary cross_entropy",
    "softmax": "multiclass",
}
_LOSSES = {"regression_l1": "absolute_error", "quantile": "quantile", "poisson": "poisson"}
#: The bits of `decision_type`, and what its next two say counts as missing.
_BY_LEVEL, _DEFAULT_LEFT = 1, 2
_ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2
#: LightGBM reads any value this near to zero as zero.
_ZERO = float(np.float32(1e-35))


def read(model: Any, table: Frame | None) -> Foreign:
    booster = getattr(model, "booster_", model)
    text, _, rest = booster.model_to_string().partition("\nend of trees\n")
    header, *trees = (
        dict(line.partition("=")[::2] for line in block.split("\n")) for block in text.split("\nTree=")
    )
    if not trees:
        raise refusal(model, "it holds no tree. Train it for a round or more")
    objective, *options = header.get("objective", "custom").split()
    n_scores = int(header["num_tree_per_iteration"])
    link = _link(model, objective, options, n_scores)
    scale = next((float(option[8:]) for option in options if option.startswith("sigmoid:")), 1.0)
    if "average_output" in header:
        scale *= n_scores / len(trees)
    drafts = [_draft(model, entries, scale) for entries in trees]
    parameters = dict(re.findall(r"^\[(\w+): (.*)\]$", rest, re.MULTILINE))
    ranges, names = header["feature_infos"].split(" "), header["feature_names"].split(" ")
    labels = _labels(model, booster.pandas_categorical or [], ranges, parameters, table)
    return Foreign(
        "boosting",
        drafts,
        [_feature(described, labels.get(position)) for position, described in enumerate(ranges)],
        None if names == [f"Column_{position}" for position in range(len(names))] else names,
        getattr(model, "classes_", range(max(n_scores, 2))) if link in ("logistic", "softmax") else None,
        Ensemble((0.0,) * n_scores, "sum", link, tuple(at % n_scores for at in range(len(trees)))),
        _settings(parameters, objective, len(trees) // n_scores),
    )


def _link(model: Any, objective: str, options: Sequence[str], n_scores: int) -> Link:
    link = link_for(model, objective, _LINKS)
    if "sqrt" in options:
        raise refusal(model, "with reg_sqrt it squares its scores, which no link of Bocage does")
    if (n_scores > 1) != (link == "softmax"):
        raise refusal(model, f"Bocage has no link for its objective, {objective!r}")
    if hasattr(model, "booster_") and hasattr(model, "classes_") != (link in ("logistic", "softmax")):
        raise refusal(model, f"its objective, {objective!r}, is for another task. Convert its booster_")
    return link


def _draft(model: Any, entries: Mapping[str, str], scale: float) -> Draft:
    """LightGBM numbers splits and leaves apart. Here the leaves follow the splits."""
    if entries.get("is_linear") == "1":
        raise refusal(model, "with linear_tree its leaves hold lines, and Bocage's hold constants")
    n_leaves = int(entries["num_leaves"])

    def numbers(key: str, dtype: type) -> NDArray:
        return np.array(entries.get(key, "").split(), dtype)

    def at_splits(array: NDArray, filler: int = 0) -> NDArray:
        return np.concatenate([array, np.full(n_leaves, filler, array.dtype)])

    def at_leaves(array: NDArray) -> NDArray:
        return np.concatenate([np.zeros(2 * n_leaves - 1 - len(array), array.dtype), array])

    left, right = (
        at_splits(np.where(child < 0, n_leaves - 1 + ~child, child), -1)
        for child in (numbers("left_child", int), numbers("right_child", int))
    )
    flags, threshold = numbers("decision_type", int), numbers("threshold", float)
    by_level = (flags & _BY_LEVEL) > 0
    default_left = (flags & _DEFAULT_LEFT) > 0
    missing = (flags >> 2) & 3
    if (~by_level & (missing == _ZERO_IS_MISSING) & (default_left != (threshold >= 0))).any():
        raise refusal(model, "with zero_as_missing a question takes zero out of its interval")
    starts, words = numbers("cat_boundaries", int), numbers("cat_threshold", np.uint32)
    level_splits = {
        node: (False, codes_in(words[starts[int(threshold[node])] : starts[int(threshold[node]) + 1]]))
        for node in np.flatnonzero(by_level).tolist()
    }
    past_zero = np.where(threshold < 0, np.nextafter(-_ZERO, -1), _ZERO)
    rows = at_leaves(numbers("leaf_count", int))
    return Draft(
        left,
        right,
        at_splits(numbers("split_feature", int)),
        at_splits(np.where(np.abs(threshold) <= _ZERO, past_zero, threshold)),
        # A column that had no gaps in training reads them as zeros.
        at_splits(~by_level & np.where(missing == _NAN_IS_MISSING, default_left, threshold >= 0)),
        at_splits(~by_level & (missing == _NAN_IS_MISSING)),
        level_splits,
        value=at_leaves(numbers("leaf_value", float))[:, None] * scale,
        rows=rows,
        weight=rows,
        gain=at_splits(numbers("split_gain", float)),
    )


def _bounds(described: str) -> list[float]:
    """`feature_infos` has "[least:greatest]" for a number, its codes for a category, or "none" if unused."""
    return [] if described == "none" else [float(number) for number in described.strip("[]").split(":")]


def _is_category(described: str) -> bool:
    return described != "none" and not described.startswith("[")


def _feature(described: str, labels: Sequence[Any] | None) -> Feature:
    bounds = _bounds(described)
    if labels is not None:
        return Feature(Kind.ORDERED if described.startswith("[") else Kind.CATEGORY, dict(enumerate(labels)))
    if _is_category(described):
        return bare_codes(code for code in map(int, bounds) if code >= 0)
    return Feature(span=(bounds[0], bounds[1]) if bounds else None)


def _labels(
    model: Any,
    lists: Sequence[list],
    ranges: Sequence[str],
    parameters: Mapping[str, str],
    table: Frame | None,
) -> dict[int, list]:
    """LightGBM keeps the labels of pandas' categories in order, but not which columns they belong to."""
    if not lists:
        return {}
    if table is not None and len(positions := category_labels(table)) == len(lists):
        return dict(zip(positions, lists, strict=True))
    marked = {at for at, described in enumerate(ranges) if _is_category(described)}
    marked |= {int(at) for at in parameters.get("categorical_feature", "").split(",") if at.isdigit()}
    placings = _placings(lists, ranges, marked) or _placings(lists, ranges, set())
    if len(placings) != 1:
        raise refusal(
            model,
            "it does not record which columns were pandas categories. Pass the pandas table that it was "
            "fitted on, or its first rows: convert(model, X)",
        )
    return dict(zip(placings[0], lists, strict=True))


def _placings(lists: Sequence[list], ranges: Sequence[str], required: set[int]) -> list[tuple[int, ...]]:
    """Up to two ways to give the lists, in order, to columns whose values could be their codes."""
    ways: list[list[tuple[int, ...]]] = [[()], *([] for _ in lists)]
    for position, described in enumerate(ranges):
        bounds = _bounds(described)
        least = -1 if _is_category(described) else 0
        are_codes = all(bound >= least and bound.is_integer() for bound in bounds)
        before = ways
        ways = [[] if position in required else list(found) for found in before]
        for count, labels in enumerate(lists):
            if are_codes and max(bounds, default=-1) < len(labels):
                ways[count + 1] = [*ways[count + 1], *((*way, position) for way in before[count])][:2]
    return ways[-1]


def _settings(parameters: Mapping[str, str], objective: str, n_rounds: int) -> dict[str, Any]:
    settings: dict[str, Any] = {"max_iter": n_rounds, "early_stopping": False, "loss": _LOSSES.get(objective)}
    if not parameters:
        return settings
    depth, signs = int(parameters["max_depth"]), parameters["monotone_constraints"]
    return settings | {
        "quantile": float(parameters["alpha"]) if objective == "quantile" else None,
        "learning_rate": float(parameters["learning_rate"]),
        "max_leaf_nodes": int(parameters["num_leaves"]),
        "max_depth": depth if depth > 0 else None,
        "min_samples_leaf": max(int(parameters["min_data_in_leaf"]), 1),
        "l2_regularization": float(parameters["lambda_l2"]),
        "max_features": float(parameters["feature_fraction_bynode"]),
        "subsample": float(parameters["bagging_fraction"]) if int(parameters["bagging_freq"]) else 1.0,
        "monotonic_cst": [int(sign) for sign in signs.split(",")] if signs else None,
    }
