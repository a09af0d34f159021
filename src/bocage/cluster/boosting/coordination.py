"""Choosing rounds of boosted trees, on one worker, from the sums of all of them."""

import time
from typing import NamedTuple

import numpy as np

from bocage.cluster.boosting import rounds
from bocage.cluster.boosting.rounds import HistogramRequest, Round, RoundSums, RoundUpdate
from bocage.cluster.runtime.relay import Total
from bocage.cluster.runtime.workers import Job, add_parts
from bocage.engine.boosting.binning import Binning
from bocage.engine.boosting.booster import Grown, Team, ThreadPlan
from bocage.engine.boosting.bundles import lay_out
from bocage.engine.boosting.coordinator import Coordinator
from bocage.engine.boosting.team import TeamArrays
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.boosting.objective import Targets


class RoundsRequest(NamedTuple):
    """What one coordinating task is to grow."""

    update: RoundUpdate
    binnings: list[Binning]
    weighted: bool
    #: Growth ends with this many rounds in all, or with the round that passes this many seconds.
    n_rounds: int
    seconds: float


class GrownRound(NamedTuple):
    """A round: for the blocks, for the model, and what the blocks made of it."""

    trees: Round
    grown: list[Grown]
    report: RoundSums


def grow_rounds(total: Total, request: RoundsRequest) -> tuple[RoundSums, list[GrownRound]]:
    """The report before these rounds, and the rounds."""
    update, work, deadline = request.update, _empty_work(request), time.monotonic() + request.seconds
    first = report = total(Job(rounds.sums_of, add_parts, update))
    update, finished = update._replace(latest=update.latest[-1:]), list[GrownRound]()
    while update.n_rounds < request.n_rounds and (not finished or time.monotonic() < deadline):
        coordinators = [Coordinator(work, update.n_rounds, *pair) for pair in enumerate(report.gradient_sums)]
        while growing := [coordinator for coordinator in coordinators if len(coordinator.wanted)]:
            _grow_level(total, update, growing)
        trees = [(coordinator.splits, coordinator.close()) for coordinator in coordinators]
        update = RoundUpdate(update.settings, update.n_rounds + 1, [trees])
        report = total(Job(rounds.sums_of, add_parts, update))
        grown = [
            coordinator.grown(weights[: len(coordinator.nodes)] if request.weighted else None)
            for coordinator, weights in zip(coordinators, report.leaf_weights, strict=True)
        ]
        finished.append(GrownRound(trees, grown, report))
    return first, finished


def _grow_level(total: Total, update: RoundUpdate, coordinators: list[Coordinator]) -> None:
    """One level of each tree."""
    requests = [HistogramRequest(each.score, each.splits, each.wanted, each.scales) for each in coordinators]
    found = total(Job(rounds.gather, rounds.add_histograms, (update, requests)))
    ends = np.cumsum([len(each.nodes) for each in requests])
    for coordinator, histograms in zip(coordinators, np.split(found, ends[:-1]), strict=True):
        coordinator.learn(histograms)


def _empty_work(request: RoundsRequest) -> TeamArrays:
    """A coordinator needs a team's terms and scratch space, but no rows and no room for a tree."""
    objective, rules = request.update.settings.objective, request.update.settings.rules
    table = lay_out(request.binnings, np.zeros((len(request.binnings), 1), np.uint8), 1, ThreadBudget())
    outcome = objective.arrays(Targets(np.zeros(1), None), np.zeros(objective.n_scores), None)
    team = Team(table, outcome, rules._replace(max_leaves=2), ThreadPlan(1, 1, 1))
    return team.arrays._replace(limits=rules)
