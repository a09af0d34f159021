"""How a trial does on the rows that it learnt from, and on others."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bocage.apps.explorer.live_tree import LiveTree
from bocage.data.dataset import Dataset
from bocage.model.losses import Loss, average_answer, loss_of, skill
from bocage.study.base.rows import Rows


@dataclass(frozen=True)
class LiveScore:
    source: Literal["training", "held-out", "cross-validated", "out of bag"]
    n_rows: int
    skill: float
    #: The share of rows misclassified, or the mean absolute error. NaN where it is not known.
    error: float


@dataclass(frozen=True)
class LiveScores:
    training: LiveScore
    #: None for an edited tree with no rows held out: no fold can repeat a person's choice.
    fair: LiveScore | None
    #: The commonest class or the average; over a single number column, a straight line.
    baseline: LiveScore
    is_line: bool


def tallies_of(trial: LiveTree, held_out: Rows | None) -> LiveScores:
    data, loss = trial.data, loss_of(trial.predictor)
    drawn = np.ones(data.n_rows, bool) if trial.forest or trial.counts is None else trial.counts > 0
    training = _tally("training", loss, trial.values[drawn], data.without_features().take(drawn))
    if held_out is None:
        judged, fair = data, _validated(trial)
    else:
        judged = held_out.data
        fair = _tally("held-out", loss, held_out.model.values(judged.matrix, judged.threads), judged)
    line = _line(data, judged)
    average = average_answer(loss, data)
    values = np.broadcast_to(average, (judged.n_rows, len(average))) if line is None else line
    baseline = _tally("training" if held_out is None else "held-out", loss, values, judged)
    return LiveScores(training, fair, baseline, line is not None)


def _tally(source: Literal["training", "held-out"], loss: Loss, values: NDArray, data: Dataset) -> LiveScore:
    errors = values.argmax(axis=1) != data.y if loss == "brier" else np.abs(values[:, 0] - data.y)
    error = float(np.average(errors, weights=data.weight))
    return LiveScore(source, data.n_rows, skill(loss, values, data), error)


def _validated(trial: LiveTree) -> LiveScore | None:
    if trial.forest and (found := trial.forest.record.get("held_out")):
        error = np.nan if found["accuracy"] is None else 1 - found["accuracy"]
        return LiveScore("out of bag", found["n_rows"], found["skill"], error)
    sizes = trial.model.sizes
    if sizes is None or sizes.validated is None:
        return None
    score, accuracy, _ = (float(figures[sizes.chosen]) for figures in sizes.validated)
    return LiveScore("cross-validated", trial.learnt.n_rows, score, 1 - accuracy)


def _line(data: Dataset, judged: Dataset) -> NDArray | None:
    if data.target.classes is not None or data.matrix.n_columns > 1 or not data.schema.all_numbers:
        return None
    x, at = (np.asarray(rows.matrix.columns[0], np.float64) for rows in (data, judged))
    if not (np.isfinite(x).all() and np.isfinite(at).all() and np.ptp(x)):
        return None
    return np.polynomial.Polynomial.fit(x, data.y, 1, w=np.sqrt(data.weights))(at)[:, None]
