"""The class that is followed and the costs, which change a model's answers but none of its questions."""

from dataclasses import replace

import numpy as np

from bocage.apps.explorer.live_tree import LiveTree
from bocage.apps.explorer.state import Refusal, State
from bocage.model.model import Model
from bocage.study.base.rows import Rows
from bocage.study.deciding import decide_on_rows
from bocage.task.decision import Decision
from bocage.views.language.wording import Wording

_LARGEST_COST = 1e12


def answering(live: LiveTree, state: State, words: Wording) -> LiveTree:
    task = live.model.task
    label = None if state.label is None else task.label(min(state.label, task.n_outputs - 1))
    decision = None if state.costs is None else _decision(state, task.n_outputs, words)
    if label == task.target.label and decision is None:
        return live

    def changed(model: Model) -> Model:
        model = model.with_target(replace(model.target, label=label))
        if decision is None:
            return model
        if model.fold_models is None or live.counts is not None:
            return model.deciding(decision)
        # The folds' trees are at hand, so the new answers are cross-validated at no cost.
        return decide_on_rows(model.deciding(decision), Rows(model, live.data))

    return replace(live, model=changed(live.model), forest=live.forest and changed(live.forest))


def _decision(state: State, n_classes: int, words: Wording) -> Decision:
    lines = state.costs or ()
    is_square = [len(line) for line in lines] == [n_classes] * n_classes
    costs = np.array(lines if is_square else [[0.0]])
    if costs.min() < 0 or costs.diagonal().any() or not 0 < costs.max() <= _LARGEST_COST:
        raise Refusal(words.say("A cost is a number of zero or more, and some error must cost something."))
    return Decision.of_costs(costs, None if state.label is None else min(state.label, n_classes - 1))
