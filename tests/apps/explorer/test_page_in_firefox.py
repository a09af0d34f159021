import pytest
from browsers import ILLEGIBLE

pytestmark = pytest.mark.slow


def test_the_tree_is_read_and_a_node_is_chosen(firefox, plane_server):
    firefox.visit(plane_server.url, 1024, 768)
    firefox.wait_for("document.querySelector('.chosen-end')")
    assert firefox.evaluate(ILLEGIBLE) == []
    firefox.click('.node[data-node="2"] .body')
    firefox.wait_for("document.querySelector('.chosen-end').dataset.node === '2'")
    assert firefox.evaluate("document.querySelector('.map .outline').getAttribute('d')")
