"""Scores by depth."""

from typing import Any

import numpy as np

from bocage.study.evaluate.depths import DepthCurve
from bocage.views.language.phrases import skill_name
from bocage.views.language.score_names import basis_name, caveat_lines
from bocage.views.language.wording import Wording, capital
from bocage.views.text.grid import grid

_MOST_LINES = 31


def title(curve: DepthCurve, words: Wording) -> str:
    return capital(words.say("{skill} by depth", skill=skill_name(curve.loss, words)))


def render(curve: DepthCurve, words: Wording) -> str:
    validated = curve.best_depth is not None
    tested = not np.isnan(curve.test_score).all()
    heads = [words.say("depth"), words.say("leaves"), words.say("training")]
    rows = [
        [
            *heads,
            *([words.say("cross-validated")] if validated else []),
            *([words.say("held-out")] if tested else []),
        ]
    ]
    marks = {curve.best_depth: [words.say("best")]}
    marks.setdefault(curve.model_depth, []).append(words.say("this tree's depth"))
    step = -(-len(curve.depth) // _MOST_LINES)
    notes = [""]
    for depth in curve.depth.tolist():
        if depth % step and depth not in marks and depth != curve.depth[-1]:
            continue
        held_out = f"{words.fixed(curve.cv_score[depth])} ± {words.fixed(curve.cv_error[depth])}"
        figures = [
            words.count(depth),
            words.count(curve.n_leaves[depth]),
            words.fixed(curve.train_score[depth]),
        ]
        rows.append(
            [
                *figures,
                *([held_out] if validated else []),
                *([words.fixed(curve.test_score[depth])] if tested else []),
            ]
        )
        notes.append("← " + ", ".join(marks[depth]) if depth in marks else "")
    table = grid([[*row, note] for row, note in zip(rows, notes, strict=True)], ">" * len(rows[0]) + "<")
    head = f"{title(curve, words)} – {basis_name(curve.basis, words)}"
    return "\n".join([head, *caveat_lines(curve.basis.caveats, words), table])


def columns(curve: DepthCurve, words: Wording) -> dict[str, Any]:
    return {
        name: array
        for name, array in vars(curve).items()
        if isinstance(array, np.ndarray) and (curve.loss == "brier" or "accuracy" not in name)
    }
