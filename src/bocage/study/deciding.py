"""Giving a model a decision, and measuring it on rows that took no part in choosing it."""

from dataclasses import dataclass, replace
from typing import Any

from bocage.data.dataset import ROLES
from bocage.errors import BocageError, Setting
from bocage.learn.fitting import fit_fold_models
from bocage.learn.policies import measure_policy
from bocage.learn.settings import check, is_between
from bocage.learn.tree.subtrees import greedy_settings
from bocage.model.model import Model, as_model
from bocage.model.record import Source
from bocage.study.base.refits import FairModels, Predictions, fair_models, folds_of, on_folds
from bocage.study.base.rows import RemoteRows, Rows, bind
from bocage.task.decision import Decision
from bocage.task.task import Task


@dataclass(frozen=True)
class DecisionRequest:
    """The arguments of `with_decision` that say what is wanted. Exactly one goal is given."""

    label: Any = None
    costs: Any = None
    cutoff: float | None = None
    recall: float | None = None
    precision: float | None = None
    share: float | None = None

    def decision_for(self, task: Task) -> Decision:
        """Its cutoff is still to be chosen, if it has a target."""
        goals: Any = {name: value for name, value in vars(self).items() if value is not None}
        goals.pop("label", None)
        if len(goals) != 1:
            given = f", not {' and '.join(goals)}" if goals else ""
            raise BocageError(f"Give one of costs, cutoff, recall, precision and share{given}.")
        ((goal, value),) = goals.items()
        task.require_classes(goal)
        if goal == "costs":
            return task.decision_by_costs(value, self.label)
        check(goal, value, is_between(value, 0, 1) and value > 0, "above 0 and at most 1")
        if (output := task.focus(self.label)) is None:
            raise BocageError("Among more than two classes, ", Setting("label"), " must say which to act on.")
        if goal == "cutoff":
            return Decision(goal, output, float(value))
        return Decision(goal, output, 0.0, target=float(value))


def decide(model: Any, X: Any, y: Any, request: DecisionRequest, roles: dict[str, Any]) -> Model:
    """The model with the decision that was asked for. Without rows `X`, the decision goes unmeasured."""
    if unknown := roles.keys() - set(ROLES):
        raise TypeError(f"with_decision got an unexpected argument {unknown.pop()!r}.")
    fitted = as_model(model)
    decision = request.decision_for(fitted.task)
    fitted = fitted.with_label(request.label)
    if X is None and decision.target is not None:
        raise BocageError(
            Setting(decision.goal), " is met on rows: give the training table, or other rows with outcomes."
        )
    decided = fitted.deciding(decision)
    if X is None:
        return decided
    if isinstance(X, RemoteRows):
        return X.decide(decided, y, roles)
    return decide_on_rows(decided, bind(model, X, y, asked_only=True, **roles))


def decide_on_rows(model: Model, rows: Rows) -> Model:
    """`model` already holds the decision that was asked for."""
    decision = model.task.decision
    assert decision is not None
    rows = replace(rows, model=rows.model.deciding(decision))
    fair = fair_models(rows)
    if decision.target is not None:
        decision = replace(_chosen(rows, fair), chosen_on=rows.data.fingerprint)
        fair = fair._replace(whole=rows.model.deciding(decision))
    return measured(model.deciding(decision), fair.predict_fairly(rows.data), fair.basis.source)


def _chosen(rows: Rows, fair: FairModels) -> Decision:
    if fair.basis.source == "training":
        fair = _stand_ins(rows)
    return fair.predict(rows.data).chooser(rows.model, fair.whole_predictions(rows.data)).chosen()


def _stand_ins(rows: Rows) -> FairModels:
    """For a tree whose making cannot be repeated, the folds grow greedy trees of its size."""
    model, data = rows.model, rows.data.without_formulas()
    if model.family == "tree" and (plan := folds_of(rows)).folds:
        size = {"max_leaf_nodes": max(model.tree.n_leaves, 2), "max_depth": None, "ccp_alpha": 0.0}
        if found := fit_fold_models(data, vars(greedy_settings(model, data)) | size, plan):
            return on_folds(found.plan, found.models)._replace(whole=model)
    raise BocageError("There are too few rows to hold any out, so no target can be met. Give a cutoff.")


def measured(model: Model, found: Predictions, source: Source) -> Model:
    """With what its decision gives on some rows, and with the accuracy of the folds, if they are those."""
    data, answers = found.data, found.decided(model.task)
    model = model.with_facts(policy=measure_policy(model.task, data, found.values, answers, source))
    if source != "cross-validated" or not (score := model.record.get("cross_validated")):
        return model
    return model.with_facts(cross_validated=score | {"accuracy": found.scorer.share(answers == data.y).value})
