"""A tree's segments: the cards that open the report, and the table of them all."""

import math
from dataclasses import dataclass

from bocage.apps.report.attribution import (
    estimate_name,
    given_source,
    observed_source,
    rows_name,
    tree_source,
)
from bocage.apps.report.contents import ReportContents
from bocage.apps.report.headlines import Headline, observed
from bocage.apps.report.parts import Section, left_off
from bocage.apps.report.rule_lists import RuleLister
from bocage.apps.web.size_slider import FEWEST_ROWS
from bocage.model.record import Source
from bocage.study.describe.rules import Figures, Leaf
from bocage.views.drawing.colour_scale import ColourScale, output_colour
from bocage.views.drawing.palette import FAINT, PAPER, blend, ink_on
from bocage.views.language.score_names import span
from bocage.views.language.values import weight_format
from bocage.views.language.wording import Wording
from bocage.views.table import Bars, Cell, Table, figure


@dataclass(frozen=True)
class Highlight:
    """The card of a headline segment."""

    heading: str
    #: The segment's number, and its name.
    number: int
    name: str
    figure: str
    rule: tuple[str, ...]
    detail: str
    fill: str
    ink: str
    #: In the tree that is drawn.
    node: int


def highlights(contents: ReportContents, answers: ColourScale, lister: RuleLister) -> dict[str, object]:
    """The cards, with the words above them and beside their figures."""
    words = answers.words
    whose = words.say("These segments are those of the small tree below, which only sums up the model.")
    return {
        "caption": _caption(answers),
        "note": whose if contents.fidelity else "",
        "observed": words.say("observed"),
        "cards": [_highlight(contents, one, answers, lister) for one in contents.headlines],
    }


def _highlight(
    contents: ReportContents, one: Headline, answers: ColourScale, lister: RuleLister
) -> Highlight:
    words, leaf = answers.words, one.leaf
    output = answers.task.focus(leaf.label) or 0
    hue = blend(PAPER, output_colour(answers.task, output), 0.55)
    fill = hue if answers.by_class else answers.scale.colour(leaf.estimate)
    detail = words.say(
        "It holds {count} of the {total} {rows}. Over all {total}, the figure is {overall}.",
        total=words.count(round(one.figures.rows / one.share)),
        count=words.count(one.figures.rows),
        rows=rows_name(observed_source(contents, leaf, one.figures), words),
        overall=answers.number(_overall(contents, output)),
    )
    if contents.rules.provenance != "observed":
        detail += " " + _estimate_sentence(contents, answers.number(leaf.estimate), words)
    number = contents.segment_numbers[leaf.node]
    return Highlight(
        heading=_heading(one, words),
        number=number,
        name=words.say("Segment {number}", number=number),
        figure=answers.number(one.figures.value),
        rule=lister.conditions(leaf.rule),
        detail=detail,
        fill=fill,
        ink=ink_on(fill),
        node=contents.drawn_node(leaf.node),
    )


def _heading(one: Headline, words: Wording) -> str:
    if one.kind == "class":
        return words.say("Most often {label}", label=words.label(one.leaf.label))
    if one.least_rows is None:
        return words.say("The highest") if one.kind == "highest" else words.say("The lowest")
    rows = words.rows(one.least_rows)
    if one.kind == "highest":
        return words.say("The highest with {rows} or more", rows=rows)
    return words.say("The lowest with {rows} or more", rows=rows)


def _estimate_sentence(contents: ReportContents, estimate: str, words: Wording) -> str:
    if contents.fidelity:
        return words.say("The model's average answer here is {estimate}.", estimate=estimate)
    return words.say("The tree's estimate here is {estimate}.", estimate=estimate)


def _overall(contents: ReportContents, output: int) -> float:
    """What all the rows showed that `observed` draws on."""
    root = contents.description.nodes[0].observed or contents.tree.task.baseline(contents.rows.data)
    whole = contents.rules.overall
    return float(root[output]) if whole is None else observed(contents.rules, whole).value


def segments_section(contents: ReportContents, answers: ColourScale, lister: RuleLister) -> Section | None:
    words = answers.words
    if len(contents.rules.leaves) < 2:
        return None
    lead = words.say(
        "Each row falls in exactly one segment: the one whose conditions it all meets. Under each observed "
        "figure is its 95% interval. Lift is that figure over the overall one, and captured is the share of "
        "the total that this segment and the higher ones hold."
    )
    if answers.by_class:
        lead += " " + words.say("All of these are counted for the class that the segment answers.")
    heading = words.say("Segments of the small tree") if contents.fidelity else words.say("Segments")
    return Section("segments", heading, lead, [_table(contents, answers, lister)])


def _table(contents: ReportContents, answers: ColourScale, lister: RuleLister) -> Table:
    words, rules, numbers = answers.words, contents.rules, contents.segment_numbers
    leaves = [leaf for leaf in rules.leaves if leaf.node in numbers]
    seen = [observed(rules, leaf) for leaf in leaves]
    average = _overall(contents, answers.output)
    bars = Bars((one.value for one in seen), 0.0 if answers.format.percent else average)

    def number(leaf: Leaf) -> Cell:
        at = numbers[leaf.node]
        return Cell(str(at), at, node=contents.drawn_node(leaf.node), anchor=f"segment-{at}")

    def rule(leaf: Leaf) -> Cell:
        node = contents.drawn_node(leaf.node)
        is_drawn = contents.slider.own[node] == leaf.node
        note = "" if is_drawn else words.say("It lies inside a folded branch of the tree.")
        return Cell(items=lister.conditions(leaf.rule), node=node, note=note)

    def bar(leaf: Leaf, figures: Figures) -> Cell:
        colour, tick = answers.scale.colour(leaf.estimate), average
        if answers.by_class:
            colour, tick = output_colour(answers.task, answers.task.focus(leaf.label) or 0), math.nan
        return bars.cell(figures.value, colour=blend(colour, FAINT, 0.2), tick=tick)

    def value(figures: Figures | None, leaf: Leaf) -> Cell:
        if figures is None or (figures is leaf.supplied and figures.rows < FEWEST_ROWS):
            return Cell("–")
        note = span(figures.low, figures.high, answers.number, words)
        mark = "⚠ " if figures is leaf.supplied and leaf.contradicted else ""
        return figure(figures.value, lambda number: mark + answers.number(number), note)

    def lift(times: float) -> str:
        return "–" if math.isnan(times) else f"{words.fixed(times, 2)}×"

    def observed_in(source: Source) -> str:
        return words.say("observed in {rows}", rows=rows_name(source, words))

    notes = left_off(len(leaves), len(rules.leaves), words)
    table = Table(words, _caption(answers), notes, sortable=True)
    table.add(words.say("no."), map(number, leaves), "number rank")
    table.add(words.say("conditions"), map(rule, leaves), "text")
    if answers.by_class:
        table.add(words.say("answer"), (words.label(leaf.label) for leaf in leaves), "label")
    table.add("", map(bar, leaves, seen), "bar minor")
    if rules.provenance != "estimated":
        table.add(observed_in(tree_source(contents)), (value(leaf.training, leaf) for leaf in leaves))
    if leaves[0].supplied is not None:
        table.add(observed_in(given_source(contents)), (value(leaf.supplied, leaf) for leaf in leaves))
    if rules.provenance != "observed":
        table.add(estimate_name(contents, words), (figure(leaf.estimate, answers.number) for leaf in leaves))
    table.add(words.say("rows"), (figure(leaf.training.rows, words.count) for leaf in leaves))
    if answers.format.shows_weight:
        show = weight_format(sum(leaf.training.weight for leaf in rules.leaves), words)
        exposures = (figure(leaf.training.weight, show) for leaf in leaves)
        table.add(words.say("exposure"), exposures, "number minor")
    table.add(words.say("lift"), (figure(one.lift, lift) for one in seen), "number minor")
    captured = (figure(one.captured, lambda share: words.percent(share, 0)) for one in seen)
    table.add(words.say("captured"), captured, "number minor")
    if any(leaf.contradicted for leaf in leaves):
        table.notes.append(words.say("⚠ marks a segment that behaves clearly otherwise on the new rows."))
    return table


def _caption(answers: ColourScale) -> str:
    if answers.by_class:
        return answers.words.say("How often each segment's answer is right")
    return answers.format.title()
