"""What survival trees make of some rows, each of which is predicted by one of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.model.model import Model
from bocage.model.survival import SurvivalScoreRecord, survival_at, to_figure
from bocage.task.kaplan_meier import KaplanMeier
from bocage.task.scorer import Scorer
from bocage.task.survival_scores import brier_losses, concordance


class Forecasts:
    """`parts` pairs each model with the rows that it predicts. `units` are those of the whole table."""

    def __init__(self, parts: Sequence[tuple[Model, NDArray]], data: Dataset, units: NDArray | None) -> None:
        models, self.rows = [model for model, _ in parts], np.concatenate([rows for _, rows in parts])
        if units is None and np.bincount(self.rows).max() > 1:
            units = np.arange(data.n_rows)  # A row that several folds hold out is one unit.
        self.data = replace(data.without_features(), groups=units).take(self.rows)
        self.fold = np.repeat(np.arange(len(parts)), [len(rows) for _, rows in parts])
        firsts = np.cumsum([0, *(model.tree.n_nodes for model in models)])
        leaves = [model.leaves(data.matrix.take(rows), data.threads) for model, rows in parts]
        #: Per row, its leaf among the nodes of all the trees.
        self.node = firsts[self.fold] + np.concatenate(leaves)
        self.models, self.record = models, models[0].record["survival"]

    def _curves(self, times: NDArray) -> NDArray[np.float64]:
        curves = [survival_at(model.record["survival"], model.tree, times) for model in self.models]
        return np.concatenate(curves)

    def at_horizon(self) -> NDArray[np.float64]:
        return self._curves(np.array([self.record["horizon"]]))[self.node, 0]

    def score(self) -> SurvivalScoreRecord:
        """The Brier score runs to the horizon, or for as long as some of these rows are still followed."""
        table, scorer = KaplanMeier(self.data), Scorer(self.data)
        times = np.array(self.record["times"])
        times = times[(times <= self.record["horizon"]) & ((times < table.times[-1]) | (times == 0))]
        overall = table.at(table.survival, times)[None]
        own = brier_losses(table, times, self._curves(times), self.node)
        plain = brier_losses(table, times, overall, np.zeros_like(self.node))
        risk = np.concatenate([model.tree.value[:, 0] for model in self.models])[self.node]
        return {
            "concordance": to_figure(concordance(scorer, risk, self.fold)),
            "brier": to_figure(scorer.ratio(own).at_least(0)),
            "overall_brier": to_figure(scorer.ratio(plain).at_least(0)),
            "until": float(times[-1]),
            "n_rows": len(np.unique(self.rows)),
        }
