"""Results and fitted trees as a notebook shows them: pictures where there are any, else text."""

import base64
import io
from html import escape
from typing import Any

from bocage.study.base.result import Pictured, Result
from bocage.study.describe.card import Card
from bocage.study.describe.description import Description, describe
from bocage.views.drawing.svg import picture_of, picture_svg

_DOTS_PER_INCH = 192


def result_html(result: Result) -> str:
    """A picture has its text folded beneath it."""
    text = f"<pre>{escape(repr(result))}</pre>"
    if not isinstance(result, Pictured):
        return text
    first_line = escape(repr(result).partition("\n")[0])
    if isinstance(result, Description | Card):
        picture = f'<div style="overflow-x:auto">{picture_svg(picture_of(result))}</div>'
    else:
        png, width = _png(result)
        picture = f'<img src="data:image/png;base64,{png}" alt="{first_line}" width="{width}">'
    return f"{picture}<details><summary>{first_line}</summary>{text}</details>"


def model_bundle(model: Any) -> dict[str, str]:
    """What a fitted estimator's `_repr_mimebundle_` returns."""
    return {"text/plain": repr(model), "text/html": result_html(describe(model))}


def _png(result: Pictured) -> tuple[str, int]:
    from matplotlib import pyplot

    figure = result.plot()
    figure = (figure[0] if isinstance(figure, list | tuple) else figure).figure
    stream = io.BytesIO()
    try:
        figure.savefig(stream, format="png", dpi=_DOTS_PER_INCH)
    finally:
        # Left open, the notebook would show it a second time.
        pyplot.close(figure)
    return base64.b64encode(stream.getvalue()).decode(), round(96 * figure.get_figwidth())
