"""The pruning table."""

from typing import Any

import numpy as np

from bocage.study.describe.pruning import PruningTable
from bocage.views.language.phrases import skill_name
from bocage.views.language.wording import Wording, capital
from bocage.views.text.grid import grid

_MOST_LINES = 20


def render(table: PruningTable, words: Wording) -> str:
    shown = table.thinned(_MOST_LINES)
    title = words.say("{skill} by tree size", skill=skill_name(table.loss, words))
    if len(shown) < len(table):
        title += " " + words.say(
            "({shown} of {count} sizes)", shown=len(shown), count=words.count(len(table))
        )
    return f"{capital(title)}\n{size_lines(shown, words, with_alpha=True)}"


def size_lines(table: PruningTable, words: Wording, *, with_alpha: bool) -> str:
    validated = not np.isnan(table.cv_score).all()
    rows = [
        [
            words.say("leaves"),
            *(["alpha"] if with_alpha else []),
            words.say("training"),
            *([words.say("cross-validated")] if validated else []),
        ]
    ]
    for size in range(len(table)):
        held_out = f"{words.fixed(table.cv_score[size])} ± {words.fixed(table.cv_error[size])}"
        rows.append(
            [
                words.count(table.n_leaves[size]),
                *([words.exact(float(f"{table.alpha[size]:.4g}"))] if with_alpha else []),
                words.fixed(table.train_score[size]),
                *([held_out] if validated else []),
                "← " + words.say("this tree") if size == table.chosen else "",
            ]
        )
    return grid(rows, ">")


def columns(table: PruningTable, words: Wording) -> dict[str, Any]:
    arrays = {
        name: array
        for name, array in table.arrays().items()
        if table.loss == "brier" or "accuracy" not in name
    }
    return arrays | {"chosen": np.arange(len(table)) == table.chosen}
