"""One tree as Graphviz or Mermaid source, for those tools to lay out; or a tree or a scorecard as SVG."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from bocage.errors import BocageError, Setting
from bocage.model.model import Model
from bocage.study.base.style import Names, Units, style_for
from bocage.study.describe.card import Card, describe_card
from bocage.study.describe.description import Description, describe_tree
from bocage.study.describe.extras import NodeExtras
from bocage.views.drawing.colour_scale import answers_for
from bocage.views.drawing.leaves import drawer_for
from bocage.views.drawing.palette import FAINT, INK, ink_on
from bocage.views.drawing.svg import picture_of, picture_svg
from bocage.views.language.phrases import phrase
from bocage.views.language.score_names import edit_lines

_LINE = 28
#: Mermaid draws no more than this, unless the page that hosts it says so.
_MERMAID_EDGES, _MERMAID_CHARACTERS = 500, 50_000


class _NodeBox(NamedTuple):
    node: int
    lines: list[str]
    fill: str
    #: None for the root.
    parent: int | None
    #: The condition on the branch from the parent, in lines.
    branch: list[str]


def _cards(tree: Description) -> Iterator[_NodeBox]:
    answers = answers_for(tree)
    words, drawer = answers.words, drawer_for(tree, answers)
    path: list[int] = []
    for node in tree.nodes:
        del path[node.depth :]
        lines = [] if path else [answers.title]
        for note in () if path else edit_lines(tree.edited_in_view, words):
            lines += textwrap.wrap(note, _LINE)
        lines.append(answers.text(node.value))
        if tree.provenance == "both" and node.observed:
            observed = answers.observed_figure(node.value, node.observed)
            lines.append(words.say("observed {value}", value=observed))
        lines += drawer.notes(node)
        if node.is_end:
            lines += map(" ".join, answers.other_shares(node.value))
        if node.is_end and node.n_leaves > 1:
            lines.append(words.say("[{count} leaves folded]", count=words.count(node.n_leaves)))
        elif node.is_end and answers.names_answer:
            lines.append(f"→ {answers.answer_name(node.value)}")
        branch = textwrap.wrap(phrase(node.condition, words), _LINE) if node.condition else []
        yield _NodeBox(node.node, lines, answers.colour(node.value), path[-1] if path else None, branch)
        path.append(node.node)


def pictured(
    model: Model,
    *,
    max_leaves: int | None = None,
    counts: bool = False,
    intervals: bool = False,
    leaf_numbers: bool = False,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Description | Card:
    """What every format of picture draws. These are their options."""
    extras = NodeExtras(counts, intervals, leaf_numbers)
    style = style_for(model, lang, names, units)
    if model.family == "scorecard" and not any(extras):
        return describe_card(model, style)
    return describe_tree(model, max_leaves, style, extras)


def to_svg(shown: Description | Card) -> str:
    return picture_svg(picture_of(shown))


def to_dot(tree: Description) -> str:
    lines = [
        "digraph tree {",
        "  ordering=out",
        f'  node [shape=box, style="rounded,filled", color="{FAINT}", fontname="Helvetica", fontsize=12]',
        f'  edge [color="{FAINT}", fontcolor="{INK}", fontname="Helvetica", fontsize=11]',
    ]
    for card in _cards(tree):
        colours = f'fillcolor="{card.fill}", fontcolor="{ink_on(card.fill)}"'
        lines.append(f"  n{card.node} [label={_dot_label(card.lines)}, {colours}]")
        if card.parent is not None:
            branch = _dot_label([f" {line} " for line in card.branch])  # Clear of the arrow.
            lines.append(f"  n{card.parent} -> n{card.node} [label={branch}]")
    return "\n".join([*lines, "}\n"])


def _dot_label(lines: list[str]) -> str:
    """Graphviz reads both backslashes and HTML entities in a label."""
    escaped = (re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in lines)
    return '"' + r"\n".join(escaped) + '"'


def to_mermaid(tree: Description) -> str:
    lines, styles = ["flowchart TD"], []
    for card in _cards(tree):
        arrow = "" if card.parent is None else f"n{card.parent} -->|{_mermaid_label(card.branch)}| "
        lines.append(f"  {arrow}n{card.node}({_mermaid_label(card.lines)})")
        styles.append(f"  style n{card.node} fill:{card.fill},color:{ink_on(card.fill)},stroke:{FAINT}")
    text = "\n".join([*lines, *styles, ""])
    if len(tree.nodes) - 1 > _MERMAID_EDGES or len(text) > _MERMAID_CHARACTERS:
        raise BocageError(
            f"The tree is too large for Mermaid, which draws {_MERMAID_EDGES} branches and "
            f"{_MERMAID_CHARACTERS:,} characters at most. Fold it, with ",
            Setting("max_leaves", 20),
            ".",
        )
    return text


def _mermaid_label(lines: list[str]) -> str:
    """Mermaid reads HTML, Markdown, mathematics and icons in a label, so their marks go as entities."""
    marks = re.compile(r"""["#$&*:;<>\\_`|~]|%(?=%)|\](?=\()""")
    return '"' + "<br>".join(marks.sub(lambda mark: f"#{ord(mark[0])};", line) for line in lines) + '"'
