import numpy as np
import pytest
from browsers import ILLEGIBLE

import bocage

pytestmark = pytest.mark.slow

N_NODES = "document.querySelectorAll('.tree .node').length"


def test_twenty_leaves_are_read_chosen_and_folded(firefox, tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 2))
    model = bocage.TreeRegressor(max_leaf_nodes=20).fit(X, X.sum(axis=1))
    path = bocage.report(model, X, X.sum(axis=1), tmp_path / "r.html", ensembles=False)
    for width, height in ((1280, 800), (1024, 768)):
        firefox.visit(path.as_uri(), width, height)
        assert firefox.evaluate(N_NODES) == 39 and firefox.evaluate(ILLEGIBLE) == []
    assert firefox.evaluate("document.querySelectorAll('.map .zones path').length") == 20
    firefox.click('.node[data-node="2"] .body')
    assert firefox.evaluate("document.querySelector('.chosen-end').dataset.node") == "2"
    firefox.press(" ")
    assert firefox.evaluate(N_NODES) < 39
    firefox.click('.node[data-node="2"] .fold')
    assert firefox.evaluate(N_NODES) == 39
