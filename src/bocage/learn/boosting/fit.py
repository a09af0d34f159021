"""A boosted model, from a Dataset: how many rounds, on which rows, and what held-out rows say of it."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bocage.data.dataset import Dataset
from bocage.engine.boosting.assemble import Scaling, assemble
from bocage.errors import BocageError
from bocage.learn.boosting.settings import BoostingSettings
from bocage.learn.boosting.trainer import BoostingRun, BoostingTrainer
from bocage.learn.folds import Fold, hold_out_rows
from bocage.model.losses import loss_of, skill
from bocage.model.model import Model
from bocage.model.record import settings_of
from bocage.task.selection import task_for

#: A few held-out rows choose the rounds badly, so a small table is tried again until this many have voted.
_ENOUGH_HELD_OUT = 1_000
_MOST_TRIALS = 5
#: The rounds for a table from which nothing can be held out.
_BLIND_ROUNDS = 100


def fit_boosting(data: Dataset, parameters: Mapping[str, Any], *, validate: bool = False) -> Model:
    """With `validate`, rows are held out for a score even if early stopping does not need them."""
    settings = BoostingSettings.for_data(data, parameters)
    trainer = BoostingTrainer(data, settings)
    folds = _choose_folds(trainer) if settings.early_stopping or validate else []
    model, trials = complete(trainer, folds)
    return model.with_facts(**_held_out_record(trainer, model, folds, trials)) if trials else model


def complete(trainer: BoostingTrainer, folds: list[Any]) -> tuple[Model, list[BoostingRun]]:
    """Try each fold, then learn the model as the settings ask."""
    settings = trainer.settings
    n_rounds, stops = int(settings.max_iter), bool(settings.early_stopping)
    trials = [trainer.run(n_rounds, fold, stops=stops) for fold in folds]
    if settings.automatic:
        final = trainer.run(min(_rounds_for_every_row(trials, settings), n_rounds))
    else:
        final = trials[0] if stops else trainer.run(n_rounds)
    return _model(trainer, final), trials


def count_trials(settings: BoostingSettings, n_rows: int, timed: bool) -> int:
    wanted = math.ceil(_ENOUGH_HELD_OUT / max(n_rows * settings.validation_fraction, 1))
    return min(wanted, _MOST_TRIALS) if settings.automatic and not timed else 1


def _choose_folds(trainer: BoostingTrainer) -> list[Fold]:
    data, settings = trainer.data, trainer.settings
    try:
        folds = [
            hold_out_rows(data, settings.validation_fraction, settings.random_state + trial)
            for trial in range(count_trials(settings, data.n_rows, data.time is not None))
        ]
        if not all(trainer.objective.total_weight(rows) for fold in folds for rows in fold):
            raise BocageError("Too few rows have a weight above zero to hold some out.")
    except BocageError:
        if settings.early_stopping and not settings.automatic:
            raise
        return []
    return folds


def _rounds_for_every_row(trials: list[BoostingRun], settings: BoostingSettings) -> int:
    """More rows bear more rounds, roughly in proportion."""
    if not trials:
        return _BLIND_ROUNDS
    return round(statistics.mean(len(trial.rounds) for trial in trials) / (1 - settings.validation_fraction))


def _model(trainer: BoostingTrainer, run: BoostingRun) -> Model:
    data, objective = trainer.data, trainer.objective
    first_loss = objective.mean_loss(run.first_scores[:, None], run.train) * objective.total_weight(run.train)
    units = Scaling(objective.value_exponent, objective.weight_exponent, max(2 * first_loss, 1e-100))
    columns = tuple(
        column
        if column.kind.has_levels or math.isnan(binning.low)
        else column.with_extent(binning.low, binning.high, binning.whole)
        for column, binning in zip(data.schema.columns, trainer.binnings, strict=True)
    )
    return Model(
        schema=replace(data.schema, columns=columns),
        task=task_for(data.target, vars(trainer.settings), data.roles),
        trees=assemble([tree for trees in run.rounds for tree in trees], trainer.binnings, units),
        family="boosting",
        ensemble=objective.ensemble(run.first_scores, len(run.rounds)),
        settings=settings_of(trainer.settings),
        roles=data.roles,
        fingerprint=data.fingerprint,
    )


def _held_out_record(
    trainer: BoostingTrainer, model: Model, folds: list[Fold], trials: list[BoostingRun]
) -> dict[str, Any]:
    assert model.ensemble is not None
    rows = np.concatenate([fold.test for fold in folds])
    scores = np.concatenate([trial.held_out_scores.T for trial in trials])
    values = model.ensemble.apply_link(trainer.objective.users_scores(scores))
    part = trainer.data.without_features().take(rows)
    record: dict[str, Any] = {"held_out_losses": trainer.objective.users_losses(trials[0].losses)}
    with np.errstate(over="ignore", invalid="ignore"):
        score = skill(loss_of(model), values, part)
    if math.isfinite(score):
        right = values.argmax(axis=1) == part.y
        accuracy = None if model.target.classes is None else float(np.average(right, weights=part.weight))
        record["held_out"] = {"skill": score, "accuracy": accuracy, "n_rows": len(np.unique(rows))}
    return record
