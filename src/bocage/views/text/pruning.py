"""The pruning table."""

from typing import Any

import numpy as np

from bocage.study.describe.pruning import PruningTable
from bocage.views.curves import add_scores, curve_columns, fixed_size_lines
from bocage.views.language.phrases import skill_name
from bocage.views.language.wording import Wording, capital
from bocage.views.table import Table
from bocage.views.text.grid import table_text

_MOST_LINES = 20


def render(table: PruningTable, words: Wording) -> str:
    shown = table.thinned(_MOST_LINES)
    title = words.say("{skill} by tree size", skill=skill_name(table.task.loss, words))
    if len(shown) < len(table):
        title += " " + words.say(
            "({shown} of {count} sizes)", shown=len(shown), count=words.count(len(table))
        )
    return "\n".join(
        [capital(title), size_lines(shown, words, with_alpha=True), *fixed_size_lines(table, words)]
    )


def size_lines(table: PruningTable, words: Wording, *, with_alpha: bool) -> str:
    lines, sizes = Table(words), range(len(table))
    lines.add(words.say("leaves"), map(words.count, table.n_leaves))
    if with_alpha:
        lines.add("alpha", (words.exact(float(f"{alpha:.4g}")) for alpha in table.alpha))
    add_scores(lines, table, sizes)
    lines.add("", ("← " + words.say("this tree") if size == table.chosen else "" for size in sizes))
    return table_text(lines)


def columns(table: PruningTable, words: Wording) -> dict[str, Any]:
    return curve_columns(table) | {"chosen": np.arange(len(table)) == table.chosen}
