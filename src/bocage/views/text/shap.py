"""SHAP values in brief: how far each column moves the answer."""

from typing import Any

import numpy as np

from bocage.study.explain.shap import ShapValues
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording, decimals_for
from bocage.views.text.grid import grid

_MOST_LINES = 15
_BAR = 20


def quantity(found: ShapValues, words: Wording, output: int | None) -> str:
    """What the values add up to, for one output or for all."""
    return value_format(found.task, words).score_name(found.link, found.task.label(output))


def render(found: ShapValues, words: Wording) -> str:
    output = found.task.focus()
    order, sizes = found.ranking(output)
    shown = order[:_MOST_LINES]
    decimals = max(decimals_for([sizes.max(), sizes.max() / 3]) - 1, 0)
    rows = [[words.say("column"), words.say("mean size"), ""]]
    for at in shown:
        bar = "█" * round(_BAR * sizes[at] / (sizes.max() or 1))
        rows.append([words.name(found.columns[at].name), words.fixed(sizes[at], decimals), bar])
    title = words.say(
        "SHAP values of {rows}: {quantity}",
        rows=words.rows(len(found.values)),
        quantity=quantity(found, words, output),
    )
    lines = [title, grid(rows, "<><")]
    if hidden := len(order) - len(shown):
        lines.append(words.say_count("and {count} lesser column", "and {count} lesser columns", hidden))
    if output is None:
        lines.append(words.say("Sizes are summed over the classes."))
    else:
        base = words.fixed(found.of_output(output)[1], decimals)
        lines.append(words.say("A row's values add up to its distance from the base, {base}.", base=base))
    return "\n".join(lines)


def columns(found: ShapValues, words: Wording) -> dict[str, Any]:
    import polars as pl

    rows, positions, scores = np.indices(found.by_score.shape).reshape(3, -1)
    table = {"row": rows, "column": pl.Series(found.feature_names).gather(positions)}
    outputs = scores + found.task.n_outputs - len(found.labels)
    classes = value_format(found.task, words).class_column("class", outputs)
    return table | classes | {"shap": found.values.ravel()}
