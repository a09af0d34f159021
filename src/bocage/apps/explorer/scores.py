"""The figures above the tree: how it does on the rows that it learnt from and on others, and a baseline."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bocage.apps.explorer.live_tree import LiveTree
from bocage.data.dataset import Dataset
from bocage.learn.policies import measure_policy
from bocage.model.model import Model
from bocage.study.base.rows import Rows
from bocage.views.language.phrases import skill_name
from bocage.views.language.wording import Wording, capital, decimals_for


@dataclass(frozen=True)
class Tile:
    """One score, in words."""

    name: str
    figure: str
    unit: str
    detail: str


@dataclass(frozen=True)
class _Score:
    name: str
    n_rows: int
    skill: float
    #: The share of rows misclassified, or the mean absolute error. NaN where it is not known.
    error: float
    #: Per row, if errors have costs and that is known.
    cost: float | None = None


def tiles(live: LiveTree, held_out: Rows | None, words: Wording, on_plane: bool) -> list[Tile]:
    model, task, data, drawn = live.model, live.model.task, live.data, ~live.left_out
    name = words.say("Training")
    training = _score(name, model, live.values[drawn], data.without_features().take(drawn))
    if held_out is None:
        judged, fair = data, _validated(live, words)
    else:
        name = words.say("Fresh points") if on_plane else words.say("Held-out rows")
        judged = held_out.data
        fair = _score(name, model, held_out.model.values(judged.matrix, judged.threads), judged)
    # The constant is a plain share, so the class weights that a decision undoes are first put on it.
    average = task.baseline(data) / task.chance_factors
    average = average / average.sum() if task.decision else average
    unit, constant = skill_name(task.loss, words), np.tile(average, (judged.n_rows, 1))
    if task.measure == "share":
        tile = partial(_error_tile, unit=None if on_plane else unit, words=words)
        name = words.say("One answer for all") if task.decision else words.say("Majority guess")
        baseline = _error_tile(_score(name, model, constant, judged), None, words)
    else:
        if (line := _line(data, judged)) is None:
            plain = _score(words.say("The average"), model, constant, judged)
        else:
            name = words.say("A straight line") if held_out else words.say("A line, in training")
            plain = _score(name, model, line, judged)
        tile = partial(_skill_tile, unit=unit, decimals=max(decimals_for([plain.error]) - 1, 0), words=words)
        baseline = tile(plain)
    is_edited = "edits" in live.model.record
    reason = words.say("folds cannot repeat your edits") if is_edited else words.say("too few rows")
    unscored = Tile(words.say("Not cross-validated"), "–", "", reason)
    return [tile(training), tile(fair) if fair else unscored, baseline]


def _error_tile(score: _Score, unit: str | None, words: Wording) -> Tile:
    """Its detail is the skill in `unit`, or else a count of the errors."""
    if math.isnan(score.error):
        return Tile(score.name, words.fixed(score.skill), unit or "", words.rows(score.n_rows))
    if score.cost is not None:
        detail = f"{words.percent(score.error)} {words.say('wrong')}"
        return Tile(score.name, words.fixed(score.cost), words.say("cost per row"), detail)
    wrong = words.count(round(score.error * score.n_rows))
    counted = words.say("{some} of {all}", some=wrong, all=words.count(score.n_rows))
    detail = f"{unit} {words.fixed(score.skill)}" if unit else counted
    return Tile(score.name, words.percent(score.error), words.say("wrong"), detail)


def _skill_tile(score: _Score, unit: str, decimals: int, words: Wording) -> Tile:
    error = words.say("mean error {error}", error=words.fixed(score.error, decimals))
    detail = words.rows(score.n_rows) if math.isnan(score.error) else error
    return Tile(score.name, words.fixed(score.skill), unit, detail)


def _score(name: str, model: Model, estimates: NDArray, data: Dataset) -> _Score:
    task = model.task
    sums = task.score_sums(estimates, data, class_weights=model.class_weights)
    if sums.accuracy is not None:
        policy = measure_policy(task, data, estimates, task.decide(estimates), "supplied")
        return _Score(
            name, data.n_rows, sums.skill, 1 - sums.accuracy, policy["own"]["cost"] if policy else None
        )
    error = np.average(np.abs(task.decide(estimates) - data.y), weights=data.weight)
    return _Score(name, data.n_rows, sums.skill, float(error))


def _validated(live: LiveTree, words: Wording) -> _Score | None:
    """None for an edited tree: no fold can repeat a person's choice."""
    if live.forest and (found := live.forest.record.get("held_out")):
        error = np.nan if found["accuracy"] is None else 1 - found["accuracy"]
        return _Score(capital(words.say("out of bag")), found["n_rows"], found["skill"], error)
    if (score := live.model.record.get("cross_validated")) is None:
        return None
    error = np.nan if score["accuracy"] is None else 1 - score["accuracy"]
    policy = live.model.record.get("policy")
    cost = policy["own"]["cost"] if policy and policy["source"] == "cross-validated" else None
    return _Score(capital(words.say("cross-validated")), live.learnt.n_rows, score["skill"], error, cost)


def _line(data: Dataset, judged: Dataset) -> NDArray | None:
    """Over a single number column, the least-squares line's estimates for the `judged` rows."""
    if data.matrix.n_columns > 1 or not data.schema.all_numbers:
        return None
    x, at = (np.asarray(rows.matrix.columns[0], np.float64) for rows in (data, judged))
    if not (np.isfinite(x).all() and np.isfinite(at).all() and np.ptp(x)):
        return None
    return np.polynomial.Polynomial.fit(x, data.y, 1, w=np.sqrt(data.weights))(at)[:, None]
