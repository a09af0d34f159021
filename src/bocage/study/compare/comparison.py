"""Several models on the same rows, or the same folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bocage.data.dataset import Dataset, learn_dataset, match_dataset
from bocage.data.frames import open_frame
from bocage.data.names import match_column
from bocage.data.parameters import plain_setting
from bocage.data.schema import Label
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.model.card import MOST_CARD_CLASSES
from bocage.model.model import Model
from bocage.study.base.checks import check_top
from bocage.study.base.held_out import named_roles, split_test, without_copies
from bocage.study.base.refits import Basis, Predictions, require_refit
from bocage.study.base.result import Pictured, Style
from bocage.study.base.rows import Rows, bind
from bocage.study.base.style import Names, Units, overridden, saved_style
from bocage.study.compare.adapters import Entry, GivenTable, read_entries
from bocage.study.compare.runner import ModelRun, Runner
from bocage.study.evaluate.breakdown import Breakdown, Grouping, break_down, read_by
from bocage.study.evaluate.evaluation import TOP, find_label
from bocage.task.scorer import Estimate
from bocage.task.selection import task_for
from bocage.task.task import Task

USUAL = ("average", "linear", "neighbours", "groups")


@dataclass(frozen=True)
class ComparedModel:
    """One model's line in a comparison."""

    #: The caller's name for it, if any.
    name: str | None
    #: A baseline, a family of Bocage models, or the class of another estimator.
    kind: str
    #: Its own columns, where the caller chose them.
    columns: tuple[str, ...] | None
    #: 2 for the second of its kind, and so on. 0 if it is the only one.
    number: int
    basis: Basis
    #: How many rows it learnt from, if only a sample.
    sampled: int | None
    #: In the model, or on average in those of its folds. None unless it is made of trees.
    n_questions: int | None
    scores: Mapping[str, Estimate]
    #: Its skill less the first model's, with the interval of the row-by-row difference.
    gain: Estimate
    by: Breakdown | None


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Pictured):
    """The scores of several models on the same rows."""

    view = "comparison"

    task: Task
    label: Label | None
    top: float
    models: tuple[ComparedModel, ...]


def compare(
    models: Any,
    X: Any,
    y: Any = None,
    test: Any = None,
    by: Any = None,
    *,
    baselines: Sequence[str] = USUAL,
    label: Any = None,
    top: float = TOP,
    cv: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Comparison:
    """Score several models, and some baselines, on the same folds or the same test rows.

    Parameters
    ----------
    models
        One model, a list, or a dictionary by name. Each is a Bocage estimator, fitted or not; a scikit-learn
        estimator, which is cloned and fitted afresh; or "average", "linear", "neighbours", "groups", "tree",
        "scorecard", "forest" or "boosting". A pair `(model, [columns])` gives one its own columns. The others
        take those of the first fitted Bocage model.
    X, y
        The rows to learn from, and their target: a series or a column's name, by default the training one.
    test
        Rows to score on, in place of folds: a table that holds the target, or a pair `(X_test, y_test)`.
    by
        A column's name. Adds actual against predicted in each of its groups; numbers are binned.
    baselines
        Those to add to `models`. "groups", the mean of each group, is added only with `by`.
    label, top, cv
        As in `evaluate`.
    sample_weight, groups, exposure, time
        As in `fit`. By default, the columns that played these roles in training.
    lang, names, units
        As in `describe`.
    """
    check_top(top)
    entries = _with_baselines(read_entries(models), baselines, grouped=by is not None)
    roles = {"sample_weight": sample_weight, "groups": groups, "exposure": exposure, "time": time}
    tables = _Tables(entries, X, y, test, roles)
    saved = saved_style(tables.leader.fitted)
    style = overridden(saved, tables.train.data.schema, tables.task, lang, names, units)
    runner = tables.runner(by, cv)
    return _score(runner, entries, [tables.run(entry, runner) for entry in entries], label, top, style)


def compare_rows(
    rows: Rows,
    style: Style,
    *,
    test: Rows | None = None,
    baselines: Sequence[str] = USUAL,
    by: Grouping | None = None,
) -> Comparison:
    """One model against baselines on its own columns. `by` groups the rows that are scored."""
    entries = _with_baselines([Entry(None, rows.model)], baselines, grouped=False)
    tested, n_copied = (test.data, test.n_copied) if test else (None, 0)
    runner = Runner(rows.data, rows.model.task, tested, rows, by=by, n_copied=n_copied)
    runs = [runner.run_fitted(rows, test)]
    runs += [runner.run_baseline(entry.model, *runner.features) for entry in entries[1:]]
    return _score(runner, entries, runs, None, TOP, style)


def other_families(model: Model) -> list[str]:
    """Those to set beside a model, to see what a readable one costs. A scorecard does not suit every task."""
    suits_a_card = model.task.adds_up and model.task.n_outputs <= MOST_CARD_CLASSES
    families = ("tree", "scorecard", "boosting")
    return [one for one in families if one != model.family and (suits_a_card or one != "scorecard")]


def _with_baselines(entries: list[Entry], baselines: Sequence[str], *, grouped: bool) -> list[Entry]:
    given = {entry.model for entry in entries if isinstance(entry.model, str) and entry.columns is None}
    added = read_entries(baselines)
    return entries + [
        entry for entry in added if entry.kind not in given and (grouped or entry.kind != "groups")
    ]


def _named_marks(entry: Entry) -> list[str]:
    """The columns that an unfitted Bocage model names as categories, so that none is left out."""
    given = entry.model.categorical_features if entry.family else None
    marks = plain_setting("categorical_features", given)
    marks = marks if isinstance(marks, list) else [marks]
    return [mark for mark in marks if isinstance(mark, str) and mark != "from_dtype"]


def _is_classifier(entry: Entry) -> bool:
    if entry.fitted:
        return entry.fitted.task.classifies
    from sklearn.base import is_classifier

    return is_classifier(entry.model)


class _Tables:
    """The caller's tables. The leading model settles the target and the roles for all."""

    def __init__(self, entries: list[Entry], X: Any, y: Any, test: Any, roles: dict[str, Any]) -> None:
        estimators = [entry for entry in entries if not isinstance(entry.model, str)]
        kinds = set(map(_is_classifier, estimators))
        if len(kinds) != 1:
            raise BocageError("Give at least one estimator to compare: all classifiers, or all regressors.")
        self.leader = leader = next((entry for entry in estimators if entry.fitted), estimators[0])
        self.lead = bind(leader.model, X, y, **roles) if leader.fitted else None
        if self.lead is not None:
            data, self.task = self.lead.data.without_formulas(), self.lead.model.task
        elif y is None:
            raise BocageError("None of these models is a fitted Bocage model, so y must give the target.")
        else:
            marks, threads = _named_marks(leader), ThreadBudget.of(-1)
            data = learn_dataset(X, y, classify=kinds.pop(), categorical=marks, threads=threads, **roles)
            self.task = task_for(data.target, leader.model.get_params(), data.roles)
        roles = {**data.roles, **{role: cells for role, cells in roles.items() if cells is not None}}
        self.train = GivenTable(X, data.target.name if y is None else y, roles, data)
        self.n_copied = 0
        self.test = self.train if test is None else self._read_test(*split_test(test, y))

    def _read_test(self, table: Any, y: Any) -> GivenTable:
        data, columns = self.train.data, open_frame(table).names or ()
        roles = {role: name for role, name in named_roles(data.roles).items() if match_column(name, columns)}
        if "exposure" in self.train.roles and "exposure" not in roles:
            raise BocageError("The test rows need their exposure. Make it a column of both tables.")
        y = data.target.name if y is None else y
        matched = match_dataset(table, y, data.schema, data.target, threads=data.threads, **roles)
        fresh = without_copies(data, matched)
        self.n_copied = matched.n_rows - fresh.n_rows
        return GivenTable(table, y, roles, fresh)

    def runner(self, by: Any, cv: Any) -> Runner:
        train, test = self.train, self.test
        grouping = groups = None
        if by is not None:
            if test is not train and not isinstance(by, str):
                raise BocageError("With test rows, by must be the name of a column of both tables.")
            grouping = Grouping(*read_by(by, test.table, test.data))
            groups = grouping.codes_of(read_by(by, train.table, train.data)[1])
        tested = None if test is train else test.data
        return Runner(train.data, self.task, tested, self.lead, cv, grouping, groups, self.n_copied)

    def run(self, entry: Entry, runner: Runner) -> ModelRun:
        train, test, fitted = self.train, self.test, entry.fitted
        if fitted is not None and entry.columns is None:
            rows = self.lead if self.lead and entry is self.leader else train.bind(fitted)
            return runner.run_fitted(rows, None if test is train else test.bind(fitted))
        data, asked = self._features(entry, runner)
        if isinstance(entry.model, str):
            return runner.run_baseline(entry.model, data, asked)
        if entry.family is None:
            from bocage.study.compare.foreign import foreign_adapter

            return runner.run(foreign_adapter(entry.model, data, asked, train, test))
        if fitted is not None:
            require_refit(fitted, "Giving a model other columns")
        settings = entry.model.get_params(deep=False) if fitted is None else fitted.settings
        run = runner.run_family(entry.family, settings, data, asked)
        # Refits know nothing of a decision that was added after the fit.
        return run._replace(found=replace(run.found, answers=None)) if fitted else run

    def _features(self, entry: Entry, runner: Runner) -> tuple[Dataset, Matrix]:
        marks = getattr(entry.model, "categorical_features", None) if entry.family else None
        if entry.columns is None and marks is None:
            return runner.features
        data = self.train.learn(entry.columns or runner.data.schema.names, marks)
        return data, data.matrix if self.test is self.train else self.test.encode(data.schema)


def _answering(task: Task, entry: Entry, found: Predictions) -> Task:
    """For a run that brings no answers. A baseline follows the leader's decision, and any other its own."""
    if isinstance(entry.model, str):
        return task.deciding(task.decision and task.decision.under(None))
    if fitted := entry.fitted:
        return task.deciding(fitted.task.decision)
    costs = getattr(entry.model, "costs", None) if entry.family else None
    return task.deciding(None if costs is None else task.decision_by_costs(costs).under(found.class_weights))


def _score(
    runner: Runner, entries: list[Entry], runs: list[ModelRun], label: Any, top: float, style: Style
) -> Comparison:
    task = replace(runner.task, target=runner.scored.target)
    output = find_label(runner.task, runner.scored, label)
    scorer = runs[0].found.scorer
    base = task.baseline_losses(scorer.data)
    first = task.losses(runs[0].found.chances(task), scorer.data.y)
    keys = [(entry.name, entry.kind, entry.columns) for entry in entries]
    models = (
        ComparedModel(
            *key,
            number=keys[: at + 1].count(key) if keys.count(key) > 1 else 0,
            basis=replace(basis, n_copied=runner.n_copied),
            sampled=sampled,
            n_questions=n_questions,
            scores=found.metrics(_answering(task, entries[at], found), output, top),
            gain=scorer.ratio(first - task.losses(found.chances(task), scorer.data.y), base),
            by=break_down(task, found, runner.by, output) if runner.by else None,
        )
        for at, (key, (basis, found, sampled, n_questions)) in enumerate(zip(keys, runs, strict=True))
    )
    return Comparison(task, task.label(output), top, tuple(models), style=style)
