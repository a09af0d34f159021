"""A tree or a scorecard as SVG. It needs no Matplotlib, and holds no script, style sheet or link."""

from collections.abc import Iterable
from html import escape

from bocage.study.describe.card import Card
from bocage.study.describe.description import Description
from bocage.views.drawing.card import card_picture
from bocage.views.drawing.layout import Layout, Picture, ShapeGroup
from bocage.views.drawing.palette import PAPER
from bocage.views.drawing.shapes import FONTS, Box, Branch, Line, Point, Shape


def tree_svg(description: Description) -> str:
    """The described tree as a whole SVG document. Pointing at a node shows its rule."""
    return picture_svg(Layout(description).picture())


def picture_of(shown: Description | Card) -> Picture:
    return card_picture(shown) if isinstance(shown, Card) else Layout(shown).picture()


def picture_svg(picture: Picture) -> str:
    width, height = pixels(picture.width), pixels(picture.height)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{FONTS}" role="img">',
        f"<title>{escape(picture.title)}</title>",
        markup([Box(0, 0, picture.width, picture.height, PAPER)]),
        *map(_group, picture.groups),
        "</svg>\n",
    ]
    return "\n".join(lines)


def markup(shapes: Iterable[Shape]) -> str:
    return "".join(map(_element, shapes))


def pixels(length: float) -> str:
    return f"{length:z.1f}".removesuffix(".0")


def _group(group: ShapeGroup) -> str:
    title = f"<title>{escape(group.title)}</title>" if group.title else ""
    return f"<g>{title}{markup(group.shapes)}</g>"


def _points(points: tuple[Point, ...]) -> str:
    return " ".join(pixels(length) for point in points for length in point)


def _element(shape: Shape) -> str:
    if isinstance(shape, Branch | Line):
        first, *others = shape.steps if isinstance(shape, Branch) else [(point,) for point in shape.points]
        path = "M" + _points(first) + "".join("LQC"[len(step) - 1] + _points(step) for step in others)
        return (
            f'<path d="{path}" fill="none" stroke="{shape.colour}" stroke-width="{pixels(shape.thickness)}"/>'
        )
    x, y = pixels(shape.x), pixels(shape.y)
    if isinstance(shape, Box):
        size = f'width="{pixels(shape.width)}" height="{pixels(shape.height)}"'
        corners = f' rx="{pixels(shape.radius)}"' if shape.radius else ""
        stroke = f' stroke="{shape.stroke}"' if shape.stroke else ""
        return f'<rect x="{x}" y="{y}" {size}{corners} fill="{shape.fill}"{stroke}/>'
    look = f'font-size="{pixels(shape.size)}" fill="{shape.colour}" text-anchor="{shape.anchor}"'
    weight = ' font-weight="bold"' if shape.bold else ""
    return f'<text x="{x}" y="{y}" {look}{weight}>{escape(shape.text)}</text>'
