"""The pruning table."""

from typing import Any

import numpy as np

from bocage.study.describe.pruning import PruningTable
from bocage.views.language.phrases import skill_name
from bocage.views.language.wording import Wording, capital
from bocage.views.text.grid import grid
from bocage.views.text.wrapping import headed

_MOST_LINES = 20


def render(table: PruningTable, words: Wording) -> str:
    shown = table.thinned(_MOST_LINES)
    title = words.say("{skill} by tree size", skill=skill_name(table.task.loss, words))
    if len(shown) < len(table):
        title += " " + words.say(
            "({shown} of {count} sizes)", shown=len(shown), count=words.count(len(table))
        )
    return f"{capital(title)}\n{size_lines(shown, words, with_alpha=True)}"


def size_lines(table: PruningTable, words: Wording, *, with_alpha: bool) -> str:
    validated = None if np.isnan(table.cv_score).all() else words.say("cross-validated")
    heads = [words.say("leaves"), "alpha" if with_alpha else None, words.say("training"), validated, ""]
    rows = [
        [
            words.count(table.n_leaves[size]),
            words.exact(float(f"{table.alpha[size]:.4g}")),
            words.fixed(table.train_score[size]),
            f"{words.fixed(table.cv_score[size])} ± {words.fixed(table.cv_error[size])}",
            "← " + words.say("this tree") if size == table.chosen else "",
        ]
        for size in range(len(table))
    ]
    return grid(headed(heads, rows), ">")


def columns(table: PruningTable, words: Wording) -> dict[str, Any]:
    arrays = table.arrays()
    if np.isnan(table.train_accuracy).all():
        del arrays["train_accuracy"], arrays["cv_accuracy"]
    return arrays | {"chosen": np.arange(len(table)) == table.chosen}
