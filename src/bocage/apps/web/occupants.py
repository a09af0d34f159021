"""Zones that span several leaves, valued by the rows that lie in them.

Without rows, a zone mixes its leaves in the shares of the whole training table. Its own rows may be mixed
quite otherwise: if nearly all of June's calls were made one way, June's figure should be that way's.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bocage.apps.web.size_slider import FEWEST_ROWS, SizeSlider
from bocage.data.dataset import Dataset
from bocage.study.regions.bins import bin_numbers
from bocage.study.regions.plane import Plane
from bocage.study.regions.zones import Zone

#: Each cell's zone number, and the zones.
Zoning = tuple[NDArray[np.intp], tuple[Zone, ...]]


def valued_by_rows(
    slider: SizeSlider, plane: Plane, zonings: tuple[Zoning, ...], data: Dataset, places: list[NDArray]
) -> tuple[Zoning, ...]:
    """`zonings` has one entry per size, and `places` the place of every row on each axis."""
    tree = slider.shown.tree
    inside = ~np.isnan(places).any(axis=0)
    columns = bin_numbers(plane.x.edges, places[0][inside])
    lines = bin_numbers(plane.y.edges, places[1][inside]) if plane.y else np.zeros_like(columns)
    leaves = slider.shown.leaves(data.matrix, data.threads)[inside]
    weights = data.weights[inside]

    def revalued(ends: NDArray[np.bool_], numbers: NDArray[np.intp], zones: tuple[Zone, ...]) -> Zoning:
        # Below the end of a size, every node gives that end's answer. Parents come before their children.
        answers, ended = tree.value.copy(), ends.copy()
        for node in np.flatnonzero(tree.left).tolist():
            if ended[node]:
                children = slice(tree.left[node], tree.left[node] + 2)
                answers[children], ended[children] = answers[node], True
        zone_of_row = numbers[lines, columns]
        counts = np.bincount(zone_of_row, minlength=len(zones))
        pairs = zone_of_row * tree.n_nodes + leaves
        mix = np.bincount(pairs, weights, len(zones) * tree.n_nodes).reshape(len(zones), -1)
        return numbers, tuple(
            replace(zone, value=tuple((shares @ answers / shares.sum()).tolist()))
            if zone.share < 1 and count >= FEWEST_ROWS
            else zone
            for zone, shares, count in zip(zones, mix, counts, strict=True)
        )

    return tuple(
        revalued(slider.ends(slider_step), *zoning)
        for slider_step, zoning in zip(slider.slider_steps, zonings, strict=True)
    )
