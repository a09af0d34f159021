"""scikit-learn's trees, forests and both kinds of gradient boosting."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import dummy, ensemble, tree
from sklearn.base import is_classifier

from bocage.data.schema import Kind
from bocage.interop.importing.foreign import Draft, Feature, Foreign, codes_in, refusal
from bocage.interop.importing.thresholds import at_most32
from bocage.learn.settings import row_count
from bocage.model.ensemble import Ensemble
from bocage.model.model import Family
from bocage.task.task import Link

_TREES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HISTOGRAMS = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
READABLE = _TREES + _FORESTS + _BOOSTING + _HISTOGRAMS

_SHARED = "max_depth max_leaf_nodes min_samples_leaf max_features class_weight monotonic_cst random_state"
_GROWTH = "criterion min_samples_split min_weight_fraction_leaf min_impurity_decrease"
_PARAMETERS: dict[Family, str] = {
    "tree": f"{_SHARED} {_GROWTH} ccp_alpha",
    "forest": f"{_SHARED} {_GROWTH} n_estimators bootstrap max_samples",
    "boosting": f"{_SHARED} loss quantile learning_rate l2_regularization max_bins subsample",
}
_LOSSES = ("log_loss", "squared_error", "absolute_error", "quantile", "poisson")
#: The `split_kind` of a set of levels given as bits, and of one given by the seed of a hash.
_BY_BITS, _BY_HASH = 1, 2


def read(model: Any) -> Foreign:
    if getattr(model, "n_outputs_", 1) > 1:
        raise refusal(model, "it has several targets, and a Bocage model has one. Fit a model for each")
    labels = _labels(model)
    family = _family(model)
    if isinstance(model, _BOOSTING):
        drafts, combination = _read_boosting(model, labels)
    elif isinstance(model, _HISTOGRAMS):
        drafts, combination = _read_histograms(model, labels)
    else:
        drafts = [_draft(member.tree_, labels) for member in getattr(model, "estimators_", [model])]
        base = (0.0,) * drafts[0].value.shape[1]
        combination = None if family == "tree" else Ensemble(base, "mean", "identity", (0,) * len(drafts))
    return Foreign(
        family,
        [_with_none_as_missing(draft, labels) for draft in drafts],
        [_feature(labels.get(position)) for position in range(model.n_features_in_)],
        model.feature_names_in_.tolist() if hasattr(model, "feature_names_in_") else None,
        model.classes_ if is_classifier(model) else None,
        combination,
        _settings(model, family),
    )


def _family(model: Any) -> Family:
    if isinstance(model, _TREES):
        return "tree"
    return "forest" if isinstance(model, _FORESTS) else "boosting"


def _labels(model: Any) -> dict[int, list[Any]]:
    """By column, the label behind each code. Any other label counts as missing."""
    if getattr(model, "is_categorical_", None) is None:
        return {}
    encoder = model._preprocessor.transformers_[0][1]
    labels = {}
    for position, found in zip(
        np.flatnonzero(model.is_categorical_).tolist(), encoder.categories_, strict=True
    ):
        labels[position] = [label for label in found.tolist() if (label != label) is False]
        if None in labels[position] and len(labels[position]) < len(found):
            raise refusal(model, f"it tells None from NaN in column {position}. Fit it with NaN for both")
    return labels


def _feature(labels: Sequence[Any] | None) -> Feature:
    if labels is None:
        return Feature()
    return Feature(Kind.CATEGORY, {code: label for code, label in enumerate(labels) if label is not None})


def _with_none_as_missing(draft: Draft, labels: Mapping[int, list[Any]]) -> Draft:
    """scikit-learn learns None as one more level."""
    missing_left, saw_missing = draft.missing_left.copy(), draft.saw_missing.copy()
    for node, (unseen_left, codes) in draft.level_splits.items():
        known = labels[draft.column[node]]
        if known and known[-1] is None:
            missing_left[node], saw_missing[node] = unseen_left != (len(known) - 1 in codes), True
    return replace(draft, missing_left=missing_left, saw_missing=saw_missing)


def _level_split(left_codes: NDArray, n_codes: int, missing_left: bool) -> tuple[bool, NDArray]:
    return missing_left, np.setdiff1d(np.arange(n_codes), left_codes) if missing_left else left_codes


def _shows_gaps(
    left: NDArray, right: NDArray, rows: NDArray, missing_left: NDArray, threshold: NDArray
) -> NDArray:
    """Where a node saw no missing value, it sends them to the child with more rows."""
    return np.where(missing_left, rows[left] < rows[right], rows[left] > rows[right]) | (threshold == np.inf)


def _hashed_left(seed: int, n_codes: int) -> NDArray[np.intp]:
    """The levels that a random split sends left: those with an odd "lowbias32" hash."""
    hashes = np.arange(n_codes, dtype=np.uint32) ^ np.uint32(seed)
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        hashes = (hashes ^ (hashes >> shift)) * np.uint32(factor)
    return np.flatnonzero(hashes & 1)


def _draft(nodes: Any, labels: Mapping[int, list[Any]]) -> Draft:
    left, right, column = nodes.children_left, nodes.children_right, nodes.feature
    missing_left = nodes.missing_go_to_left.astype(bool)
    level_splits = {}
    if labels:
        kinds, bitsets = nodes.split_kind, nodes._left_cat_bitset
        for node in np.flatnonzero((left >= 0) & np.isin(kinds, (_BY_BITS, _BY_HASH))).tolist():
            n_codes = len(labels[column[node]])
            if kinds[node] == _BY_BITS:
                codes = codes_in(bitsets[node])
            else:
                codes = _hashed_left(bitsets[node][0], n_codes)
            level_splits[node] = _level_split(codes, n_codes, bool(missing_left[node]))
    loss = nodes.impurity * nodes.weighted_n_node_samples
    return Draft(
        left,
        right,
        column,
        at_most32(nodes.threshold),
        missing_left,
        _shows_gaps(left, right, nodes.n_node_samples, missing_left, nodes.threshold),
        level_splits,
        value=nodes.value[:, 0],
        rows=nodes.n_node_samples,
        weight=nodes.weighted_n_node_samples,
        gain=(loss - loss[left] - loss[right]) / (loss[0] or 1),
        impurity=nodes.impurity,
    )


def _summed(model: Any, base: NDArray, n_trees: int) -> Ensemble:
    link: Link = "exp" if model.loss in ("poisson", "gamma") else "identity"
    if is_classifier(model):
        link = "logistic" if base.size == 1 else "softmax"
    return Ensemble(tuple(base.ravel().tolist()), "sum", link, tuple(at % base.size for at in range(n_trees)))


def _read_boosting(model: Any, labels: Mapping[int, list[Any]]) -> tuple[list[Draft], Ensemble | None]:
    start = model.init_
    is_constant = isinstance(start, dummy.DummyRegressor | dummy.DummyClassifier)
    if start != "zero" and not (is_constant and start.strategy not in ("stratified", "uniform")):
        raise refusal(model, f"its init, a {type(start).__name__}, is no constant. Fit it with init=None")
    scale = 2 if model.loss == "exponential" else 1  # That loss works on half the log-odds.
    drafts = []
    for member in model.estimators_.ravel():
        draft = _draft(member.tree_, labels)
        value, gain = draft.value * model.learning_rate * scale, draft.gain * member.tree_.impurity[0]
        drafts.append(replace(draft, value=value, gain=gain, impurity=None))
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_)))
    return drafts, _summed(model, base * scale, len(drafts))


def _read_histograms(model: Any, labels: Mapping[int, list[Any]]) -> tuple[list[Draft], Ensemble | None]:
    if not isinstance(model.loss, str):
        raise refusal(model, "its loss is a custom one, whose link is unknown. Name one of its own losses")
    # Its trees see the categorical columns first.
    positions = np.array([*labels, *(at for at in range(model.n_features_in_) if at not in labels)])
    drafts = [_histogram_draft(member, positions, labels) for stage in model._predictors for member in stage]
    return drafts, _summed(model, model._baseline_prediction, len(drafts))


def _histogram_draft(predictor: Any, positions: NDArray, labels: Mapping[int, list[Any]]) -> Draft:
    nodes = predictor.nodes
    left, right = (np.where(nodes["is_leaf"], -1, nodes[side].astype(np.intp)) for side in ("left", "right"))
    column, missing_left = positions[nodes["feature_idx"]], nodes["missing_go_to_left"].astype(bool)
    level_splits = {
        node: _level_split(
            codes_in(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]),
            len(labels[column[node]]),
            bool(missing_left[node]),
        )
        for node in np.flatnonzero(nodes["is_categorical"] & (left >= 0)).tolist()
    }
    return Draft(
        left,
        right,
        column,
        nodes["num_threshold"],
        missing_left,
        _shows_gaps(left, right, nodes["count"], missing_left, nodes["num_threshold"]),
        level_splits,
        value=nodes["value"][:, None],
        rows=nodes["count"],
        weight=nodes["count"],
        gain=nodes["gain"],
    )


def _settings(model: Any, family: Family) -> dict[str, Any]:
    given = model.get_params(deep=False)
    settings = {name: given[name] for name in _PARAMETERS[family].split() if name in given}
    if not isinstance(given["random_state"], Integral):
        del settings["random_state"]
    if settings.get("criterion") == "friedman_mse":
        settings["criterion"] = "squared_error"
    if "class_weight" in settings and not isinstance(settings["class_weight"], Mapping | str):
        settings["class_weight"] = None
    if family != "boosting":
        return settings
    if isinstance(model, _BOOSTING):
        member = model.estimators_[0, 0]
        settings["max_features"] = member.max_features_ / model.n_features_in_
        settings["min_samples_leaf"] = row_count(model.min_samples_leaf, member.tree_.n_node_samples[0])
        settings["quantile"] = model.alpha if model.loss == "quantile" else None
    if settings["loss"] not in _LOSSES:
        del settings["loss"]
    n_rounds = len(model.estimators_ if isinstance(model, _BOOSTING) else model._predictors)
    return settings | {"max_iter": n_rounds, "early_stopping": False}
