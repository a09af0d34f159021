"""Choosing rounds of boosted trees, on one worker, from the sums of all of them."""

import time
from typing import NamedTuple

import numpy as np

from bocage.cluster.boosting import rounds
from bocage.cluster.boosting.rounds import HistogramRequest, Report, Round, RoundUpdate
from bocage.cluster.runtime.relay import Total
from bocage.cluster.runtime.workers import Job
from bocage.engine.boosting.binning import Binning
from bocage.engine.boosting.booster import Grown, Team, ThreadPlan
from bocage.engine.boosting.bundles import lay_out
from bocage.engine.boosting.coordinator import Coordinator
from bocage.engine.boosting.team import TeamArrays
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.boosting.trainer import new_outcome


class Order(NamedTuple):
    news: RoundUpdate
    binnings: list[Binning]
    weighted: bool
    #: Growth ends with this many rounds in all, or with the round that passes this many seconds.
    n_rounds: int
    seconds: float


class Finished(NamedTuple):
    """A round: for the plots, for the model, and what the plots made of it."""

    trees: Round
    grown: list[Grown]
    report: Report


def grow_rounds(total: Total, order: Order) -> tuple[Report, list[Finished]]:
    """The report before these rounds, and the rounds."""
    news, work, deadline = order.news, _empty_work(order), time.monotonic() + order.seconds
    first = report = total(Job(rounds.report_of, rounds.add_reports, news))
    news, finished = news._replace(latest=news.latest[-1:]), list[Finished]()
    while news.n_rounds < order.n_rounds and (not finished or time.monotonic() < deadline):
        councils = [Coordinator(work, news.n_rounds, *pair) for pair in enumerate(report.gradient_sums)]
        while sitting := [coordinator for coordinator in councils if len(coordinator.wanted)]:
            _sit(total, news, sitting)
        trees = [(coordinator.splits, coordinator.close()) for coordinator in councils]
        news = RoundUpdate(news.terms, news.n_rounds + 1, [trees])
        report = total(Job(rounds.report_of, rounds.add_reports, news))
        grown = [
            coordinator.grown(weights[: len(coordinator.nodes)] if order.weighted else None)
            for coordinator, weights in zip(councils, report.leaf_weights, strict=True)
        ]
        finished.append(Finished(trees, grown, report))
    return first, finished


def _sit(total: Total, news: RoundUpdate, councils: list[Coordinator]) -> None:
    """One level of each tree."""
    requests = [HistogramRequest(each.score, each.splits, each.wanted, each.scales) for each in councils]
    found = total(Job(rounds.gather, rounds.add_histograms, (news, requests)))
    ends = np.cumsum([len(request.nodes) for request in requests])
    for coordinator, histograms in zip(councils, np.split(found, ends[:-1]), strict=True):
        coordinator.learn(histograms)


def _empty_work(order: Order) -> TeamArrays:
    """A council needs a team's terms and scratch space, but no rows and no room for a tree."""
    objective, rules = order.news.terms.objective, order.news.terms.rules
    table = lay_out(order.binnings, np.zeros((len(order.binnings), 1), np.uint8), 1, ThreadBudget())
    outcome = new_outcome(objective, np.zeros(objective.n_scores), None)
    return Team(table, outcome, rules._replace(max_leaves=2), ThreadPlan(1, 1, 1)).arrays._replace(
        limits=rules
    )
