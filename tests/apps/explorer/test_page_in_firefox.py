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


def test_a_question_is_built_by_hand_and_outlasts_a_reload(firefox, serve, on_table, sales):
    def click(selector):
        firefox.wait_for("document.body.ariaBusy === 'false'")
        firefox.click(selector)

    with serve(on_table(sales[:450], "bought", sales[450:])) as explorer:
        firefox.visit(explorer.url)
        click('#rivals [title^="size"]')
        click('#missing-sides [value="right"]')
        click("#threshold-typed")
        firefox.evaluate("document.activeElement.select()")
        for key in ("0", "Enter"):
            firefox.press(key)
        firefox.wait_for("document.body.ariaBusy === 'false'")
        firefox.visit(explorer.url)
        firefox.wait_for("document.querySelector('#branches .note')")
        rows = firefox.evaluate(
            "[...document.querySelectorAll('#branches .note')].map((one) => one.textContent)"
        )
    assert rows[:2] == [f"{(part['size'] <= 0).sum()} rows" for part in (sales[:450], sales[450:])]
