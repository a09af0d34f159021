"""How closely a distilled tree follows its model."""

from typing import Any

from bocage.study.describe.distillation import Fidelity
from bocage.views.language.wording import Wording


def render(fidelity: Fidelity, words: Wording) -> str:
    mimicked = {
        "tree": words.say("Fidelity to the larger tree"),
        "scorecard": words.say("Fidelity to the scorecard"),
        "forest": words.say("Fidelity to the forest"),
        "boosting": words.say("Fidelity to the boosting model"),
    }[fidelity.family]
    title = words.say(
        "{fidelity}: {leaves}, cross-validated on {rows}",
        fidelity=mimicked,
        leaves=words.leaves(fidelity.n_leaves),
        rows=words.rows(fidelity.n_rows),
    )
    r2 = words.fixed(fidelity.r2)
    if fidelity.agreement is None or fidelity.constant_agreement is None:
        figures = [words.say("R² on its predictions: {r2}", r2=r2)]
    else:
        figures = [
            words.say("R² on its probabilities: {r2}", r2=r2),
            words.say(
                "Same class: {share} of rows ({constant} for a constant answer)",
                share=words.percent(fidelity.agreement),
                constant=words.percent(fidelity.constant_agreement),
            ),
        ]
    caution = words.say("This compares the two models. It is no score on the real target.")
    return "\n".join([title, *figures, caution])


def columns(fidelity: Fidelity, words: Wording) -> dict[str, Any]:
    return {name: [figure] for name, figure in fidelity.to_dict().items() if figure is not None}
