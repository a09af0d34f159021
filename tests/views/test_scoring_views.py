import io
import json
import re

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from support import FEATURES, mixed_table

import bocage
from bocage import TreeClassifier, TreeRegressor

ODD = "$\\nope{$"
TABLE = mixed_table(200).rename({"town": ODD})
COLUMNS = [ODD if name == "town" else name for name in FEATURES]
STUDIES = {
    "evaluate": lambda *given, **style: bocage.evaluate(*given, by=ODD, **style),
    "compare": lambda *given, **style: bocage.compare(*given, by=ODD, cv=2, **style),
    "depth_curve": bocage.depth_curve,
    "importance": bocage.importance,
    "stability": lambda *given, **style: bocage.stability(*given, n_resamples=5, **style),
}


def drawn(result):
    figure = Figure()
    result.plot(figure.add_subplot())
    figure.savefig(io.BytesIO(), format="svg")
    return figure


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize(("kind", "target"), [(TreeRegressor, "amount"), (TreeClassifier, "tier")])
def test_every_result_prints_converts_and_draws(study, kind, target):
    model = kind(max_depth=3).fit(TABLE[COLUMNS], TABLE[target])
    english, french = (STUDIES[study](model, TABLE, lang=lang) for lang in ("en", "fr"))
    assert "200 rows" in str(english)
    assert str(french).split()[:3] != str(english).split()[:3]
    assert not re.search(r"\d\.\d", str(french))
    json.dumps(english.to_dict(), allow_nan=False)
    assert english.to_frame().height > 1
    assert all(ax.has_data() for ax in drawn(french).axes)


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize("kind", [TreeRegressor, TreeClassifier])
def test_a_tiny_table_with_a_constant_target_still_shows(study, kind):
    table = pl.DataFrame({ODD: [1.0, 2.0, None], "t": [1, 1, 1]})
    result = STUDIES[study](kind().fit(table, "t"), table)
    assert "nan" not in str(result)
    drawn(result)


def test_the_pruning_picture_marks_the_chosen_size():
    model = TreeRegressor().fit(TABLE[COLUMNS], TABLE["amount"])
    mark = drawn(model.pruning_).axes[0].lines[-1]
    assert np.unique(mark.get_xdata()).tolist() == [model.get_n_leaves()]
    assert mark.get_label() == f"this tree: {model.get_n_leaves()} leaves"
