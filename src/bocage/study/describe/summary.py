"""An ensemble in brief: its size, its held-out score, and the columns that it leans on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bocage.model.model import Family, Model
from bocage.model.record import PolicyRecord
from bocage.study.base.result import Pictured, Style
from bocage.study.base.scores import Score
from bocage.task.task import Task


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Pictured):
    """What `describe` finds in a forest or a boosting model."""

    view = "summary"

    family: Family
    task: Task
    n_trees: int
    mean_leaves: float
    scores: tuple[Score, ...]
    #: The first score is the fit's own: out of bag, or on the rows that chose the number of rounds.
    validated: bool
    #: Each column's share of the impurity removed, the greatest first.
    importance: Mapping[str, float]
    #: Out of bag, where measured: the skill of the first so many trees;
    skill_by_trees: Mapping[int, float]
    #: and the skill that a tree loses when a column is shuffled, with its standard error.
    permutation: Mapping[str, tuple[float, float]]
    #: What the model's decision gives, if it has one and that was measured.
    policy: PolicyRecord | None = None
    #: Several boosted models are blended, whose own score allows for the choice of their rounds.
    is_blend: bool = False


def summarise(model: Model, style: Style) -> Summary:
    names = model.schema.names
    held_out, bag = model.record.get("held_out"), model.record.get("out_of_bag", {})
    order = np.argsort(-model.importances, kind="stable")
    shuffled = zip(bag.get("importance", ()), bag.get("importance_error", ()), strict=True)
    return Summary(
        family=model.family,
        task=model.task,
        n_trees=len(model.trees),
        mean_leaves=float(np.mean([tree.n_leaves for tree in model.trees])),
        scores=(Score("held-out", **held_out),) if held_out else (),
        validated=bool(held_out),
        importance={names[at]: float(model.importances[at]) for at in order},
        skill_by_trees=dict(zip(bag.get("n_trees", ()), bag.get("skill", ()), strict=True)),
        permutation=dict(zip(names, shuffled, strict=False)),
        policy=model.record.get("policy"),
        is_blend="blend" in model.record,
        style=style,
    )
