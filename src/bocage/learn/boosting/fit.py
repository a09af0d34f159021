"""A boosted model, from a Dataset: how many rounds, on which rows, and what held-out rows say of it."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bocage.data.dataset import Dataset
from bocage.engine.boosting.assemble import Scaling, assemble
from bocage.learn.boosting.blend import Blend, blending_folds
from bocage.learn.boosting.settings import BoostingSettings
from bocage.learn.boosting.trainer import BoostingRun, LocalTrainer, Trainer
from bocage.model.model import Model
from bocage.model.record import settings_of
from bocage.task.selection import task_for
from bocage.task.sums import ScoreSums

#: The rounds for a table from which nothing can be held out.
_BLIND_ROUNDS = 100


def fit_boosting(
    data: Dataset, parameters: Mapping[str, Any], *, validate: bool = False, validation: Dataset | None = None
) -> Model:
    """With `validate`, rows are held out for a score even if early stopping does not need them.

    `validation` holds the user's own rows for both ends, encoded as those of `data`.
    """
    trainer = LocalTrainer(data, BoostingSettings.for_data(data, parameters), validate, validation)
    if not trainer.settings.blends or not (folds := blending_folds(trainer)):
        return boost(trainer)
    blend = Blend(trainer, folds)
    run = blend.run()
    model = _model(trainer, run).with_facts(blend=blend.records())
    return model.with_facts(**_held_out_facts(trainer, run, blend.score()))


def boost(trainer: Trainer) -> Model:
    """Run each trial, then learn one model as the settings ask."""
    settings, n_rounds = trainer.settings, int(trainer.settings.max_iter)
    trials = [trainer.run(n_rounds, trial) for trial in range(trainer.n_trials)]
    if trainer.validation is not None:
        final = trials[0]
    elif settings.automatic:
        final = trainer.run(min(_rounds_for_every_row(trials, settings), n_rounds))
    else:
        final = trials[0] if settings.early_stopping else trainer.run(n_rounds)
    model = _model(trainer, final)
    return model.with_facts(**_held_out_facts(trainer, trials[0], trainer.score(trials))) if trials else model


def _held_out_facts(trainer: Trainer, run: BoostingRun, sums: ScoreSums) -> dict[str, Any]:
    record: dict[str, Any] = {"held_out_losses": trainer.objective.users_losses(run.losses)}
    if math.isfinite(sums.skill):
        record["held_out"] = {"skill": sums.skill, "accuracy": sums.accuracy, "n_rows": sums.n_rows}
    return record


def _rounds_for_every_row(trials: list[BoostingRun], settings: BoostingSettings) -> int:
    """More rows bear more rounds, roughly in proportion."""
    if not trials:
        return _BLIND_ROUNDS
    return round(statistics.mean(len(trial.rounds) for trial in trials) / (1 - settings.validation_fraction))


def _model(trainer: Trainer, run: BoostingRun) -> Model:
    data, objective = trainer.data, trainer.objective
    units = Scaling(objective.value_exponent, objective.weight_exponent, max(2 * run.first_loss, 1e-100))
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
    ).with_class_weights(trainer.class_factors)
