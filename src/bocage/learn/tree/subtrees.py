"""Growing greedy subtrees at given places of a larger tree."""

import math
from copy import copy
from dataclasses import fields, replace

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.nodes import Tree
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.settings import TreeSettings, row_count
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import NodeMeasurer, Outline, build_tree, outline_of, places_of
from bocage.model.model import Model
from bocage.model.record import settled
from bocage.model.sizes import Sizes


def greedy_settings(model: Model, data: Dataset) -> TreeSettings:
    """The settings that grow more of a model, which may have come from another library or a search."""
    known = {item.name for item in fields(TreeSettings)} - {"search"}
    return TreeSettings.for_data(
        data, {name: value for name, value in settled(model.settings).items() if name in known}
    )


def with_settings(grower: TreeGrower, **changes: object) -> TreeGrower:
    """The same ranked table, under other limits on growth."""
    changed = copy(grower)
    changed.settings = replace(grower.settings, **changes)  # type: ignore[arg-type]
    return changed


class SubtreeGrower:
    """Grows parts of a tree. Shares and the price per leaf stay relative to all of the measurer's rows."""

    def __init__(self, measurer: NodeMeasurer, threads: ThreadBudget) -> None:
        self.measurer, self.grower, self.threads = measurer, measurer.grower, threads

    def _share(self, rows: NDArray) -> float:
        return float(self.measurer.weight[rows].sum() / self.measurer.weight[self.measurer.rows].sum())

    def subtree(self, rows: NDArray, max_depth: int | None, max_leaves: int | None) -> Tree:
        settings, n_rows, share = self.grower.settings, len(self.measurer.rows), self._share(rows)
        least_share = settings.min_weight_fraction_leaf / share
        if least_share > 0.5 or (max_depth is not None and max_depth < 1) or max_leaves == 1:
            return build_tree({}, self.grower, rows)
        grower = with_settings(
            self.grower,
            max_depth=max_depth,
            max_leaf_nodes=max_leaves,
            min_samples_split=max(row_count(settings.min_samples_split, n_rows), 2),
            min_samples_leaf=row_count(settings.min_samples_leaf, n_rows),
            min_weight_fraction_leaf=least_share,
            min_impurity_decrease=settings.min_impurity_decrease / share,
        )
        return grower.grow(self.threads, np.sort(rows))

    def grow(self, starts: dict[int, NDArray], max_leaves: int | None, alpha: float = 0.0) -> Outline:
        """Subtrees for the rows at some places, which share `max_leaves` and are pruned at `alpha`."""
        max_depth = self.grower.settings.max_depth
        outline: Outline = {}
        worth: dict[int, float] = {}
        for place, rows in starts.items():
            depth, share = max_depth and max_depth - place.bit_length() + 1, self._share(rows)
            sizes = Sizes(self.subtree(rows, depth, max_leaves), self.grower.task)
            grown = sizes.tree_at(sizes.find(ccp_alpha=alpha / share) if alpha else 0)
            outline |= outline_of(grown, place)
            gains = grown.merit * grown.impurity[0] * share
            for at, gain in zip(places_of(grown, place), gains.tolist(), strict=True):
                worth[at] = min(gain, worth.get(at // 2, math.inf))
        # Best first, as the engine grows: a split comes no sooner than its parent.
        ranked = sorted(outline, key=lambda at: (-worth[at], at))
        return {at: outline[at] for at in ranked[: max_leaves and max_leaves - len(starts)]}
