"""What an effect tree remembers of its experiment. None stands for a figure that the rows cannot give."""

import math
from typing import TypedDict

from bocage.task.scorer import Estimate

#: A value, and the two ends of its 95% interval.
Bounds = list[float | None]


class ContrastRecord(TypedDict):
    """The two arms among some rows, the control first, and the effect that they show."""

    rows: list[int]
    outcomes: list[float | None]
    effect: Bounds


class UpliftRecord(TypedDict):
    """Gains per row, on rows that the ranking did not learn from. A gain is an effect in the wanted sense."""

    n_rows: int
    #: The mean height of the uplift curve above the line of treating rows at random.
    area: Bounds
    #: The share that is worth treating at the cost. Then the gain, net of costs, of treating those rows and
    #: of treating all, each against treating no one; and of the first against the second.
    share: float
    targeted: Bounds
    everyone: Bounds
    advantage: Bounds


class ExperimentRecord(TypedDict):
    """By node, what was measured on the held-back rows. The root, which no search chose, has every row."""

    nodes: list[ContrastRecord]
    #: By node, the estimate of the rows that chose the questions. The held-back rows judge this one.
    chosen_estimates: list[float]
    uplift: UpliftRecord | None
    #: There were too few rows, or groups of them, to look for any segment.
    too_few: bool


def as_bounds(found: Estimate) -> Bounds:
    return [float(one) if math.isfinite(one) else None for one in (found.value, found.low, found.high)]


def as_estimate(bounds: Bounds) -> Estimate:
    return Estimate(*(math.nan if one is None else one for one in bounds))


def fits_tree(record: ExperimentRecord, n_nodes: int) -> bool:
    nodes, uplift = record["nodes"], record["uplift"]
    bounds = [node["effect"] for node in nodes]
    if uplift:
        bounds += [uplift["area"], uplift["targeted"], uplift["everyone"], uplift["advantage"]]
    return (
        len(nodes) == len(record["chosen_estimates"]) == n_nodes
        and all(len(node["rows"]) == len(node["outcomes"]) == 2 and min(node["rows"]) >= 0 for node in nodes)
        and all(len(one) == 3 for one in bounds)
    )
