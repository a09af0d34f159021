"""The figures above the tree."""

import math
from dataclasses import dataclass

from bocage.apps.explorer.live_scores import LiveScore, LiveScores
from bocage.apps.explorer.live_tree import LiveTree
from bocage.model.losses import loss_of
from bocage.views.language.phrases import skill_name
from bocage.views.language.wording import Wording, capital, decimals_for


@dataclass(frozen=True)
class Tile:
    name: str
    figure: str
    unit: str
    detail: str


def tiles(trial: LiveTree, tallies: LiveScores, words: Wording, on_plane: bool) -> list[Tile]:
    classifies = trial.data.target.classes is not None
    skill = skill_name(loss_of(trial.predictor), words)
    decimals = max(decimals_for([tallies.baseline.error]) - 1, 0)

    def tile(name: str, tally: LiveScore) -> Tile:
        score = words.fixed(tally.skill)
        known = not math.isnan(tally.error)
        rows = words.rows(tally.n_rows)
        if not classifies:
            error = words.say("mean error {error}", error=words.fixed(tally.error, decimals))
            return Tile(name, score, skill, error if known else rows)
        wrong = words.count(round(tally.error * tally.n_rows))
        counted = words.say("{some} of {all}", some=wrong, all=words.count(tally.n_rows))
        detail = counted if on_plane or tally is tallies.baseline else f"{skill} {score}"
        return Tile(name, words.percent(tally.error), words.say("wrong"), detail)

    names = {
        "held-out": words.say("Fresh points") if on_plane else words.say("Held-out rows"),
        "cross-validated": capital(words.say("cross-validated")),
        "out of bag": capital(words.say("out of bag")),
    }
    if tallies.fair:
        fair = tile(names[tallies.fair.source], tallies.fair)
    elif "edits" in trial.model.record:
        fair = Tile(words.say("Not cross-validated"), "–", "", words.say("folds cannot repeat your edits"))
    else:
        fair = Tile(words.say("Not cross-validated"), "–", "", words.say("too few rows"))
    if classifies:
        baseline = words.say("Majority guess")
    else:
        baseline = words.say("A straight line") if tallies.is_line else words.say("The average")
    if tallies.is_line and tallies.baseline.source == "training":
        baseline = words.say("A line, in training")
    return [tile(capital(words.say("training")), tallies.training), fair, tile(baseline, tallies.baseline)]
