"""The report of an effect tree. It holds aggregates only, and runs no script."""

from typing import Any, cast

import numpy as np

from bocage.apps.report.charts import Chart, chart_svg
from bocage.apps.report.parts import PageHeader, Section
from bocage.apps.report.rule_lists import RuleLister
from bocage.apps.report.writing import still_page
from bocage.apps.web.frame import ChartAxes, dot, line, padded
from bocage.study.base.held_out import named_roles, split_test
from bocage.study.base.result import Style
from bocage.study.base.rows import bind
from bocage.study.describe.description import describe_tree
from bocage.study.effect import EffectDescription, EffectEvaluation, evaluate_rows
from bocage.study.evaluate.breakdown import Grouping, read_by
from bocage.views.drawing.palette import ACCENT, FAINT, MAIN
from bocage.views.drawing.svg import tree_svg
from bocage.views.drawing.ticks import number_ticks
from bocage.views.language.effect import EffectWriter
from bocage.views.language.wording import Wording
from bocage.views.table import Bars, Cell, Table
from bocage.views.text.effect_description import contrast_cells, contrast_heads, gains_table, writer_for
from bocage.views.text.effect_evaluation import groups_table

_WIDTH, _HEIGHT = 460, 220


def render(
    model: Any, X: Any, y: Any, style: Style, title: str | None, *, test: Any, by: Any, **roles: Any
) -> str:
    """The scores are those of the `test` rows if there are any, and otherwise of `X`."""
    if test is not None:
        (X, y), roles = split_test(test, y), named_roles(roles)
    rows, words = bind(model, X, y, asked_only=True, **roles), Wording(style)
    result = evaluate_rows(rows, style, by=None if by is None else Grouping(*read_by(by, X, rows.data)))
    tree = cast(EffectDescription, describe_tree(rows.model, None, style))
    writer, lister = writer_for(tree, words), RuleLister(words)
    sections = [_segments(tree, writer, lister), *_gains(result, writer)] if tree.n_leaves > 1 else []
    if result.groups:
        lead = words.say("What the tree predicts in each group, beside what its two arms show.")
        heading = words.say("The effect by group")
        sections.append(Section("groups", heading, lead, [groups_table(result, writer)]))
    if lists := lister.section():
        sections.append(lists)
    header = PageHeader(
        kind=writer.title(),
        sentences=[writer.overall(), writer.variation(), *([writer.advice()] if tree.n_leaves == 1 else [])],
        notes=[
            words.say(
                "These are effects of the treatment only if it was assigned at random, and every column was "
                "known before it."
            )
        ],
        cautions_heading="",
        cautions=[],
    )
    title = title or words.say(
        "Who responds to “{treatment}”?", treatment=words.name(tree.experiment.treatment)
    )
    return still_page(words, title, header, tree_svg(tree), sections)


def _segments(tree: EffectDescription, writer: EffectWriter, lister: RuleLister) -> Section:
    words, is_higher = writer.words, tree.experiment.better == "higher"
    ends = sorted(
        (node for node in tree.nodes if node.is_end), key=lambda node: node.value, reverse=is_higher
    )
    effects = [node.measured.effect for node in ends]
    bars = Bars(bound for one in effects for bound in (one.value, one.low, one.high))
    arms = words.say("Each arm shows its outcome, and its rows in brackets.")
    table = Table(words, notes=[arms, writer.method(), writer.gain_threshold()])
    table.add(words.say("conditions"), (Cell(items=lister.conditions(node.rule)) for node in ends), "text")
    table.add(words.say("estimate"), (writer.values.bare(node.value[0]) for node in ends))
    table.add(
        words.say("treat"), (words.say("yes") if node.is_worth_treating else words.say("no") for node in ends)
    )
    cells = zip(*(contrast_cells(node.measured, writer) for node in ends), strict=True)
    for head, column in zip(contrast_heads(words), cells, strict=True):
        table.add(head, column)
    table.add("", (bars.cell(one.value, one.low, one.high) for one in effects), "bar minor")
    return Section("segments", words.say("The effect in each segment"), writer.sources(), [table])


def _gains(result: EffectEvaluation, writer: EffectWriter) -> list[Section]:
    words, curve, cost = writer.words, result.curve, result.experiment.cost
    up, across = padded([*curve.low, *curve.high, *curve.gain, cost]), (0.0, 1.02)
    ticks = number_ticks(*up, words, 6, percent=writer.values.percent)
    frame = ChartAxes(_WIDTH, _HEIGHT, across, up, number_ticks(*across, words, 6, percent=True), ticks)
    band = frame.path(np.append(curve.share, curve.share[::-1]), np.append(curve.high, curve.low[::-1]))
    parts = [
        frame.axes(words.say("share treated"), words.say("gain"), grid=True),
        f'<path d="{band}Z" fill="{MAIN}" opacity="0.16"/>',
        line(frame.path(curve.share, curve.at_random), FAINT, 1.5, dashed=True),
        line(frame.path(curve.share, curve.gain), MAIN, 2.2),
        *(dot(frame.at_x(x), frame.at_y(y), 3, MAIN) for x, y in zip(curve.share, curve.gain, strict=True)),
    ]
    key = [(MAIN, words.say("best estimates first")), (FAINT, words.say("in random order"))]
    if cost:
        parts.append(line(frame.path([0, 1], [0, cost]), ACCENT, 1.5, dashed=True))
        key.append((ACCENT, words.say("cost of treating")))
    heading = words.say("Uplift curve")
    chart = Chart(
        writer.basis(result.uplift), chart_svg(frame, heading, parts), key, words.say("With 95% intervals")
    )
    value = words.say("What each way of choosing rows gains, against treating no one.")
    shape = words.say(
        "The further the curve stands above the grey line, the better the tree tells who responds."
    )
    return [
        Section("gains", words.say("Whom to treat"), value, [gains_table(result.uplift, writer)]),
        Section("uplift", heading, shape, charts=[chart]),
    ]
