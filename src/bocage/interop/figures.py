"""One tree as a PNG or a PDF, for a paper: the picture of its SVG, painted by Matplotlib."""

import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from bocage.errors import BocageError, Setting
from bocage.learn.settings import check, is_between
from bocage.study.describe.card import Card
from bocage.study.describe.description import Description
from bocage.views.drawing.palette import PAPER
from bocage.views.drawing.svg import picture_of
from bocage.views.plots.description import paint, size_in_inches
from bocage.views.plots.fonts import are_truetype, supply_fonts

#: The most pixels of a PNG in all, and the longest page that PDF readers open.
_MOST_PIXELS, _MOST_INCHES = 100_000_000, 200


def to_png(shown: Description | Card, *, dpi: float = 300) -> bytes:
    check("dpi", dpi, is_between(dpi, 30, 2400), "between 30 and 2400")
    figure = _figure(shown)
    if figure.get_size_inches().prod() * dpi**2 > _MOST_PIXELS:
        raise BocageError(
            "The picture is too large. Lower ",
            Setting("dpi"),
            ", or fold it with ",
            Setting("max_leaves", 20),
            ".",
        )
    return _saved(figure, format="png", dpi=dpi)


def to_pdf(shown: Description | Card) -> bytes:
    """Without a date, so that one model gives one file."""
    return _saved(_figure(shown), format="pdf", metadata={"CreationDate": None})


def _figure(shown: Description | Card) -> Figure:
    picture = picture_of(shown)
    if max(size := size_in_inches(picture)) > _MOST_INCHES:
        raise BocageError("The tree is too large for a page. Fold it, with ", Setting("max_leaves", 20), ".")
    figure = Figure(size, facecolor=PAPER)
    figure.set_layout_engine("none")
    with matplotlib.rc_context({"text.usetex": False}):
        ax = paint(picture, figure.add_axes((0, 0, 1, 1)))
    if problem := supply_fonts([ax]):
        raise BocageError(problem)
    return figure


def _saved(figure: Figure, **options: Any) -> bytes:
    stream = io.BytesIO()
    # Journals refuse Matplotlib's usual Type 3 fonts, but it embeds only TrueType ones rightly as Type 42.
    font_type = 42 if are_truetype(figure) else 3
    with matplotlib.rc_context({"pdf.fonttype": font_type, "savefig.bbox": "standard"}):
        figure.savefig(stream, **options)
    return stream.getvalue()
