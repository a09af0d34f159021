"""The map of a model's answers over two columns. Over one, see `staircase`."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PlotAxis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from bocage.study.regions.axis import Axis
from bocage.study.regions.regions import Points, Regions
from bocage.views.drawing.colour_scale import ColourScale, output_colour
from bocage.views.drawing.legend import keyed_classes
from bocage.views.drawing.maps import answer_ticks, average_notes, outcome_colour, spread
from bocage.views.drawing.palette import INK, MUTED, PAPER, blend
from bocage.views.drawing.polygons import outline
from bocage.views.drawing.ticks import is_to_scale, ticks
from bocage.views.drawing.zone_labels import ZoneLabeller
from bocage.views.language.phrases import source_name
from bocage.views.language.wording import Wording
from bocage.views.plots import theme
from bocage.views.plots.staircase import draw_staircase
from bocage.views.text.regions import answers_of, notes, title

#: Beyond this many, zones are too small for outlines.
_MOST_OUTLINED = 400
#: Up to this many points are drawn one by one, and more as a haze.
_FEW_POINTS = 600
_LABEL_SIZE = 9
_LABEL: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "size": _LABEL_SIZE,
    "weight": "bold",
    "color": INK,
    "bbox": {"boxstyle": "round,pad=0.22", "facecolor": PAPER, "edgecolor": "none", "alpha": 0.85},
}
_POINTER = {"arrowstyle": "-", "color": INK, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}


def draw(
    regions: Regions,
    words: Wording,
    ax: Axes | None,
    *,
    points: bool = True,
    labels: bool = True,
    key: bool = True,
) -> Axes:
    answers = answers_of(regions, words)
    y = regions.y
    to_scale = is_to_scale(regions.x, y, bool(regions.derived))
    height = 4.6 if y is None else 5.0
    if y and to_scale:
        height = float(np.clip(6.2 * np.ptp(y.edges) / np.ptp(regions.x.edges) + 1.6, 3, 9))
    ax = theme.axes(ax, (7.6, height), None if y else "y")
    tint = _tint(regions, answers) if points else 1.0
    _set_axis(ax.xaxis, regions.x, words)
    lines = notes(regions, words)
    if y is None:
        draw_staircase(ax, regions, answers, points=points, key=key)
    else:
        ax.set_aspect("equal" if to_scale else "auto")
        _set_axis(ax.yaxis, y, words)
        _paint(ax, regions, y, answers, tint)
        if regions.points and (points or regions.values is None):
            _scatter(ax, regions, regions.points, y, answers)
            lines.append(_sample_note(regions, regions.points, words))
        if labels:
            _label_zones(ax, regions, y, answers)
            lines += average_notes(regions.zones, answers)
        if key:
            _key(ax, regions, answers, tint)
    _head(ax, title(regions, answers, words), " ".join(lines))
    return ax


def _head(ax: Axes, heading: str, note: str) -> None:
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    letters = max(int(11.5 * inches), 20)
    theme.label(ax, textwrap.fill(heading, letters), note=textwrap.fill(note, int(1.45 * letters)))


def _set_axis(side: PlotAxis, axis: Axis, words: Wording) -> None:
    ax, is_x = side.axes, side is side.axes.xaxis
    marks = ticks(axis, words, 9)
    texts = [theme.safe(text, 24) for _, text in marks]
    crowded = is_x and axis.banded and len(texts) * max(map(len, texts)) > 70
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    side.set_ticks([at for at, _ in marks], texts, **slant)
    (ax.set_xlim if is_x else ax.set_ylim)(axis.edges[0], axis.edges[-1])
    theme.label(ax, **{"x" if is_x else "y": words.heading(axis.column.name)})
    if axis.has_missing:
        line = ax.axvline if is_x else ax.axhline
        line(axis.limits[1], color=MUTED, linewidth=0.8, linestyle=(0, (2, 2)), zorder=2)


def _colours(values: NDArray, answers: ColourScale) -> NDArray:
    if not answers.by_class:
        return theme.COLOUR_MAP(theme.colour_norm(answers.scale)(values[..., answers.output]))
    distinct, index = np.unique(values.reshape(-1, values.shape[-1]).round(2), axis=0, return_inverse=True)
    return to_rgba_array([answers.colour(value) for value in distinct.tolist()])[index].reshape(
        *values.shape[:-1], 4
    )


def _tint(regions: Regions, answers: ColourScale) -> float:
    """Regions fade behind points, and more if those have colours of their own."""
    if not regions.points or regions.values is None:
        return 1.0
    return 0.45 if _are_coloured(regions.points, answers) else 0.7


def _are_coloured(points: Points, answers: ColourScale) -> bool:
    return points.outcome is not None and (len(points.x) <= _FEW_POINTS or bool(answers.classes))


def _paint(ax: Axes, regions: Regions, y: Axis, answers: ColourScale, tint: float) -> None:
    if (values := regions.values) is None:
        return
    if regions.zone is not None and len(regions.zones) <= _MOST_OUTLINED:
        for number, zone in enumerate(regions.zones):
            loops = outline(regions.zone == number, regions.x.edges, y.edges, bool(regions.derived))
            path = Path.make_compound_path(
                *(Path(np.vstack([loop, loop[:1]]), closed=True) for loop in loops)
            )
            fill = blend(PAPER, answers.colour(zone.value), tint)
            ax.add_artist(PathPatch(path, facecolor=fill, edgecolor=PAPER, linewidth=1.3, zorder=0.6))
        return
    colours = 1 - tint * (1 - _colours(values, answers))
    ax.pcolormesh(regions.x.edges, y.edges, colours, rasterized=True, zorder=0.6)
    if values.shape[-1] > 1 and not regions.x.banded and not y.banded:
        likeliest = regions.task.decide(values)
        for index in np.unique(likeliest)[1:]:
            lead = values[..., index] - np.delete(values, index, axis=-1).max(axis=-1)
            ax.contour(regions.x.middles, y.middles, lead, [0], colors=INK, linewidths=0.9, zorder=0.7)


def _scatter(ax: Axes, regions: Regions, points: Points, y: Axis, answers: ColourScale) -> None:
    assert points.y is not None
    x, up = spread([regions.x, y], [points.x, points.y])
    size = float(np.clip(9000 / len(points.x), 6, 42))
    rim: dict[str, Any] = {"edgecolors": PAPER, "linewidths": 0.7 if len(points.x) <= _FEW_POINTS else 0.2}
    if points.values is not None:
        rim = {"edgecolors": (0, 0, 0, 0.3), "linewidths": 0.25}
        ax.scatter(x, up, 1.6 * size, _colours(points.values, answers), **rim)
    elif points.outcome is None or not _are_coloured(points, answers):
        ax.scatter(x, up, size / 2, INK, alpha=0.8 if size > 20 else 0.35, linewidths=0)
    else:
        rim = rim if answers.classes else {"edgecolors": INK, "linewidths": 0.5}
        ax.scatter(x, up, size, [outcome_colour(answers, outcome) for outcome in points.outcome], **rim)


def _sample_note(regions: Regions, points: Points, words: Wording) -> str:
    source = source_name(regions.source or "supplied", words)
    if len(points.x) == points.n_rows:
        return words.say("Points: {count} ({source}).", count=words.count(points.n_rows), source=source)
    return words.say(
        "Points: a sample of {shown} out of {count} ({source}).",
        shown=words.count(len(points.x)),
        count=words.count(points.n_rows),
        source=source,
    )


def _label_zones(ax: Axes, regions: Regions, y: Axis, answers: ColourScale) -> None:
    box = ax.get_position().transformed(ax.figure.transSubfigure)
    width, height = box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi
    corner = np.array([regions.x.edges[0], y.edges[0]])
    extent = np.array([np.ptp(regions.x.edges), np.ptp(y.edges)])
    scale = extent / (width, height)
    edges = (regions.x.edges - corner[0]) / scale[0], (y.edges - corner[1]) / scale[1]
    for label in ZoneLabeller(answers, edges, _LABEL_SIZE).labels(np.asarray(regions.zone), regions.zones):
        text, place = theme.safe(label.text), tuple(corner + scale * label.place)
        if label.anchor is None:
            ax.text(place[0], place[1], text, **_LABEL)
        else:
            anchor = tuple(corner + scale * label.anchor)
            ax.annotate(text, anchor, place, arrowprops=_POINTER, zorder=2.9, **_LABEL)


def _key(ax: Axes, regions: Regions, answers: ColourScale, tint: float) -> None:
    words = answers.words
    has_outcomes = tint < 1 and regions.points and regions.points.outcome is not None
    if answers.by_class or (answers.names_answer and has_outcomes):
        patches = [
            Patch(
                color=output_colour(regions.task, index),
                label=theme.safe(words.label(regions.task.label(index)), 24),
            )
            for index in keyed_classes(answers)
        ]
        theme.legend(
            ax, handles=patches, loc="upper left", bbox_to_anchor=(1, 1), handlelength=0.9, handleheight=0.9
        )
    if answers.by_class or answers.span[0] == answers.span[1]:
        return
    low, high = max(answers.scale.low, answers.span[0]), min(answers.scale.high, answers.span[1])
    under, over = map(answers.scale.colour, answers.span)
    colours = theme.COLOUR_MAP.with_extremes(under=under, over=over)
    extend = ("neither", "min", "max", "both")[int(answers.span[0] < low) + 2 * int(answers.span[1] > high)]
    shades = ScalarMappable(theme.colour_norm(answers.scale), colours)
    bar = ax.figure.colorbar(shades, cax=ax.inset_axes((1.03, 0, 0.025, 0.6)), alpha=tint, extend=extend)
    bar.ax.set_yscale("linear")
    bar.ax.set_ylim(low, high)
    marks = answer_ticks(answers, low, high)
    bar.set_ticks([at for at, _ in marks], labels=[text for _, text in marks])
    bar.ax.tick_params(length=0, labelsize=8.5, labelcolor=MUTED)
    bar.ax.spines[:].set_visible(False)
    bar.ax.axhline(answers.scale.centre, color=MUTED, linewidth=0.8)
