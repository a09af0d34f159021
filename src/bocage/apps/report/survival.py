"""The report of a survival tree. It holds aggregates only, and runs no script."""

from typing import Any, cast

from bocage.apps.report.charts import Chart, chart_svg
from bocage.apps.report.parts import PageHeader, Section
from bocage.apps.report.rule_lists import RuleLister
from bocage.apps.report.writing import still_page
from bocage.apps.web.frame import ChartAxes, line
from bocage.model.folding import screenful
from bocage.study.base.held_out import bind_test, split_test
from bocage.study.base.result import Style
from bocage.study.base.rows import bind
from bocage.study.describe.extras import NodeExtras
from bocage.study.evaluate.breakdown import Grouping, read_by
from bocage.study.survival import (
    SurvivalDescription,
    SurvivalEvaluation,
    SurvivalRule,
    SurvivalRules,
    describe_tree,
    evaluate_rows,
    tree_rules,
)
from bocage.views.drawing.palette import FAINT, class_colour
from bocage.views.drawing.svg import tree_svg
from bocage.views.drawing.ticks import number_ticks
from bocage.views.language.phrases import source_name
from bocage.views.language.score_names import basis_name, basis_notes
from bocage.views.language.survival import FigureText, PrognosisWriter
from bocage.views.language.wording import Wording, capital
from bocage.views.table import Cell, Table
from bocage.views.text import survival_description, survival_rules
from bocage.views.text.survival_evaluation import groups_table

_MOST_RULES, _MOST_CURVES, _MOST_GROUPS = 100, 6, 100
_WIDTH, _HEIGHT = 640, 260


def render(
    model: Any, X: Any, y: Any, style: Style, title: str | None, *, test: Any, by: Any, **roles: Any
) -> str:
    rows = bind(model, X, y, **roles)
    tested = bind_test(model, rows.data, test, y, roles)
    scored, table = (rows, X) if tested is None else (tested, split_test(test, y)[0])
    grouping = None if by is None else Grouping(*read_by(by, table, scored.data))
    evaluation = evaluate_rows(scored, style, by=grouping)
    leaves = scored.model.leaves(scored.data.matrix, scored.data.threads)
    rules = tree_rules(scored.model, (scored.data, leaves, scored.is_training), style, _MOST_RULES)
    extras = NodeExtras(leaf_numbers=True)
    tree = cast(SurvivalDescription, describe_tree(rows.model, screenful(1), style, extras))
    writer = PrognosisWriter(tree.task, tree.horizon, words := Wording(style))
    title = title or words.say("How long until the event, in “{target}”?", target=writer.ratio.target)
    lister = RuleLister(words)
    header = _header(tree, rules, evaluation, writer, lister)
    sections = [_segments(rules, writer, lister), _curves(rules, writer), *_checks(evaluation, writer)]
    if lists := lister.section():
        sections.append(lists)
    return still_page(words, title, header, tree_svg(tree), sections)


def _header(
    tree: SurvivalDescription,
    rules: SurvivalRules,
    evaluation: SurvivalEvaluation,
    writer: PrognosisWriter,
    lister: RuleLister,
) -> PageHeader:
    words = writer.words

    def fact(leaf: SurvivalRule) -> dict[str, str]:
        found = leaf.supplied or leaf.training
        return {
            "leaf": str(leaf.node),
            "events": words.share_of(found.events, found.rows),
            "share": writer.share(found.survival).value,
            "time": writer.horizon,
        }

    sentences = [
        words.say(
            "Overall, {events} rows had the event, and survival at {time} is {share}.", **fact(rules.overall)
        )
    ]
    extremes = {}
    if tree.beats_average:
        first, last = rules.leaves[0], rules.leaves[-1]
        highest = words.say(
            "The predicted risk is highest in leaf {leaf}, where {events} rows had the event:", **fact(first)
        )
        lowest = words.say("It is lowest in leaf {leaf}, where {events} did:", **fact(last))
        extremes = {highest: lister.conditions(first.rule), lowest: lister.conditions(last.rule)}
    sentences += extremes
    if (concordance := evaluation.score.concordance.value) >= 0:
        sentences.append(
            words.say(
                "Of two rows, the tree picks the one that has the event first {share} of the time, against "
                "50% by chance: {basis}.",
                share=words.percent(concordance, 0),
                basis=basis_name(evaluation.basis, words),
            )
        )
    source = source_name("supplied" if rules.overall.supplied else "training", words)
    return PageHeader(
        kind=survival_description.title(tree, words),
        sentences=sentences,
        notes=[words.say("Source of the counts above: {source}.", source=source)],
        cautions_heading=words.say("Take care"),
        cautions=[*survival_description.cautions(tree, words), *basis_notes(evaluation.basis, words)],
        rules=extremes,
    )


def _add_figures(table: Table, heads: list[str], lines: list[list[FigureText]]) -> None:
    for head, column in zip(heads, zip(*lines, strict=True), strict=True):
        table.add(head, (Cell(one.value, note=one.interval) for one in column))


def _segments(rules: SurvivalRules, writer: PrognosisWriter, lister: RuleLister) -> Section:
    words, shown = writer.words, survival_rules.shown_leaves(rules, _MOST_RULES)
    listed, has_risk = [*shown, *[rules.overall] * (len(rules) > 1)], rules.provenance == "both"
    tables = []
    for source in ("training", "supplied") if rules.overall.supplied else ("training",):
        table = Table(words, capital(source_name(source, words)), own=len(shown))
        marks = (" !" * (leaf.contradicted and source == "supplied") for leaf in listed)
        table.add(
            words.say("leaf"), (f"{leaf.node or ''}{mark}" for leaf, mark in zip(listed, marks, strict=True))
        )
        conditions = (lister.conditions(leaf.rule) for leaf in listed)
        cells = (Cell(items=one) if one else words.say("all rows") for one in conditions)
        table.add(words.say("conditions"), cells, "text")
        if has_risk:
            table.add(words.say("risk"), (writer.ratio(leaf.risk) for leaf in listed))
        _add_figures(table, writer.heads, [writer.figures(getattr(leaf, source)) for leaf in listed])
        tables.append(table)
    tables[-1].notes += survival_rules.notes_of(rules, len(shown), words)
    return Section("segments", words.say("The leaves, by risk"), writer.key(has_risk), tables)


def _curves(rules: SurvivalRules, writer: PrognosisWriter) -> Section:
    words, times, shown = writer.words, rules.times, survival_rules.shown_leaves(rules, _MOST_CURVES)
    ticks = number_ticks(0, times[-1], words, 8), number_ticks(0, 1, words, 5, percent=True)
    frame = ChartAxes(_WIDTH, _HEIGHT, (0, times[-1]), (0, 1), *ticks)
    parts, key = [frame.axes(words.heading(rules.task.target.name), words.say("survival"), grid=True)], []
    for index, leaf in enumerate([*shown, rules.overall] if len(rules) > 1 else shown):
        curve, colour = (leaf.supplied or leaf.training).curve, class_colour(index) if leaf.node else FAINT
        parts.append(line(frame.path(times[: len(curve)], curve), colour, dashed=not leaf.node))
        key.append(
            (colour, words.say("leaf {number}", number=leaf.node) if leaf.node else words.say("all rows"))
        )
    heading = capital(source_name("supplied" if rules.overall.supplied else "training", words))
    lead = words.say(
        "The share of the rows that have not had the event yet, in the leaves of highest and lowest risk. A "
        "curve ends where its rows are no longer followed."
    )
    chart = Chart(heading, chart_svg(frame, heading, parts), key, "")
    return Section("curves", words.say("Kaplan-Meier curves"), lead, charts=[chart])


def _checks(result: SurvivalEvaluation, writer: PrognosisWriter) -> list[Section]:
    words, scores = writer.words, [result.score, *filter(None, [result.training])]
    table = Table(words)
    table.add("", (capital(source_name(score.source, words)) for score in scores), "label")
    _add_figures(table, writer.score_heads(), list(map(writer.scores, scores)))
    tables = [
        groups_table(result, one, writer, _MOST_GROUPS) for one in (result.calibration, result.groups) if one
    ]
    lead = words.say(
        "Survival as the tree predicts it, and as it turned out: {basis}.",
        basis=basis_name(result.basis, words),
    )
    return [
        Section("scores", words.say("How well it predicts"), writer.score_key(scores), [table]),
        Section("calibration", words.say("Predicted and actual survival"), lead, tables),
    ]
