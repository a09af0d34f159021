"""What a model's numbers stand for, which is all that it takes to put them into words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bocage.data.encoding import level_text
from bocage.data.names import fold, listed
from bocage.data.schema import Target
from bocage.errors import BocageError
from bocage.model.losses import Loss, loss_of
from bocage.model.model import Model


@dataclass(frozen=True)
class Outcome:
    target: Target
    loss: Loss
    #: Values are counts per unit of exposure.
    per_exposure: bool
    #: Training rows did not all count for one, so a rate is not so many rows out of so many.
    weighted: bool

    def followed_class(self, label: Any = None) -> int | None:
        """The index of the class whose rate is shown: `label`, or the second of two. Otherwise None."""
        if label is not None:
            return class_index(self.target, label)
        return 1 if self.target.n_outputs == 2 else None


def class_index(target: Target, label: Any) -> int:
    """Read a study's `label`. A command line gives every class as text, in any case."""
    if (classes := target.classes) is None:
        raise BocageError(f"The target {target.name!r} is a number, so it has no class {label!r}.")
    if label in classes:
        return classes.index(label)
    for spell in (level_text, lambda name: fold(level_text(name)), lambda name: fold(str(name))):
        spellings = list(map(spell, classes))
        if spellings.count(spell(label)) == 1:
            return spellings.index(spell(label))
    raise BocageError(f"There is no class {label!r}. The classes are {listed(list(map(str, classes)), 20)}.")


def outcome_of(model: Model) -> Outcome:
    tree = model.trees[0]
    weighted = not np.allclose(tree.weight, tree.rows, rtol=1e-9, atol=0)
    return Outcome(model.target, loss_of(model), "exposure" in model.roles, weighted)
