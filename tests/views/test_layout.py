import string
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath
from support import FEATURES, mixed_table, real_table

import bocage
from bocage.views.drawing.layout import PAGE_WIDTH, Layout
from bocage.views.drawing.palette import DIVERGING, Diverging
from bocage.views.drawing.shapes import Box, Text, text_width, wrapped
from bocage.views.drawing.svg import tree_svg

#: Between margins of 15 mm, in pixels.
A4_HEIGHT = 1009


def extent(mark):
    if isinstance(mark, Box):
        return mark.x, mark.y, mark.x + mark.width, mark.y + mark.height
    left = mark.x - mark.width * {"start": 0, "middle": 0.5, "end": 1}[mark.anchor]
    return left, mark.y - 0.75 * mark.size, left + mark.width, mark.y + 0.2 * mark.size


def overlap(one, other):
    return all(min(one[at + 2], other[at + 2]) > max(one[at], other[at]) for at in (0, 1))


def assert_tidy(picture):
    groups = [[extent(m) for m in group.shapes if isinstance(m, Box | Text)] for group in picture.groups]
    for left, top, right, bottom in (box for group in groups for box in group):
        assert 0 <= left < right <= picture.width and 0 <= top < bottom <= picture.height
    for one, other in combinations(groups, 2):
        assert not any(overlap(a, b) for a in one for b in other)


def wordy_tree(seed, target):
    random, table = np.random.default_rng(seed), mixed_table(seed=seed)
    words = ["".join(random.choice(list("abcMW é_"), random.integers(1, 50))) + str(at) for at in range(20)]
    X = table.select(FEATURES).with_columns(town=pl.Series(random.choice(words[5:], table.height)))
    kind = bocage.TreeRegressor if target == "amount" else bocage.TreeClassifier
    return kind(ccp_alpha=0).fit(X.rename(dict(zip(FEATURES, words, strict=False))), table[target])


@pytest.mark.parametrize("target", ["amount", "bought", "tier"])
@pytest.mark.parametrize("seed", range(3))
def test_a_tree_fits_a_page_in_legible_type_and_nothing_overlaps(seed, target):
    model = wordy_tree(seed, target)
    for n_ends in (3, 20):
        described = bocage.describe(model, max_leaves=n_ends, lang=("en", "fr")[seed % 2])
        picture = Layout(described).picture()
        texts = [mark for group in picture.groups for mark in group.shapes if isinstance(mark, Text)]
        assert sum(node.is_end for node in described.nodes) == n_ends and picture.width <= PAGE_WIDTH
        assert min(text.size for text in texts) >= 11
        assert not any("…" in text.text for text in texts)
        assert_tidy(picture)


def test_a_small_tree_is_drawn_top_down_and_twenty_leaves_get_a_row_each_on_one_page():
    titanic = bocage.example("titanic")
    model = bocage.TreeClassifier(ccp_alpha=0).fit(titanic, "survived")

    def figures(n_ends):
        described = bocage.describe(model, max_leaves=n_ends)
        picture = Layout(described).picture()
        assert picture.height < A4_HEIGHT
        ends = [
            group for node, group in zip(described.nodes, picture.groups[1:], strict=False) if node.is_end
        ]
        return [next(m for m in end.shapes if isinstance(m, Text) and m.bold) for end in ends]

    assert len({text.y for text in figures(6)}) == 1
    assert len({text.x for text in figures(20)}) == 1 and len({text.y for text in figures(20)}) == 20


def test_twenty_leaves_of_long_level_lists_fit_one_page():
    random = np.random.default_rng(0)
    codes = random.integers(0, 30, (3, 3000))
    X = {name: [f"agency_{code}" for code in own] for name, own in zip("abc", codes, strict=True)}
    y = random.normal(size=30)[codes].sum(axis=0)
    model = bocage.TreeRegressor(max_leaf_nodes=20, ccp_alpha=0).fit(X, y)
    picture = Layout(bocage.describe(model, lang="fr")).picture()
    assert picture.width <= PAGE_WIDTH and picture.height < A4_HEIGHT


def test_a_bar_runs_from_zero_to_the_leafs_answer():
    model = bocage.TreeRegressor(max_depth=1).fit({"x": [0, 0, 1, 1]}, [-1.0, -1.0, 3.0, 3.0])
    layout = Layout(bocage.describe(model))
    bars = [layout.leaves.chart(node, 100).marks[1] for node in layout.tree.nodes[1:]]
    assert [(bar.x, bar.width) for bar in bars] == [(0, 25), (25, 75)]


def test_no_text_is_wider_than_the_layout_allows_for():
    for text in [*string.printable[:94], "≤≥…→éÉœ", "Nombre d’années", "1\u202f234,5\xa0%"]:
        for bold in (False, True) if len(text) > 1 else (False,):
            font = FontProperties(family="DejaVu Sans", size=100, weight="bold" if bold else "normal")
            drawn = TextToPath().get_text_width_height_descent(text, font, False)[0]
            assert drawn <= text_width(text, 100, bold) + 1, text


def test_the_campaign_tree_tells_a_high_leaf_from_a_low_one_though_both_answer_no():
    model = bocage.TreeClassifier(max_leaf_nodes=12).fit(real_table("bank_marketing"), "y")
    layout = Layout(bocage.describe(model))
    low, high = (layout.answers.colour([1 - rate, rate]) for rate in (0.04, 0.47))
    assert int(low[5:], 16) > int(low[1:3], 16) and int(high[1:3], 16) > int(high[5:], 16) + 80
    assert_tidy(layout.picture())


def test_branches_are_as_wide_as_their_rows():
    model = bocage.TreeClassifier(max_depth=1).fit(bocage.example("titanic"), "survived")
    _, left, right = Layout(bocage.describe(model)).nodes
    assert left.thickness / right.thickness == pytest.approx(left.shown.rows / right.shown.rows)


def test_the_scale_is_neutral_at_the_average_and_does_not_magnify_a_small_side():
    scale = Diverging.about(10, [9.9, 50])
    assert [scale.colour(value) for value in (10, 50)] == [DIVERGING[3], DIVERGING[-1]]
    assert scale.position(9.9) > 0.49
    assert Diverging.about(500 / 1309, [3 / 28, 1]).low == 3 / 28


def test_wrapping_keeps_every_letter_and_breaks_no_date():
    assert wrapped("≤ 2023-01-29", 80, 12) == ["≤", "2023-01-29"]
    assert wrapped("phyllosticta-leaf-spot", 120, 12) == ["phyllosticta-leaf-", "spot"]
    assert wrapped("from 2023-01-29", 90, 12) == ["from", "2023-01-29"]
    lines = wrapped("discharge_disposition_id " + "W" * 30, 70, 12)
    assert "".join(lines).replace(" ", "") == "discharge_disposition_id" + "W" * 30
    assert max(text_width(line, 12) for line in lines) <= 70


def test_names_stay_text_in_svg_and_in_matplotlib():
    name, levels = "$\\x$<b>", ["</text>", "$_$&\x01"]
    model = bocage.TreeRegressor(max_depth=1).fit({name: levels * 5}, [0.0, 1.0] * 5)
    root = ElementTree.fromstring(tree_svg(bocage.describe(model)))
    assert {node.tag.partition("}")[2] for node in root.iter()} == {
        "svg",
        "title",
        "g",
        "rect",
        "path",
        "text",
    }
    assert name in [node.text for node in root.iter()]
    figure = Figure()
    bocage.describe(model).plot(figure.add_subplot())
    FigureCanvasAgg(figure).draw()


@pytest.mark.parametrize("inches", [5, 12])
def test_text_scales_with_the_callers_axes_and_never_collides(inches):
    figure = Figure((inches, inches), dpi=200)
    ax = figure.add_subplot()
    assert bocage.describe(wordy_tree(0, "bought"), max_leaves=10).plot(ax) is ax
    FigureCanvasAgg(figure).draw()
    boxes = [(text.get_position(), text.get_window_extent()) for text in ax.texts]
    side_by_side = [(a, b) for (p, a), (q, b) in combinations(boxes, 2) if p[1] == q[1]]
    assert side_by_side and not any(a.overlaps(b) for a, b in side_by_side)


def test_a_lone_leaf_and_a_long_chain_are_drawn():
    lone = bocage.TreeRegressor().fit(np.zeros((5, 1)), np.ones(5))
    assert_tidy(Layout(bocage.describe(lone)).picture())
    rows = np.arange(1200)
    chain = bocage.TreeClassifier(ccp_alpha=0).fit(rows[:, None], rows % 2)
    assert chain.get_depth() > 1000
    assert tree_svg(bocage.describe(chain, max_leaves=None)).count("<path") == 2 * chain.get_n_leaves() - 2
    assert "leaves</text>" in tree_svg(bocage.describe(chain))


def test_svg_needs_no_matplotlib():
    code = "import sys, bocage.views.drawing.svg; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_notebook_gets_pictures_and_is_left_no_open_figure():
    from matplotlib import pyplot

    table = bocage.example("titanic")
    model = bocage.TreeClassifier(max_depth=2).fit(table, "survived")
    assert "<svg" in model._repr_mimebundle_()["text/html"]
    before = pyplot.get_fignums()
    assert "data:image/png" in bocage.regions(model, "age", X=table)._repr_html_()
    assert pyplot.get_fignums() == before
