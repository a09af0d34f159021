"""Scores by depth."""

from typing import Any

from bocage.study.evaluate.depths import DepthCurve
from bocage.views.curves import add_scores, curve_columns, fixed_size_lines, greedy_lines
from bocage.views.language.phrases import skill_name
from bocage.views.language.score_names import basis_name, basis_notes
from bocage.views.language.wording import Wording, capital
from bocage.views.table import Table
from bocage.views.text.grid import table_text

_MOST_LINES = 31


def title(curve: DepthCurve, words: Wording) -> str:
    skill = skill_name(curve.task.loss, words)
    if curve.is_refined:
        return capital(words.say("{skill} of greedy trees by depth", skill=skill))
    return capital(words.say("{skill} by depth", skill=skill))


def render(curve: DepthCurve, words: Wording) -> str:
    marks = {curve.best_depth: [words.say("best")]}
    marks.setdefault(curve.model_depth, []).append(words.say("this tree's depth"))
    step = -(-len(curve.depth) // _MOST_LINES)
    depths = [at for at in curve.depth.tolist() if at % step == 0 or at in marks or at == curve.depth[-1]]
    table = Table(words)
    table.add(words.say("depth"), map(words.count, depths))
    table.add(words.say("leaves"), map(words.count, curve.n_leaves[depths]))
    add_scores(table, curve, depths)
    table.add("", ("← " + ", ".join(marks[at]) if at in marks else "" for at in depths), "text")
    head = f"{title(curve, words)} – {basis_name(curve.basis, words)}"
    notes = [*basis_notes(curve.basis, words), *greedy_lines(curve, words)]
    return "\n".join([head, *notes, table_text(table), *fixed_size_lines(curve, words)])


def columns(curve: DepthCurve, words: Wording) -> dict[str, Any]:
    return curve_columns(curve)
