"""A forest's vote over the map: its shading, and what pointing at it says."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.apps.explorer.live_tree import N_TREES, LiveTree
from bocage.apps.web.frame import ChartAxes
from bocage.apps.web.maps import TreeMap
from bocage.engine.columns.matrix import Matrix
from bocage.study.regions.bins import bin_means
from bocage.study.regions.plane import Plane
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.palette import PAPER, blend

_SHADES = 24
#: Cells along an axis, where the forest is asked about each, and where its answers for rows are averaged.
_ASKED, _AVERAGED = 100, 36


def vote_cells(live: LiveTree, tree_map: TreeMap, asked: bool) -> tuple[Plane, NDArray[np.float64]]:
    """Even cells, and the forest's answer in each: `asked` of it, or averaged over the cell's rows."""
    data, rows, cells = live.data, tree_map.rows, tree_map.plane.coarse(_ASKED if asked else _AVERAGED)
    if asked:
        matrix = Matrix([cells.known[name] for name in data.schema.names])
        return cells, live.predictor.values(matrix, data.threads)
    numbers = cells.cells_at(tree_map.places)
    return cells, bin_means(numbers, cells.n_cells, live.values[rows].T, data.weights[rows])


def shades(cells: Plane, values: NDArray, frame: ChartAxes, answers: ColourScale, depth: float) -> str:
    """One path per shade, made of the runs of cells that have it."""
    values = values.reshape(*cells.shape, -1)
    height = values.max(axis=2) if answers.by_class else values[:, :, answers.output]
    share = (height - np.nanmin(height)) / (np.nanmax(height) - np.nanmin(height) or 1.0)
    hues = answers.task.decide(values) if values.shape[2] > 1 else 0
    shades = np.nan_to_num(np.round(share * _SHADES) + 2 * _SHADES * hues, nan=-1)
    rows, starts = np.nonzero(np.diff(shades, axis=1, prepend=np.inf))
    ends = np.append(starts[1:], 0)
    xs, ys = frame.at_x(cells.x.edges).round(1).tolist(), frame.at_y(cells.axes[1].edges).round(1).tolist()
    fills = {-1.0: PAPER}
    runs: dict[str, list[str]] = {}
    for row, start, end in np.column_stack([rows, starts, ends]).tolist():
        if (shade := shades[row, start]) not in fills:
            fills[shade] = blend(PAPER, answers.colour(values[row, start].tolist()), depth)
        path = f"M{xs[start]} {ys[row]}H{xs[end or -1]}V{ys[row + 1]}H{xs[start]}Z"
        runs.setdefault(fills[shade], []).append(path)
    paths = "".join(f'<path fill="{fill}" d="{"".join(parts)}"/>' for fill, parts in runs.items())
    return f'<g class="vote" shape-rendering="crispEdges">{paths}</g>'


def vote_scene(cells: Plane, values: NDArray, answers: ColourScale) -> dict[str, Any]:
    """For `vote.js`: the edges of the cells, and the number of each cell's text. An empty cell's is blank."""
    distinct, numbers = np.unique(np.nan_to_num(values, nan=np.inf), axis=0, return_inverse=True)
    texts = [
        answers.words.say("Vote of {count} trees: {answer}", count=N_TREES, answer=answers.text(value))
        if np.isfinite(value[0])
        else ""
        for value in distinct.tolist()
    ]
    y = cells.y.edges.tolist() if cells.y else []
    return {"x": cells.x.edges.tolist(), "y": y, "cells": numbers.ravel().tolist(), "texts": texts}
