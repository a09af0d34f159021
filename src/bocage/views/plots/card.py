"""A scorecard on Matplotlib axes, shape for shape as in its SVG."""

from matplotlib.axes import Axes

from bocage.study.describe.card import Card
from bocage.views.drawing.card import card_picture
from bocage.views.language.wording import Wording
from bocage.views.plots.description import draw_picture


def draw(card: Card, words: Wording, ax: Axes | None) -> Axes:
    return draw_picture(card_picture(card), ax)
