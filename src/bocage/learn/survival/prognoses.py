"""What some rows show at each node of a tree: their events, hazard ratio, median and curve."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv

from bocage.data.dataset import Dataset
from bocage.engine.nodes import Tree
from bocage.learn.observing import observe
from bocage.model.model import Model
from bocage.model.observations import ObservedTree
from bocage.model.survival import PrognosisRecord, to_figure
from bocage.model.totals import subtree_totals
from bocage.model.training_intervals import training_intervals
from bocage.task.hazards import ProportionalHazards
from bocage.task.intervals import Interval
from bocage.task.kaplan_meier import KaplanMeier, events_of
from bocage.task.moments import Moments
from bocage.task.numbers import Mean
from bocage.task.scorer import Estimate
from bocage.task.survival import as_counts

Search = Literal["greedy", "refined"]
#: This power of the usual allowance gives 95% in simulations. A guided search follows chance only as far as
#: the rows show nothing else: it gets the share of its leaves' chi-square that noise alone would give.
_GREEDY_POWER, _NOISE_CHI_SQUARE, _LEAST_SHARE = 1.1, 30, 0.27
_LEAST_ROOT = 0.1
#: The band of a curve is only drawn, so it keeps few digits.
_BAND_DECIMALS = 3


def curve_on(times: NDArray, table: KaplanMeier, values: NDArray) -> NDArray[np.float64]:
    """A step function of a table, at `times` up to the first that ends its follow-up."""
    return table.at(values, times[: np.searchsorted(times, table.times[-1]) + 1])


def survival_by(table: KaplanMeier, band: Interval, time: float) -> Estimate:
    return Estimate(*(float(table.at(one, time)) for one in band)) if table.follows_to(time) else Estimate()


def rows_by_node(tree: Tree, leaves: NDArray) -> Iterator[tuple[int, NDArray[np.bool_], NDArray]]:
    """Each node that some rows reach, with a mask of the nodes under it, and those rows."""
    waiting = [(0, np.arange(len(leaves)))]
    # In pre-order, the nodes under one are a range.
    size, first = subtree_totals(tree.left, (tree.left == 0).astype(np.float64)), np.zeros(tree.n_nodes)
    for node in tree.splits:
        first[tree.left[node] + np.arange(2)] = first[node], first[node] + size[tree.left[node]]
    while waiting:
        node, rows = waiting.pop()
        under = (first >= first[node]) & (first < first[node] + size[node]) & (tree.left == 0)
        if len(rows := rows[under[leaves[rows]]]):
            yield node, under, rows
            waiting += [(child, rows) for child in tree.children(node)]


def _ratio_intervals(moments: Moments, errors: NDArray) -> Interval:
    """Jeffreys' interval, for as many events as would give each ratio its error."""
    value = moments.value[:, 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        # Without an event, one would add as much as it does on average to all the rows.
        usual = moments.weight[0] / moments.weight * np.square(moments.error[0, 0])
        step = np.where(value > 0, np.square(errors) / value, usual)
        low, high = (gammaincinv(value / step + 0.5, tail) * step for tail in (0.025, 0.975))
    return Interval(value, np.where(value == 0, 0, low), high)


class NodePrognoses:
    """If a `search` of these rows chose the tree, the intervals allow for that."""

    def __init__(self, model: Model, data: Dataset, leaves: NDArray, search: Search | None) -> None:
        self.tree, self.data, self.leaves = model.tree, data.without_features(), leaves
        self.task = model.task
        #: Without any event, no hazard has another to be compared with.
        self.hazards = None
        exposure = np.zeros(data.n_rows)
        if events_of(data).any():
            self.hazards = ProportionalHazards(KaplanMeier(self.data), leaves, self.tree.n_nodes)
            exposure = self.hazards.exposure
        #: As counts at a known baseline. Their values are the hazard ratios.
        self.moments = observe(self.tree, self.task, as_counts(self.data, exposure), leaves)
        #: Per node, the factors by which the search may have moved its hazard, down and up.
        self.factors = np.ones((self.tree.n_nodes, 2))
        if search:
            self.factors = self._search_factors(model, exposure, search)

    def _search_factors(self, model: Model, exposure: NDArray, search: Search) -> NDArray[np.float64]:
        """As for a mean, on the scale of twice the square root, where a count's variance is constant."""
        data, expected = self.data, self.moments.weight
        ratios = np.nan_to_num(self.moments.value[:, 0])
        pulls = data.weights * (events_of(data) - ratios[self.leaves] * exposure) / expected[0]
        pulls = pulls if data.groups is None else np.bincount(data.groups, pulls)
        # As many events of independent, equal rows as would tell as much.
        n_events = min(1 / max(pulls @ pulls, 1e-300), events_of(data).sum())
        weight = np.maximum(expected / expected[0] * n_events, 1e-9)
        roots = 2 * np.sqrt(ratios + 0.5 / np.maximum(weight, 1))
        moments = Moments(self.moments.rows, weight, roots[:, None], weight[:, None] ** -0.5, weight + 1e6)
        mean = Mean(model.target)
        plain = mean.interval(moments.of_output(0))
        wide = training_intervals(ObservedTree.of(self.tree, model.schema, moments), model.schema, mean, 0)
        shifts = np.column_stack([np.fmin(wide.low - plain.low, 0), np.fmax(wide.high - plain.high, 0)])
        chi_square = float(np.sum((weight * np.square(roots - 2))[self.tree.left == 0]))
        share = 1.0 if search == "greedy" else _NOISE_CHI_SQUARE / max(chi_square, _NOISE_CHI_SQUARE)
        power = _GREEDY_POWER * max(share, _LEAST_SHARE)
        return np.maximum(1 + shifts / roots[:, None], _LEAST_ROOT) ** (2 * power)

    def records(self, times: NDArray, horizon: float) -> tuple[list[list[float]], list[PrognosisRecord]]:
        """Per node, its curve and its figures."""
        n_nodes, unknown = self.tree.n_nodes, to_figure(Estimate())
        curves: list[list[float]] = [[] for _ in range(n_nodes)]
        found = [
            PrognosisRecord(events=0, hazard_ratio=unknown, median=unknown, survival=unknown, low=[], high=[])
        ] * n_nodes
        errors = np.full(n_nodes, np.nan)
        for node, under, rows in rows_by_node(self.tree, self.leaves):
            errors[node] = self.hazards.error(under) if self.hazards else np.nan
            table = KaplanMeier(self.data.take(rows))
            band = table.band(*self.factors[node])
            curve, low, high = (curve_on(times, table, one) for one in band)
            curves[node] = curve.tolist()
            found[node] = PrognosisRecord(
                events=int(events_of(table.data).sum()),
                hazard_ratio=unknown,
                median=to_figure(Estimate(*map(table.median_of, band))),
                survival=to_figure(survival_by(table, band, horizon)),
                low=low.round(_BAND_DECIMALS).tolist(),
                high=high.round(_BAND_DECIMALS).tolist(),
            )
        value, low, high = _ratio_intervals(self.moments, errors)
        ratios = np.column_stack([value, low * self.factors[:, 0], high * self.factors[:, 1]])
        ratios[0] = 1, np.nan, np.nan  # All the rows are what the others are compared with.
        pairs = zip(found, ratios.tolist(), strict=True)
        return curves, [one | {"hazard_ratio": to_figure(Estimate(*ratio))} for one, ratio in pairs]

    def observed_tree(self, model: Model) -> ObservedTree:
        """With the rows' own weights, in place of those that it was grown on."""
        weight = subtree_totals(
            self.tree.left, np.bincount(self.leaves, self.data.weights, self.tree.n_nodes)
        )
        return ObservedTree.of(replace(self.tree, weight=weight), model.schema, self.moments)
