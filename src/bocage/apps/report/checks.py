"""The sections that put the model to the test: against others, by group, shuffled and resampled."""

from bocage.apps.report.contents import ReportContents
from bocage.apps.report.highlights import refits_note, sample_note, scored_on
from bocage.apps.report.tables import (
    Bars,
    Cell,
    Head,
    Section,
    Table,
    headings,
    left_off,
    more_button,
    number,
)
from bocage.apps.web.size_slider import FEWEST_ROWS
from bocage.study.compare.comparison import ComparedModel, Comparison
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.palette import ACCENT, FAINT, MAIN, PAPER, blend
from bocage.views.language import score_names
from bocage.views.language.phrases import rule_phrase, skill_name
from bocage.views.language.score_names import span
from bocage.views.language.wording import Wording, capital
from bocage.views.text.comparison import model_name
from bocage.views.text.stability import question_name, threshold_span

_MOST_GROUPS, _MOST_COLUMNS, _MOST_QUESTIONS = 100, 12, 12


def comparison_section(contents: ReportContents, answers: ColourScale) -> Section | None:
    words = answers.words
    if not contents.comparisons:
        return None
    skills = [one.scores["skill"] for result in contents.comparisons for one in result.models]
    bars = Bars(max(bound, -0.1) for skill in skills for bound in (skill.value, skill.high))
    tables = [
        _contest(result, contents, bars, words, second=bool(at))
        for at, result in enumerate(contents.comparisons)
    ]
    lead = words.say(
        "Each model is scored on the same rows. Error removed ({skill}) is 0% for always answering the "
        "average and 100% for never being wrong; the thin line is its 95% interval.",
        skill=skill_name(contents.comparisons[0].loss, words),
    )
    return Section("comparison", words.say("Would another model do better?"), lead, tables)


def _contest(
    result: Comparison, contents: ReportContents, bars: Bars, words: Wording, *, second: bool
) -> Table:
    first = result.models[0]
    key = "accuracy" if result.target.classes else "mae"
    keys = ([key] if key in first.scores else []) + ["top"]
    shows = [
        score_names.score_format(key, result.target, [one.scores[key] for one in result.models], words)
        for key in keys
    ]
    rows = []
    for one in result.models:
        skill = one.scores["skill"]
        sampled = words.say("learnt from {count} rows", count=words.count(one.sampled)) if one.sampled else ""
        verdict = "" if one is first else _verdict(one, words)
        rows.append(
            [
                Cell(capital(model_name(one, result, words)), note=sampled),
                bars.cell(skill.value, skill.low, skill.high, ACCENT if one is first else FAINT),
                Cell(words.percent(skill.value), note=verdict),
                *(Cell(show(one.scores[key].value)) for key, show in zip(keys, shows, strict=True)),
            ]
        )
    names = (score_names.score_name(key, result.loss, result.label, result.top, words) for key in keys)
    heads = headings(
        (words.say("model"), "text"),
        ("", "bar"),
        (words.say("error removed"), "number"),
        *((name, "number minor") for name in names),
    )
    caption = capital(score_names.basis_name(first.basis, words))
    if second:
        count = words.count(contents.comparison_sample or 0)
        caption = words.say(
            "Against ensembles, all fitted on a random sample of {count} rows: {basis}",
            count=count,
            basis=score_names.basis_name(first.basis, words),
        )
    notes = [] if second else [refits_note(contents, words)]
    if contents.skips_boosting and result is contents.comparisons[-1]:
        notes.append(words.say("Boosting is left out: it would be slow with so many columns or classes."))
    return Table(heads, rows, caption, notes, own=0)


def _verdict(rival: ComparedModel, words: Wording) -> str:
    if rival.gain.low > 0:
        return words.say("better")
    return words.say("worse") if rival.gain.high < 0 else words.say("within chance")


def groups_section(contents: ReportContents, answers: ColourScale) -> Section | None:
    words, result = answers.words, contents.evaluation
    if (by := result.by) is None:
        return None
    large = [group for group in by.groups if group.rows >= FEWEST_ROWS]
    kept = sorted(large, key=lambda group: -group.rows)[:_MOST_GROUPS]
    groups = [group for group in large if group in kept]
    if groups and groups[0].condition.column.kind == "category":
        groups.sort(key=lambda group: -group.actual.value)
    bars = Bars(bound for group in groups for bound in (group.actual.value, group.predicted))
    rows = [
        [
            Cell(score_names.group_name(by, group, words)),
            bars.cell(group.actual.value, colour=blend(MAIN, PAPER, 0.5), tick=group.predicted),
            number(
                answers.number(group.actual.value),
                group.actual.value,
                span(group.actual.low, group.actual.high, answers.number, words),
            ),
            number(answers.number(group.predicted), group.predicted),
            number(words.count(group.rows), group.rows),
        ]
        for group in groups
    ]
    column = words.name(by.column)
    names = (words.say("actual"), words.say("predicted"), words.say("rows"))
    heads = [Head(column, "text"), Head("", "bar minor"), *headings(*((name, "number") for name in names))]
    notes = left_off(len(groups), len(large), words)
    notes.append(refits_note(contents, words))
    if hidden := len(by.groups) - len(large):
        notes.append(
            words.say(
                "Groups of fewer than {fewest} rows are not shown: {count}.",
                fewest=FEWEST_ROWS,
                count=words.count(hidden),
            )
        )
    outcome = capital(score_names.outcome_name(result.target, result.label, words))
    caption = f"{outcome} · {scored_on(contents, result.basis, words)}"
    lead = words.say(
        "The bar is what happened in each group, and the tick is what the model predicted. On average it "
        "misses a group by {error}, and it puts {right} of {pairs} pairs of groups in the right order.",
        error=answers.number(by.mean_error),
        right=words.count(by.n_in_order),
        pairs=words.count(by.n_pairs),
    )
    table = Table(heads, rows, caption, notes, sortable=True, more=more_button(len(rows), words))
    return Section("groups", words.say("By {column}", column=column), lead, [table])


def importance_section(contents: ReportContents, answers: ColourScale) -> Section | None:
    words, result = answers.words, contents.importance
    used = [one for one in result.columns if one.impurity or one.permutation.value > 0]
    if not (columns := used[:_MOST_COLUMNS]):
        return None
    bars = Bars(bound for one in columns for bound in (one.permutation.value, one.permutation.high))
    rows = [
        [
            Cell(words.name(one.column)),
            bars.cell(
                one.permutation.value, one.permutation.low, one.permutation.high, blend(MAIN, PAPER, 0.3)
            ),
            Cell(words.say("{difference} pts", difference=words.fixed(100 * one.permutation.value, 1))),
            Cell(words.percent(one.impurity)),
        ]
        for one in columns
    ]
    heads = headings(
        (words.say("column"), "text"),
        ("", "bar"),
        (words.say("score lost"), "number"),
        (words.say("share of training gain"), "number minor"),
    )
    lead = words.say(
        "How many points of error removed are lost when a column is shuffled. A column near zero does not "
        "help this model, though another may carry the same information. None of this proves a cause."
    )
    notes = [*left_off(len(columns), len(used), words), refits_note(contents, words)]
    table = Table(heads, rows, capital(scored_on(contents, result.basis, words)), notes)
    return Section("importance", words.say("Which columns matter?"), lead, [table])


def stability_section(contents: ReportContents, answers: ColourScale) -> Section | None:
    words, result = answers.words, contents.stability
    if result is None or not result.questions:
        return None
    bars = Bars([1.0])
    rows = []
    for question in sorted(result.questions, key=lambda question: question.depth)[:_MOST_QUESTIONS]:
        among = (
            words.say("where {rule}", rule=rule_phrase(question.among, words, 3)) if question.among else ""
        )
        rows.append(
            [
                Cell(question_name(question, words), note=among),
                bars.cell(question.recurs, colour=blend(MAIN, PAPER, 0.3)),
                Cell(words.percent(question.recurs, 0)),
                Cell(threshold_span(question, words)),
            ]
        )
    heads = headings(
        (words.say("question"), "text"),
        ("", "bar"),
        (words.say("recurs"), "number"),
        (words.say("threshold, 9 times in 10"), "number minor"),
    )
    lead = words.say(
        "The tree was grown again on {count} resamples of the rows. A question that nearly always recurs is "
        "a fact about the data; one that seldom does is one of several ways to say the same thing, or "
        "chance.",
        count=words.count(result.n_resamples),
    )
    notes = [sample_note(contents.stability_sample, words)]
    return Section(
        "stability",
        words.say("Would other rows give the same tree?"),
        lead,
        [Table(heads, rows, notes=notes)],
    )


def steady_columns_section(contents: ReportContents, answers: ColourScale) -> Section | None:
    """An ensemble has no questions of its own to look for again."""
    words, result = answers.words, contents.stability
    if result is None or not contents.fidelity:
        return None
    columns = [use for use in result.columns if use.used][:_MOST_COLUMNS]
    bars = Bars(use.importance.high for use in columns)
    rows = [
        [
            Cell(words.name(use.column)),
            bars.cell(
                use.importance.median, use.importance.low, use.importance.high, blend(MAIN, PAPER, 0.3)
            ),
            Cell(span(use.importance.low, use.importance.high, words.percent, words)),
        ]
        for use in columns
    ]
    heads = headings(
        (words.say("column"), "text"), ("", "bar"), (words.say("share of training gain"), "number")
    )
    lead = words.say(
        "The model was fitted again on {count} resamples of the rows. The shorter the thin line, the less a "
        "column's part depends on which rows happened to be there.",
        count=words.count(result.n_resamples),
    )
    table = Table(heads, rows, notes=[sample_note(contents.stability_sample, words)])
    return Section("stability", words.say("Would other rows give the same model?"), lead, [table])
