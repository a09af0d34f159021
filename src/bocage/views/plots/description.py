"""The tree on Matplotlib axes, shape for shape as in its SVG."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text as Lettering

from bocage.study.describe.description import Description
from bocage.views.drawing.layout import Layout, Picture
from bocage.views.drawing.shapes import Box, Branch, Line, Shape
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import axes, safe

_PIXELS_PER_INCH = 100
_PATH_CODES = {1: Path.LINETO, 2: Path.CURVE3, 3: Path.CURVE4}
_ALIGNMENTS: dict[str, Any] = {"start": "left", "middle": "center", "end": "right"}


def draw(tree: Description, words: Wording, ax: Axes | None) -> Axes:
    return draw_picture(Layout(tree).picture(), ax)


def draw_picture(picture: Picture, ax: Axes | None) -> Axes:
    return paint(picture, axes(ax, size_in_inches(picture), None))


def size_in_inches(picture: Picture) -> tuple[float, float]:
    return picture.width / _PIXELS_PER_INCH, picture.height / _PIXELS_PER_INCH


def paint(picture: Picture, ax: Axes) -> Axes:
    ax.set(xlim=(0, picture.width), ylim=(picture.height, 0), aspect="equal")
    ax.set_axis_off()
    for group in picture.groups:
        for shape in group.shapes:
            artist = _artist(shape)
            artist.set(in_layout=False, transform=ax.transData, clip_on=False)
            ax.add_artist(artist)
    return ax


def _points_per_unit(artist: Any) -> float:
    return abs(artist.axes.transData.get_matrix()[0, 0]) * 72 / artist.figure.dpi


class _ScaledText(Lettering):
    """Sized in the axes' units, so that the picture holds together on axes of any size."""

    units: float

    def draw(self, renderer: Any) -> None:
        self.set_fontsize(max(self.units * _points_per_unit(self), 1))
        super().draw(renderer)


class _ScaledLine(PathPatch):
    units: float

    def draw(self, renderer: Any) -> None:
        self.set_linewidth(self.units * _points_per_unit(self))
        super().draw(renderer)


def _artist(shape: Shape) -> Any:
    artist: _ScaledText | _ScaledLine
    if isinstance(shape, Box):
        return FancyBboxPatch(
            (shape.x, shape.y),
            shape.width,
            shape.height,
            f"round,pad=0,rounding_size={shape.radius}" if shape.radius else "square,pad=0",
            facecolor=shape.fill,
            edgecolor=shape.stroke or "none",
            linewidth=0.7,
        )
    if isinstance(shape, Branch | Line):
        steps = shape.steps if isinstance(shape, Branch) else [(point,) for point in shape.points]
        codes = [_PATH_CODES[len(step)] for step in steps for _ in step]
        path = Path([point for step in steps for point in step], [Path.MOVETO, *codes[1:]])
        artist = _ScaledLine(path, fill=False, edgecolor=shape.colour)
        artist.units = shape.thickness
        return artist
    artist = _ScaledText(
        shape.x,
        shape.y,
        safe(shape.text),
        color=shape.colour,
        fontfamily="DejaVu Sans",
        fontweight="bold" if shape.bold else "normal",
        horizontalalignment=_ALIGNMENTS[shape.anchor],
    )
    artist.units = shape.size
    return artist
