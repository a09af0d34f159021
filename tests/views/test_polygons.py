import numpy as np
import pytest

from bocage.views.drawing.polygons import label_places, outline


def area(loops):
    return sum((x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2 for x, y in (loop.T for loop in loops))


@pytest.mark.parametrize("seed", range(10))
def test_an_outline_encloses_exactly_its_cells(seed):
    random = np.random.default_rng(seed)
    inside, x, y = random.random((7, 9)) < 0.6, random.random(10).cumsum(), random.random(8).cumsum()
    assert area(outline(inside, x, y, smooth=False)) == pytest.approx(np.diff(y) @ inside @ np.diff(x))


def test_smoothing_recovers_a_circle_and_a_label_avoids_a_hole():
    edges = np.arange(-50.0, 51)
    radius = np.hypot(*np.meshgrid(edges[1:] - 0.5, edges[1:] - 0.5))
    (loop,) = outline(radius < 30, edges, edges, smooth=True)
    assert np.abs(np.hypot(*loop.T) - 30).max() < 0.4
    ring = (radius > 20) & (radius < 40)
    (place,) = label_places(ring, edges, edges, 8, 8)
    assert 26 < np.hypot(*place) < 34
    assert not label_places(ring, edges, edges, 60, 60)
