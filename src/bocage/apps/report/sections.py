"""The report below the tree: each section with a sentence on how to read it."""

import math

from bocage.apps.report import checks
from bocage.apps.report.charts import depth_chart, pruning_chart
from bocage.apps.report.contents import ReportContents
from bocage.apps.report.highlights import given_source, observed, sample_note, shown_node
from bocage.apps.report.tables import (
    Bars,
    Cell,
    Section,
    Table,
    headings,
    left_off,
    more_button,
    number,
)
from bocage.apps.web.size_slider import FEWEST_ROWS
from bocage.study.describe.rules import Figures, Leaf
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.palette import FAINT, blend, class_colour
from bocage.views.language.phrases import rule_phrase, source_name
from bocage.views.language.score_names import span
from bocage.views.language.values import weight_format
from bocage.views.text import alternatives
from bocage.views.text.findings import finding_sentences


def sections(contents: ReportContents, answers: ColourScale) -> list[Section]:
    makers = (
        _segments,
        _shapes,
        _size,
        checks.comparison_section,
        checks.groups_section,
        checks.importance_section,
        checks.stability_section,
        checks.steady_columns_section,
        _alternatives,
    )
    return [section for make in makers if (section := make(contents, answers))]


def _segments(contents: ReportContents, answers: ColourScale) -> Section | None:
    words, every = answers.words, contents.rules.leaves
    if len(every) < 2:
        return None
    largest = {
        leaf.node
        for leaf in sorted(every, key=lambda leaf: -leaf.training.rows)[: 2 * (contents.most_splits + 1)]
    }
    leaves = [leaf for leaf in every if leaf.node in largest]
    checked = leaves[0].supplied is not None
    per_exposure = answers.task.measure == "rate"
    exposure = weight_format(sum(leaf.training.weight for leaf in every), words)
    origin = 0.0 if answers.classes else answers.average[0]
    bars = Bars((observed(contents, leaf).value for leaf in leaves), origin)

    def value(figures: Figures | None, leaf: Leaf) -> Cell:
        if figures is None or (figures is leaf.supplied and figures.rows < FEWEST_ROWS):
            return Cell("–")
        modelled = contents.fidelity and figures is leaf.training
        note = "" if modelled else span(figures.low, figures.high, answers.number, words)
        mark = "⚠ " if figures is leaf.supplied and leaf.contradicted and not contents.fidelity else ""
        return number(mark + answers.number(figures.value), figures.value, note)

    def row(leaf: Leaf) -> list[Cell]:
        figures = observed(contents, leaf)
        label = [Cell(words.label(leaf.label))] if answers.by_class else []
        colour = (
            class_colour(answers.classes.index(leaf.label)) if label else answers.scale.colour(figures.value)
        )
        return [
            Cell(rule_phrase(leaf.rule, words), node=shown_node(contents, leaf)),
            *label,
            bars.cell(
                figures.value,
                colour=blend(colour, FAINT, 0.2),
                tick=math.nan if answers.by_class else answers.average[-1],
            ),
            value(leaf.training, leaf),
            *([value(leaf.supplied, leaf)] if checked else []),
            number(words.count(leaf.training.rows), leaf.training.rows),
            *([number(exposure(leaf.training.weight), leaf.training.weight)] if per_exposure else []),
            number("–" if math.isnan(figures.lift) else f"{words.fixed(figures.lift, 2)}×", figures.lift),
            number(words.percent(figures.captured, 0), figures.captured),
        ]

    given = words.say("actual") if contents.fidelity else source_name(given_source(contents), words)
    heads = headings(
        (words.say("segment"), "text"),
        *([(words.say("answer"), "label")] if answers.by_class else []),
        ("", "bar minor"),
        (words.say("model") if contents.fidelity else source_name("training", words), "number"),
        *([(given, "number")] if checked else []),
        (words.say("rows"), "number"),
        *([(words.say("exposure"), "number minor")] if per_exposure else []),
        (words.say("lift"), "number minor"),
        (words.say("captured"), "number minor"),
    )
    lead = words.say(
        "Each row falls in exactly one segment. Under each figure is its 95% interval. Lift is the figure "
        "over the overall one, and captured is the share of the total that this segment and the higher ones "
        "hold."
    )
    caption = words.say("How often each segment's answer is right") if answers.by_class else answers.title
    notes = left_off(len(leaves), len(every), words)
    table = Table(
        heads, list(map(row, leaves)), caption, notes, sortable=True, more=more_button(len(leaves), words)
    )
    return Section("segments", words.say("Segments"), lead, [table])


def _shapes(contents: ReportContents, answers: ColourScale) -> Section | None:
    words = answers.words
    if contents.fidelity or not (points := finding_sentences(contents.description, words)):
        return None
    lead = words.say("Effects that reverse, or that hold for some rows only. Figures are from training.")
    return Section("shapes", words.say("What a straight line would miss"), lead, points=points)


def _size(contents: ReportContents, answers: ColourScale) -> Section | None:
    words = answers.words
    charts = []
    if contents.pruning is not None and len(contents.pruning) > 1:
        charts.append(pruning_chart(contents.pruning, words))
    if contents.depths is not None and len(contents.depths.depth) > 1:
        charts.append(depth_chart(contents.depths, sample_note(contents.refits_sample, words), words))
    lead = words.say(
        "A larger tree always fits its own rows better. The cross-validated score comes from rows that were "
        "set aside in turn, and tells what to expect on new ones; its band is one standard error. The score "
        "at the top of this page also repeats the choice of size, so it can be a little lower."
    )
    return Section("size", words.say("Is it the right size?"), lead, charts=charts) if charts else None


def _alternatives(contents: ReportContents, answers: ColourScale) -> Section | None:
    words, found = answers.words, contents.alternatives
    if found is None or len(found.trees) < 2:
        return None
    names, *lines = alternatives.table(found, words)
    kinds = ["label", "text", "text minor", *["number minor"] * (len(names) - 5), "number", "number"]
    notes = alternatives.findings(found, words)
    table = Table(
        headings(*zip(names, kinds, strict=True)),
        [list(map(Cell, line)) for line in lines],
        notes=notes,
        own=0,
    )
    lead = alternatives.headline(found, words).replace("\n", " ")
    return Section("alternatives", words.say("Is this the only good tree?"), lead, [table])
