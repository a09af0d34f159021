"""The outline of a set of cells, as polygons."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

_PROBES = 160
#: Right, up, left and down, as (x, y). A cell's four sides, walked this way, keep it on the left.
_HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))
_CORNERS = ((0, 0), (1, 0), (1, 1), (0, 1))


def outline(inside: NDArray[np.bool_], x_edges: NDArray, y_edges: NDArray, smooth: bool) -> list[NDArray]:
    """Loops of (x, y) points: anticlockwise around the cells, and clockwise around holes.

    `smooth` turns the staircase that fine cells make of a curve back into the curve.
    """
    polygons = []
    for corners in _loops(inside):
        points = _smoothed(corners, inside.shape[::-1]) if smooth and len(corners) > 4 else corners
        places = [
            np.interp(at, np.arange(len(edges)), edges)
            for at, edges in zip(points.T, (x_edges, y_edges), strict=True)
        ]
        polygons.append(np.column_stack(places))
    return polygons


def _loops(inside: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    padded = np.pad(inside, 1)
    (height, width) = inside.shape
    sides: dict[tuple[int, int, int], None] = {}
    for heading, ((dx, dy), (right, up)) in enumerate(zip(_HEADINGS, _CORNERS, strict=True)):
        ys, xs = np.nonzero(inside & ~padded[1 - dx : 1 - dx + height, 1 + dy : 1 + dy + width])
        sides |= {(x + right, y + up, heading): None for x, y in zip(xs.tolist(), ys.tolist(), strict=True)}
    loops = []
    walked = set()
    for side in sides:
        corners = []
        while side not in walked:
            walked.add(side)
            x, y, heading = side
            x, y = x + _HEADINGS[heading][0], y + _HEADINGS[heading][1]
            side = next(way for turn in (1, 0, 3) if (way := (x, y, (heading + turn) % 4)) in sides)
            if side[2] != heading:
                corners.append((x, y))
        if corners:
            loops.append(np.array(corners))
    return loops


def _smoothed(corners: NDArray, size: tuple[int, ...]) -> NDArray:
    """A side of one cell is a step of a curve, whose corners give way to the middles of its sides."""
    sides = np.roll(corners, -1, axis=0) - corners
    is_step = np.abs(sides).sum(axis=1) == 1
    on_frame = ((corners == 0) | (corners == size)).any(axis=1)
    is_true = (~is_step & ~np.roll(is_step, 1)) | on_frame
    kept = np.column_stack([is_true, ~is_true & ~np.roll(is_true, -1) | is_step]).ravel()
    points = np.hstack([corners, corners + sides / 2]).reshape(-1, 2)[kept]
    loose = np.column_stack([np.zeros_like(is_step), is_step]).ravel()[kept]
    for _ in range(2):
        # Toward the chord between its neighbours, but never far: one of them may be across a real corner.
        before = np.roll(points, 1, axis=0) - points
        after = np.roll(points, -1, axis=0) - points
        near, far = (np.hypot(*way.T)[:, None] for way in (before, after))
        pull = (before * far + after * near) / np.maximum(near + far, 1e-9)
        points = points + loose[:, None] * np.clip(pull / 2, -0.15, 0.15)
    return points


def label_places(
    inside: NDArray[np.bool_], x_edges: NDArray, y_edges: NDArray, width: float, height: float
) -> list[tuple[float, float]]:
    """The deepest point of each piece of the cells that has room for a label of this size."""
    xs, ys = (edges[0] + np.ptp(edges) * (np.arange(_PROBES) + 0.5) / _PROBES for edges in (x_edges, y_edges))
    probed = inside[np.searchsorted(y_edges[1:-1], ys)][:, np.searchsorted(x_edges[1:-1], xs)]
    steps = (ys[1] - ys[0]) / height, (xs[1] - xs[0]) / width
    depth = ndimage.distance_transform_edt(np.pad(probed, 1), steps)[1:-1, 1:-1]
    pieces, count = ndimage.label(probed)
    places = []
    for piece in range(1, count + 1):
        own = np.where(pieces == piece, depth, 0)
        if own.max() >= 0.5:
            rows, columns = np.nonzero(own >= 0.97 * own.max())
            central = np.argmin(np.hypot(rows - rows.mean(), columns - columns.mean()))
            places.append((float(xs[columns[central]]), float(ys[rows[central]])))
    return places
