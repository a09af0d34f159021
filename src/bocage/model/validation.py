"""Kernels check no bounds, so a model from outside is checked in full before any of them sees it."""

from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from bocage.data.dataset import ROLES
from bocage.data.formulas import LARGEST
from bocage.data.limits import MAX_CLASSES, MAX_COLUMNS
from bocage.data.schema import Column, Kind, Schema, Target
from bocage.engine.nodes import LEAF, Tree
from bocage.errors import ModelFileError
from bocage.model.bands import are_sound
from bocage.model.card import leaves_of, read_moments
from bocage.model.effect import fits_tree
from bocage.model.ensemble import Ensemble
from bocage.model.model import Model
from bocage.model.observations import ObservedTree
from bocage.model.plain import Plain, from_plain, to_builtins, upgraded
from bocage.model.quantiles import leaf_sizes
from bocage.model.record import READABLE, Family, FoldsRecord, Record, Settings
from bocage.model.survival import is_sound
from bocage.task.decision import Decision


class _SavedSizes(msgspec.Struct):
    least_price: float
    folds: FoldsRecord
    validated: Any
    measured: Any


class _SavedObservations(msgspec.Struct):
    n_values: list[Annotated[int, msgspec.Meta(ge=0, le=2**32)]]
    moments: Any


#: The type of each part of a model that is not made of arrays.
_TYPES: dict[str, Any] = {
    "family": Family,
    "target": Target,
    "decision": Decision | None,
    "named": bool,
    "numbered": bool,
    "columns": list[Column],
    "ensemble": Ensemble | None,
    "settings": Settings,
    "roles": dict[str, str | None],
    "fingerprint": str | None,
    "sizes": _SavedSizes | None,
    "record": Record,
}


def require(holds: Any, problem: str) -> None:
    if not holds:
        raise ModelFileError(problem)


def checked_model(plain: Plain) -> Model:
    plain = upgraded(plain)
    for part, kind in _TYPES.items():
        try:
            known = to_builtins(msgspec.convert(plain[part], kind))
        except msgspec.ValidationError as error:
            raise ModelFileError(f"its {part!r} entry is wrong ({str(error)[:120]})") from None
        require(_same_keys(plain[part], known), f"its {part!r} entry has an unknown key, or lacks one")
    msgspec.convert(plain["observed"], _SavedObservations | None)
    model = from_plain(plain)
    _check_model(model)
    return model


def _same_keys(given: Any, known: Any) -> bool:
    """msgspec passes over the keys that a dataclass or a TypedDict does not have."""
    if isinstance(given, dict):
        return given.keys() == known.keys() and all(_same_keys(given[key], known[key]) for key in given)
    return not isinstance(given, list) or all(map(_same_keys, given, known))


def _check_model(model: Model) -> None:
    columns, classes = model.schema.columns, model.target.classes
    require(0 < len(columns) <= MAX_COLUMNS, "it has no columns, or too many")
    for column in columns:
        _check_column(column)
    _check_formulas(model.schema)
    may_derive = model.family in READABLE
    require(may_derive or not model.schema.derived, "only a single tree or a scorecard may have formulas")
    require(len(set(model.schema.names)) == len(columns), "two columns share a name")
    require(classes is None or 0 < len(set(classes)) == len(classes) <= MAX_CLASSES, "its classes are wrong")
    named = {*(model.target.order or ()), model.target.label} - {None}
    require(named <= set(classes or ()), "it follows or orders a class that it does not have")
    require(model.roles.keys() <= set(ROLES), "its roles are wrong")
    if (factors := model.record.get("class_weights")) is not None:
        is_valid = len(factors) == len(classes or ()) and all(0 <= factor < np.inf for factor in factors)
        require(is_valid, "its class weights are wrong")
    decision = model.task.decision
    require(decision is None or decision.suits(len(classes or ())), "its decision is wrong")
    require(decision or "policy" not in model.record, "it has figures of a decision, but no decision")
    if drift := model.record.get("drift"):
        require(len(drift["before"]) == len(drift["after"]) == model.task.n_outputs, "its drift is wrong")
    if bands := model.record.get("bands"):
        require(are_sound(bands, model.task.n_outputs), "its bands of score are wrong")
    if bag := model.record.get("out_of_bag"):
        require(len(bag["n_trees"]) == len(bag["skill"]), "its out-of-bag curve is wrong")
        lengths = {len(bag.get("importance", ())), len(bag.get("importance_error", ()))}
        require(lengths in ({0}, {len(columns)}), "its out-of-bag importances are wrong")
    for finding in model.record.get("findings", ()):
        fits = finding["output"] < model.task.n_outputs and np.isfinite(finding["values"]).all()
        require(fits, "its findings are wrong")
    has_levels = np.array([column.kind == Kind.CATEGORY for column in columns])
    n_levels = np.array([len(column.levels) for column in columns])
    for tree in model.trees:
        _check_tree(tree, has_levels, n_levels)
    require(not any(columns[at].left_out for at in model.used_inputs), "a node asks about a left-out column")
    _check_outputs(model)
    if model.family == "scorecard":
        _check_card(model)
    experiment = model.record.get("experiment")
    if experiment or model.target.arms or model.target.counted or "treatment" in model.roles:
        is_whole = model.target.arms and "treatment" in model.roles and "random_state" in model.settings
        is_plain = is_whole and model.family == "tree" and classes is None
        require(experiment and is_plain and fits_tree(experiment, model.tree.n_nodes), "its arms are wrong")
    curves, needs_curves = model.record.get("survival"), model.task.home == "survival"
    if curves or needs_curves:
        is_plain = needs_curves and model.family == "tree" and model.observed is not None
        is_plain = is_plain and model.target == Target(model.target.name)
        require(curves and is_plain and is_sound(curves, model.tree), "its survival curves are wrong")
        require(
            len(model.folds) == 2 or "cross-validated" not in model.record["survival"]["scores"],
            "its score has no folds",
        )
    if isinstance(model.trees[0], ObservedTree):
        _check_observations(model, model.trees[0])
    for array in model.leaf_targets or ():
        sizes_fit = all(tree.rows.min() >= 1 and tree.rows.max() <= len(array) for tree in model.trees)
        fits = sizes_fit and len(array) == leaf_sizes(model.trees).sum()
        require(fits and np.isfinite(array).all(), "its training targets do not fit its leaves")
    if (sizes := model.sizes) is not None:
        require(model.ensemble is None and 0 <= sizes.least_price < np.inf, "its pruning table is wrong")
        require(not sizes.validated or sizes.folds.keys() == {"count", "kind"}, "its folds are wrong")
        require(sizes.validated or "cross_validated" not in model.record, "its score has no folds")
        arrays = [array for scores in (sizes.validated, sizes.measured) if scores for array in scores]
        require(
            all(array.shape == (len(sizes),) for array in arrays), "its pruning table does not fit its tree"
        )


def _check_column(column: Column) -> None:
    levels = set(column.levels)
    require(len(levels) == len(column.levels), f"column {column.name!r} lists a level twice")
    require(levels.issuperset(column.spellings.values()), f"column {column.name!r} spells an unknown level")
    if (coverage := column.coverage) is not None:
        counts = [coverage.n_missing, coverage.n_unlisted, *(coverage.level_rows or {}).values()]
        fits = min(counts) >= 0 and max(1, *counts) <= coverage.n_rows < 2**63
        require(fits, f"column {column.name!r} counts its training rows wrongly")
    if column.time_zone is not None:
        ZoneInfo(column.time_zone)


def _check_formulas(schema: Schema) -> None:
    numbers = {column.name for column in schema.inputs.columns if column.kind == Kind.NUMBER}
    for column in schema.derived:
        if (formula := column.formula) is None:
            raise ModelFileError(f"column {column.name!r} comes after a derived one")
        valid = column.kind == Kind.NUMBER and len(numbers.intersection(formula.operands)) == 2
        valid &= formula.coefficient is None or 0 < abs(formula.coefficient) < LARGEST
        require(valid, f"the formula of column {column.name!r} is wrong")


def _check_tree(tree: Tree, has_levels: np.ndarray, n_levels: np.ndarray) -> None:
    require(tree.column.min() >= LEAF and tree.column.max() < len(n_levels), "a node names an absent column")
    splits = tree.splits
    require((tree.left[splits] > splits).all(), "a node is its own ancestor")
    by_level = np.zeros(tree.n_nodes, bool)
    by_level[splits] = has_levels[tree.column[splits]]
    require((np.isnan(tree.threshold) == by_level).all(), "a question does not suit its column")
    counts = np.diff(tree.level_start)
    require(counts.min() >= 0 and tree.level_start[-1] == len(tree.levels), "its lists of levels are wrong")
    require(not counts[~by_level].any(), "a question on a number lists levels")
    nodes = np.repeat(np.arange(tree.n_nodes), counts)
    require(
        ((tree.levels >= 0) & (tree.levels < n_levels[tree.column[nodes]])).all(), "a level is out of range"
    )
    require(((np.diff(tree.levels) > 0) | (np.diff(nodes) > 0)).all(), "a list of levels is out of order")
    require(tree.value.size and np.isfinite(tree.value).all(), "a node's value is not a number")
    require(
        tree.rows.min() >= 0 and tree.weight.min() >= 0 and tree.impurity.min() >= 0, "a count is negative"
    )
    require(tree.weight[0] > 0 and tree.weight.max() < np.inf, "a weight is wrong")
    require(tree.merit.min() >= 0 and tree.merit.max() < 1e200, "a gain is wrong")


def _check_observations(model: Model, tree: ObservedTree) -> None:
    fits = model.ensemble is None and len(tree.n_values) == len(model.schema.columns)
    require(fits, "its observations do not fit its tree")
    rows, weight, value, error, n_units = tree.observations(model.task)
    require(rows.min() >= 0 and weight.min() >= 0 and weight.max() < np.inf, "an observed count is wrong")
    require(np.isfinite(value[weight > 0]).all(), "an observed value is not a number")
    require(not (error < 0).any() and not (n_units <= 0).any(), "an observed error is wrong")


def _check_card(model: Model) -> None:
    card, scale = model.record["card"], model.scale
    for tree in model.trees:
        points = tree.value[leaves_of(tree)]
        is_whole = (points == np.rint(points)).all() and np.abs(points).max() < 2**31
        require(is_whole and points.shape[1] == len(scale.base), "its points are wrong")
    require(
        scale.combine == "sum" and card["band_starts"] == sorted(card["band_starts"]), "its scale is wrong"
    )
    require("cross_validated" not in model.record or len(model.folds) == 2, "its score has no folds")
    counts = [1, len(card["band_starts"]) + 1, *(tree.n_leaves for tree in model.trees)]
    for count, record in zip(counts, [card["overall"], card["bands"], *card["lines"]], strict=True):
        rows, weight, value, error, n_units = read_moments(record)
        fits = rows.shape == weight.shape == n_units.shape == (count,) and rows.min() > 0
        fits = fits and value.shape == error.shape == (count, model.task.n_outputs)
        require(fits and np.isfinite(value).all(), "its observations do not fit its tables")


def _check_outputs(model: Model) -> None:
    ensemble, n_outputs = model.ensemble, model.target.n_outputs
    require((ensemble is None) == (model.family == "tree"), "its family does not match its trees")
    if ensemble is None:
        require(
            [tree.value.shape[1] for tree in model.trees] == [n_outputs], "its leaves do not fit its target"
        )
        return
    require(np.isfinite(ensemble.base).all(), "its base is not a number")
    require(0 < abs(ensemble.step) < np.inf, "its step is wrong")
    require(
        len(ensemble.base) + (ensemble.link == "logistic") == n_outputs, "its scores do not fit its target"
    )
    for tree, first in zip(model.trees, ensemble.first_score, strict=True):
        require(0 <= first <= len(ensemble.base) - tree.value.shape[1], "a tree has no score")
