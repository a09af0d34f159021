import numpy as np
from matplotlib.figure import Figure

import bocage


def test_a_zone_too_small_for_its_label_is_pointed_at():
    x, y = np.mgrid[-20:21, -20:21].reshape(2, -1) / 2
    table = {"x": x, "y": y, "value": np.where((x == 0) & (y == 0), 7.0, 1.0)}
    model = bocage.TreeRegressor(ccp_alpha=0).fit(table, "value")
    ax = bocage.regions(model, "x", "y").plot(Figure().add_subplot())
    (label,) = (text for text in ax.texts if text.get_text().startswith("7"))
    assert np.abs(label.xy).max() < 0.25 < np.abs(label.get_position()).min()
