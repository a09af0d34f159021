"""What a survival tree holds beside its nodes' risks: curves on a coarse grid of times, and their figures."""

import math
from dataclasses import astuple
from typing import Annotated, Any, Literal, TypedDict

import msgspec
import numpy as np
from numpy.typing import NDArray

from bocage.engine.nodes import Tree
from bocage.task.scorer import Estimate

#: A value, then the ends of its 95% interval. None where the rows cannot tell.
Figure = Annotated[list[float | None], msgspec.Meta(min_length=3, max_length=3)]
#: Shares, from the grid's first time to the first that ends the follow-up of a node's rows.
Curve = list[Annotated[float, msgspec.Meta(ge=0, le=1)]]


class PrognosisRecord(TypedDict):
    """What a node's training rows showed. The intervals allow for the search."""

    events: Annotated[int, msgspec.Meta(ge=0, le=2**32)]
    hazard_ratio: Figure
    median: Figure
    survival: Figure
    #: The band of its curve.
    low: Curve
    high: Curve


class SurvivalScoreRecord(TypedDict):
    """As `SurvivalScore`."""

    concordance: Figure
    brier: Figure
    overall_brier: Figure
    until: float
    n_rows: Annotated[int, msgspec.Meta(ge=0, le=2**32)]


class SurvivalRecord(TypedDict):
    """Lists have an entry per node. A fold's tree has only the curves of its root and its leaves."""

    times: list[float]
    #: One of `times`.
    horizon: float
    curves: list[Curve]
    prognoses: list[PrognosisRecord]
    scores: dict[Literal["training", "cross-validated"], SurvivalScoreRecord]


def to_figure(estimate: Estimate) -> list[float | None]:
    return [float(number) if math.isfinite(number) else None for number in astuple(estimate)]


def from_figure(figure: list[float | None]) -> Estimate:
    return Estimate(*(math.nan if number is None else number for number in figure))


def is_sound(record: SurvivalRecord, tree: Tree) -> bool:
    """Whether a record that was read from a file can be shown and applied."""
    times, curves, prognoses = record["times"], record["curves"], record["prognoses"]
    return (
        len(times) > 1
        and times[0] == 0 < record["horizon"]
        and record["horizon"] in times
        and bool(np.isfinite(times).all() and (np.diff(times) > 0).all() and (tree.value >= 0).all())
        and len(curves) == len(prognoses) == tree.n_nodes
        and len(curves[0]) == len(times)
        and all(
            0 < len(curve) == len(one["low"]) == len(one["high"]) <= len(times)
            for curve, one in zip(curves, prognoses, strict=True)
        )
    )


def leaf_details(record: SurvivalRecord, node: int) -> dict[str, Any]:
    found = record["prognoses"][node]
    figures = {"median": found["median"][0], "survival": found["survival"][0]}
    return {"events": found["events"], "horizon": record["horizon"], **figures}


def predicted_columns(record: SurvivalRecord, tree: Tree) -> dict[str, NDArray[np.float64]]:
    """By name and leaf, what a file of predictions holds beside the risk. NaN is a median not reached."""
    horizon = record["horizon"]
    return {
        f"survival_at_{horizon:.12g}": survival_at(record, tree, np.array([horizon]))[:, 0],
        "median": np.array([found["median"][0] for found in record["prognoses"]], np.float64),
    }


def survival_at(record: SurvivalRecord, tree: Tree, times: NDArray) -> NDArray[np.float64]:
    """By node and time, for the root and the leaves. Straight lines join the times of the grid.

    Past the follow-up of its own rows, a leaf has the overall hazard times its risk. Past that of all the
    rows nothing is known, which is NaN, unless the curve has reached zero.
    """
    overall, found = np.array(record["curves"][0]), np.full((tree.n_nodes, len(times)), np.nan)
    for node, own in enumerate(record["curves"]):
        if own:
            later = overall[len(own) :] / (overall[len(own) - 1] or 1.0)
            curve = np.append(own, own[-1] * later ** tree.value[node, 0])
            found[node] = np.interp(times, record["times"], curve, right=np.nan if curve[-1] else 0.0)
    return found
