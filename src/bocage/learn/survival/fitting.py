"""Fitting a survival tree. Each fold is scored by curves of its own training rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.errors import BocageError, Setting
from bocage.learn.copies import with_copies_grouped
from bocage.learn.cross_validation import FoldModels
from bocage.learn.folds import Folds, make_folds
from bocage.learn.settings import TreeSettings, check, is_one_of, row_count
from bocage.learn.survival.growing import GrownTree, SurvivalGrower, search_exposures
from bocage.learn.survival.prognoses import NodePrognoses, Search, curve_on, rows_by_node
from bocage.learn.survival.scoring import Forecasts
from bocage.learn.survival.times import horizon_of, time_grid
from bocage.model.model import Model
from bocage.model.record import FEWEST_ROWS, settings_of
from bocage.model.survival import SurvivalRecord
from bocage.model.totals import subtree_totals
from bocage.task.hazards import ProportionalHazards
from bocage.task.kaplan_meier import KaplanMeier, events_of
from bocage.task.survival import Survival

#: The parameters of other trees that a survival tree also has.
PARAMETERS = (
    *("max_depth", "max_leaf_nodes", "min_samples_leaf", "categorical_features", "ccp_alpha"),
    *("cv", "prune_rule", "search", "random_state", "n_jobs"),
)
#: A leaf needs more rows for a curve than for a mean: by default so many, or this share of a small table.
_USUAL_ROWS, _USUAL_SHARE = 20, 0.1


def fit(data: Dataset, parameters: Mapping[str, Any], *, validate: bool = False) -> Model:
    _check_rows(data)
    settings = _settings(data, parameters)
    horizon = horizon_of(data, parameters.get("horizon"))
    grower, plan = SurvivalGrower(data, settings), Folds([], "shuffled")
    if validate or settings.prunes_by_cv:
        plan = make_folds(data, settings.cv, settings.random_state, grower.grower.ranks)
        plan = plan.where(lambda rows: bool(events_of(data)[rows].any()))
    asked = {
        name: parameters[name] for name in ("search", "min_samples_leaf", "horizon") if name in parameters
    }
    times = time_grid(data, horizon).tolist()
    start = Model(
        grower.grower.schema,
        Survival(data.target),
        trees=(),
        settings=settings_of(settings, PARAMETERS),
        roles=data.roles,
        record={"survival": SurvivalRecord(times=times, horizon=horizon, curves=[], prognoses=[], scores={})},
    ).with_settings(**asked)
    own, *others = grower.grow(plan)
    model = _as_model(start, own, data, np.arange(data.n_rows))
    model = _observed(
        model, with_copies_grouped(data, grower.grower.ranks), "refined" if own.is_refined else "greedy"
    )
    if not plan.folds:
        return model
    models = [_as_model(start, one, data, fold.train) for one, fold in zip(others, plan.folds, strict=True)]
    parts = [(one, fold.test) for one, fold in zip(models, plan.folds, strict=True)]
    model.record["survival"]["scores"]["cross-validated"] = Forecasts(parts, data, plan.units).score()
    model = replace(model, fold_models=FoldModels.of(plan, models, data))
    return model.with_facts(folds={"count": len(plan.folds), "kind": plan.kind})


def _check_rows(data: Dataset) -> None:
    if data.exposure is not None:
        raise BocageError("The time to an event is its own exposure. Leave out ", Setting("exposure"), ".")
    if not events_of(data).any():
        raise BocageError(
            f"The event {data.roles['event'] or 'event'!r} happens in no row: all are censored, so there is "
            "no hazard to learn. It must be 1, true or yes where the event happened."
        )
    if not data.y.any():
        raise BocageError(f"The time {data.target.name!r} is zero in every row, so no row was followed.")
    if data.n_rows < FEWEST_ROWS:
        raise BocageError(f"A survival curve needs at least {FEWEST_ROWS} rows, not {data.n_rows}.")


def _settings(data: Dataset, parameters: Mapping[str, Any]) -> TreeSettings:
    given = {"search": "auto", "min_samples_leaf": "auto", **parameters}
    given.pop("horizon", None)
    for name in given.keys() - set(PARAMETERS):
        raise BocageError(Setting(name), " does not apply to a survival tree. Leave it out.")
    searches = "auto", "refined", "greedy"
    check("search", given["search"], is_one_of(given["search"], searches), "'auto', 'refined' or 'greedy'")
    settings, least = TreeSettings("poisson", **given), given["min_samples_leaf"]
    if isinstance(least, str):
        least = int(np.clip(_USUAL_SHARE * data.n_rows, FEWEST_ROWS, _USUAL_ROWS))
    enough = f"at least {FEWEST_ROWS} rows, or a leaf's curve would give away their times"
    check("min_samples_leaf", least, row_count(least, data.n_rows) >= FEWEST_ROWS, enough)
    return replace(settings, min_samples_leaf=least)


def _as_model(start: Model, grown: GrownTree, data: Dataset, rows: NDArray) -> Model:
    """`start` with a tree that was grown on these rows, its rates made hazard ratios, and its curves."""
    tree, own = grown.tree, data.without_features().take(rows)
    leaves = replace(start, trees=(tree,)).leaves(data.matrix, data.threads)[rows]
    hazards = ProportionalHazards(KaplanMeier(own), leaves, tree.n_nodes)
    events, expected, searched = (
        subtree_totals(tree.left, np.bincount(leaves, own.weights * amounts, tree.n_nodes))
        for amounts in (events_of(own), hazards.exposure, search_exposures(own, slice(None)))
    )
    # A refined tree's rate stands for so many events, which are now set against the fitted baseline.
    estimated = tree.value[:, 0] * searched if grown.is_refined else events
    risk = np.append(1.0, (estimated / np.where(expected > 0, expected, searched))[1:])
    record = start.record["survival"]
    times = np.array(record["times"])
    curves: list[list[float]] = [[] for _ in risk]
    curves[0] = hazards.table.at(hazards.table.survival, times).tolist()
    for node, _, members in rows_by_node(tree, leaves):
        if node and not tree.children(node):
            table = KaplanMeier(own.take(members))
            curves[node] = curve_on(times, table, table.survival).tolist()
    model = replace(start, trees=(replace(tree, value=risk[:, None]),))
    return model.with_facts(survival=record | {"curves": curves})


def _observed(model: Model, data: Dataset, search: Search) -> Model:
    """The model of all the rows, with what they show."""
    record = model.record["survival"]
    nodes = NodePrognoses(model, data, model.leaves(data.matrix, data.threads), search)
    curves, prognoses = nodes.records(np.array(record["times"]), record["horizon"])
    score = Forecasts([(model, np.arange(data.n_rows))], data, data.groups).score()
    model = replace(model, trees=(nodes.observed_tree(model),), fingerprint=data.fingerprint)
    found = {"curves": curves, "prognoses": prognoses, "scores": {"training": score}}
    return model.with_facts(survival=record | found)
