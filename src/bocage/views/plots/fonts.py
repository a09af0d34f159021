"""Fonts for the scripts that Matplotlib's own lacks, from those of the machine."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, fontManager
from matplotlib.text import Text

from bocage.data.names import listed


def supply_fonts(axes: Iterable[Axes]) -> str | None:
    """Give each text on these axes the fonts that it needs. Returns the problem, if one is lacking."""
    undrawn = []
    for ax in axes:
        ax.get_xticklabels(), ax.get_yticklabels()  # Ticks have no text until they are asked for it.
        for text in ax.findobj(Text):
            lacking = _supply(text)
            undrawn += [word for word in text.get_text().split() if not lacking.isdisjoint(word)]
    if not undrawn:
        return None
    return (
        f"No font on this machine can draw {listed(list(dict.fromkeys(undrawn)), 3)}. Install one that can, "
        "such as a Noto font for that script, or display another name. A tree's SVG uses the fonts of "
        "whoever opens it."
    )


def are_truetype(figure: Figure) -> bool:
    """Whether each font that the figure's texts fall back on has TrueType outlines."""
    families = {family for text in figure.findobj(Text) for family in text.get_fontfamily()[1:]}
    tables = (font_manager.get_font(font.fname).get_sfnt_table("maxp") for font in _named(families))
    return all(table and table["version"] == (1, 0) for table in tables)


def _named(families: Collection[str]) -> list[FontEntry]:
    return [font for font in _machine_fonts() if font.name in families] if families else []


def _supply(text: Text) -> set[str]:
    """Returns the characters that no font has."""
    lacking = {char for char in text.get_text() if char.isprintable() and not char.isascii()}
    if lacking:
        lacking -= _characters(fontManager.findfont(text.get_fontproperties()))
    for own in _named(text.get_fontfamily()[1:] if lacking else ()):
        lacking -= _characters(own.fname)
    while lacking and (font := _best_font(frozenset(lacking))):
        text.set_fontfamily([*text.get_fontfamily(), font.name])
        if not any(other.name == font.name and other.weight == 700 for other in fontManager.ttflist):
            text.set_fontweight(font.weight)  # Or Matplotlib complains at each drawing.
        lacking -= _characters(font.fname)
    return lacking


@cache
def _characters(file: str) -> frozenset[str]:
    return frozenset(map(chr, font_manager.get_font(file).get_charmap()))


@cache
def _best_font(wanted: frozenset[str]) -> FontEntry | None:
    """The one that has most of these characters, and is without serifs if there is a choice."""

    def merit(font: FontEntry) -> tuple[int, bool, bool]:
        drawn = sum(font_manager.get_font(font.fname).get_char_index(ord(char)) > 0 for char in wanted)
        return drawn, "Mono" not in font.name, "Serif" not in font.name

    best = max(_machine_fonts(), key=merit, default=None)
    return best if best and merit(best)[0] else None


@cache
def _machine_fonts() -> list[FontEntry]:
    """A regular face of each family. Matplotlib's saved list lacks the fonts that were installed since."""
    for file in set(font_manager.findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):  # As Matplotlib passes over one that it cannot read.
            fontManager.addfont(file)
    regular = {
        font.name: font
        for font in fontManager.ttflist
        if font.style == "normal" and font.weight in (400, 500) and _is_for_text(font)
    }
    return [regular[name] for name in sorted(regular)]


def _is_for_text(font: FontEntry) -> bool:
    """Matplotlib's others are for mathematics, or draw a box for every character. So does macOS's last."""
    file = Path(font.fname)
    is_bundled = file.is_relative_to(matplotlib.get_data_path()) and font.name != "DejaVu Sans"
    return file.is_file() and not is_bundled and "lastresort" not in file.name.lower()
