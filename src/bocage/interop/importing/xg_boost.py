"""XGBoost's models, from the JSON in which it saves them."""

import itertools
import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bocage.data.frames import Frame
from bocage.data.schema import Kind
from bocage.errors import BocageError
from bocage.interop.importing.foreign import (
    Draft,
    Feature,
    Foreign,
    bare_codes,
    category_labels,
    link_for,
    refusal,
)
from bocage.interop.importing.sparse import (
    refuse_if_maybe_sparse,
    tells_zero_from_missing,
    with_zero_as_missing,
)
from bocage.interop.importing.thresholds import below32
from bocage.model.ensemble import Ensemble
from bocage.task.task import Link

_LINKS: dict[Link, str] = {
    "identity": "reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
    "reg:quantileerror reg:expectileerror binary:logitraw rank:pairwise rank:ndcg rank:map",
    "exp": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "logistic": "binary:logistic reg:logistic",
    "softmax": "multi:softprob multi:softmax",
}
_LOSSES = {"reg:absoluteerror": "absolute_error", "reg:quantileerror": "quantile", "count:poisson": "poisson"}


def read(model: Any, table: Frame | None) -> Foreign:
    is_estimator = hasattr(model, "get_booster")
    booster = model.get_booster() if is_estimator else model
    learner = json.loads(booster.save_raw("json"))["learner"]
    sizes = learner["learner_model_param"]
    objective = learner["objective"]
    grove = learner["gradient_booster"]
    if grove["name"] == "gblinear":
        raise refusal(model, "with booster='gblinear' it holds no trees")
    if int(sizes.get("num_target", 1)) > 1:
        raise refusal(model, "it has several targets, and a Bocage model has one. Fit a model for each")
    if is_estimator and model.missing is not None and not np.isnan(model.missing):
        raise refusal(model, f"it reads {model.missing} as missing. Set missing=np.nan, and mark gaps as NaN")
    link = _link(model, objective["name"])
    content = grove.get("gbtree", grove)["model"]
    n_rounds = booster.num_boosted_rounds()
    # A bare Booster predicts with every round.
    if is_estimator and "best_iteration" in learner["attributes"]:
        n_rounds = int(learner["attributes"]["best_iteration"]) + 1
    if not n_rounds:
        raise refusal(model, "it holds no tree. Train it for a round or more")
    trees = content["trees"][: len(content["trees"]) // booster.num_boosted_rounds() * n_rounds]
    scales = grove.get("weight_drop") or content.get("weight_drop") or itertools.repeat(1.0)
    counts_rows = objective["name"] == "reg:squarederror"
    drafts = [_draft(tree, scale, counts_rows) for tree, scale in zip(trees, scales, strict=False)]
    if table is None and not learner["feature_types"]:  # A data frame would have left its types.
        refuse_if_maybe_sparse(model, drafts)
    elif table and table.was_sparse and table.n_columns == booster.num_features():
        drafts = with_zero_as_missing(model, drafts, table)
    n_scores = max(int(sizes["num_class"]), 1)
    base = _base(json.loads(sizes["base_score"]), link, n_scores)
    return Foreign(
        "boosting",
        drafts,
        _features(learner, content, drafts, table),
        learner["feature_names"] or None,
        range(max(n_scores, 2)) if link in ("logistic", "softmax") else None,
        Ensemble(base, "sum", link, tuple(content["tree_info"][: len(trees)])),
        _settings(booster, objective, n_rounds),
        dense_only=tells_zero_from_missing(drafts),
    )


def _link(model: Any, objective: str) -> Link:
    link = link_for(model, objective, _LINKS)
    if hasattr(model, "get_booster") and hasattr(model, "predict_proba") != (link in ("logistic", "softmax")):
        raise refusal(model, f"its objective, {objective!r}, is for another task. Convert its get_booster()")
    return link


def _base(stored: Any, link: Link, n_scores: int) -> tuple[float, ...]:
    """It is stored after the link, but for softmax."""
    base = np.broadcast_to(np.array(stored, np.float32), n_scores).astype(np.float64)
    if link in ("exp", "logistic"):
        base = np.log(base if link == "exp" else base / (1 - base))
    return tuple(base.tolist())


def _draft(tree: Mapping[str, Any], scale: float, counts_rows: bool) -> Draft:
    """XGBoost keeps no counts of rows, but under squared error a row's curvature is its weight."""
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    conditions, weight = (np.array(tree[key], np.float32) for key in ("split_conditions", "sum_hessian"))
    value = conditions[:, None]
    if (width := int(tree["tree_param"]["size_leaf_vector"])) > 1:
        vectors = np.array(tree.get("leaf_weights", tree["base_weights"]), np.float32).reshape(-1, width)
        value = vectors[np.where(left < 0, right, 0)] if "leaf_weights" in tree else vectors
    spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    return Draft(
        left,
        right,
        np.array(tree["split_indices"]),
        below32(conditions),
        np.array(tree["default_left"], bool),
        np.zeros(len(left), bool),
        {node: (True, np.array(tree["categories"][first : first + size])) for node, first, size in spans},
        value=value.astype(np.float64) * scale,
        rows=np.round(weight) if counts_rows else np.zeros_like(weight),
        weight=weight,
        gain=np.array(tree["loss_changes"], np.float64),
    )


def _features(
    learner: Mapping[str, Any], content: Mapping[str, Any], drafts: Sequence[Draft], table: Frame | None
) -> list[Feature]:
    """Labels are in the model from XGBoost 3.1. Before it, they are those of the table, or bare codes."""
    labels = {} if table is None else category_labels(table)
    stored = content.get("cats", {}).get("enc", [])
    for position, entry in enumerate(stored):
        if _is_garbled(entry) and position not in labels:
            raise BocageError(
                "This XGBoost garbles category labels with accents. Give the training table as X."
            )
        if entry["values"] and not _is_garbled(entry):
            labels[position] = _decoded(entry)
    asked: dict[int, set[int]] = {}
    for draft in drafts:
        for node, (_, codes) in draft.level_splits.items():
            asked.setdefault(int(draft.column[node]), set()).update(codes.tolist())

    def feature(position: int, kind: str) -> Feature:
        if kind == "c" and position in labels:
            return Feature(Kind.CATEGORY, dict(enumerate(labels[position])))
        if kind == "c" or position in asked:
            return bare_codes(asked.get(position, ()))
        return Feature(Kind.BOOLEAN) if kind == "i" else Feature(whole=kind == "int")

    kinds = learner["feature_types"] or ["float"] * int(learner["learner_model_param"]["num_feature"])
    return list(itertools.starmap(feature, enumerate(kinds)))


def _is_garbled(entry: Mapping[str, Any]) -> bool:
    """XGBoost 3.2 measures labels in characters, and then cuts their bytes by those lengths. 3.4 does not."""
    is_old = sys.modules["xgboost"].__version__.startswith(("3.1.", "3.2.", "3.3."))
    return is_old and "offsets" in entry and any(byte % 256 > 127 for byte in entry["values"])


def _decoded(entry: Mapping[str, Any]) -> list[Any]:
    if "offsets" not in entry:
        return entry["values"]
    text = bytes(byte % 256 for byte in entry["values"])
    return [text[first:stop].decode() for first, stop in itertools.pairwise(entry["offsets"])]


def _settings(booster: Any, objective: Mapping[str, Any], n_rounds: int) -> dict[str, Any]:
    grove = json.loads(booster.save_config())["learner"]["gradient_booster"]
    parameters = grove.get("gbtree", grove)["tree_train_param"]

    def number(text: str) -> float:
        return float(str(np.float32(text.strip("[]()"))))  # It prints 0.3 as 0.300000012.

    signs = [int(sign) for sign in parameters["monotone_constraints"].strip("()").split(",") if sign.strip()]
    n_leaves = int(parameters["max_leaves"])
    pinball = objective.get("quantile_loss_param")
    return {
        "loss": _LOSSES.get(objective["name"]),
        "quantile": pinball and number(pinball["quantile_alpha"]),
        "learning_rate": number(parameters["eta"]),
        "max_iter": n_rounds,
        "early_stopping": False,
        "max_leaf_nodes": n_leaves if n_leaves > 1 else None,
        "max_depth": int(parameters["max_depth"]) or None,
        "min_samples_leaf": 1,
        "l2_regularization": number(parameters["lambda"]),
        "max_features": number(parameters["colsample_bynode"]),
        "subsample": number(parameters["subsample"]),
        "monotonic_cst": signs + [0] * (booster.num_features() - len(signs)) if signs else None,
    }
