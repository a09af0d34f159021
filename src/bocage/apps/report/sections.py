"""The report below the tree: each section with a sentence on how to read it."""

import math

from bocage.apps.report.attribution import points, refits_note, sample_note, scored_on
from bocage.apps.report.charts import depth_chart, pruning_chart
from bocage.apps.report.contents import ModelStudies, ReportContents
from bocage.apps.report.other_models import comparison_section, other_trees_section
from bocage.apps.report.parts import Section, left_off
from bocage.apps.report.rule_lists import RuleLister
from bocage.apps.report.segments import segments_section
from bocage.apps.web.size_slider import FEWEST_ROWS
from bocage.model.record import READABLE
from bocage.study.evaluate.breakdown import Breakdown
from bocage.study.stability.stability import SplitStability
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.score_names import group_name, measure_name
from bocage.views.language.wording import capital
from bocage.views.table import Cell, figure
from bocage.views.text.description import constraint_lines
from bocage.views.text.evaluation import groups_table, reversal_terms
from bocage.views.text.findings import finding_sentences
from bocage.views.text.importance import importance_table
from bocage.views.text.policy import policy_sentence, policy_table
from bocage.views.text.stability import questions_table, search_lines, uses_table

_MOST_GROUPS, _MOST_COLUMNS, _MOST_QUESTIONS = 100, 12, 12
_MOST_REVERSALS = 2


def sections(contents: ReportContents, answers: ColourScale, lister: RuleLister) -> list[Section]:
    """In the order of the page. A section is None where it has nothing to say."""
    found = (
        _decision(contents, answers),
        _constraints(contents, answers),
        segments_section(contents, answers, lister),
        _groups(contents, answers),
        _shapes(contents, answers),
        _importance(contents, answers),
        comparison_section(contents, answers),
        _size(contents, answers),
        _stability_of_a_model(contents, answers) or _stability_of_a_tree(contents, answers, lister),
        other_trees_section(contents, answers, lister),
        lister.section(),
    )
    return list(filter(None, found))


def card_sections(studies: ModelStudies, answers: ColourScale) -> list[Section]:
    makers = (_decision, _groups, _importance, comparison_section, _stability_of_a_model)
    return [section for make in makers if (section := make(studies, answers))]


def _decision(contents: ModelStudies, answers: ColourScale) -> Section | None:
    words, result, task = answers.words, contents.evaluation, contents.rows.model.task
    if task.decision is None or result.policy is None:
        return None
    table = policy_table(task, result.policy, words)
    table.caption = capital(scored_on(contents, result.basis, words))
    table.notes = list(filter(None, [refits_note(contents, words)]))
    terms = words.say(
        "To act on a row is to answer {label}. Recall is the share of that class that is caught, and "
        "precision the share of the rows acted on that are of it.",
        label=words.label(task.label(task.decision.output)),
    )
    lead = f"{policy_sentence(task, words)} {terms}"
    return Section("decision", words.say("What does the decision give?"), lead, [table])


def _constraints(contents: ReportContents, answers: ColourScale) -> Section | None:
    words = answers.words
    if not (lines := constraint_lines(contents.description, words)):
        return None
    return Section("constraints", words.say("Monotonic constraints"), " ".join(lines))


def _shapes(contents: ReportContents, answers: ColourScale) -> Section | None:
    words = answers.words
    if contents.fidelity or not (points := finding_sentences(contents.description, words)):
        return None
    lead = words.say(
        "Effects that reverse, or that depend on another column. Each was tested on the training rows."
    )
    return Section("shapes", words.say("What a straight line would miss"), lead, points=points)


def _size(contents: ReportContents, answers: ColourScale) -> Section | None:
    words = answers.words
    charts = []
    if contents.pruning is not None and len(contents.pruning) > 1:
        charts.append(pruning_chart(contents.pruning, words))
    if contents.depths is not None and len(contents.depths.depth) > 1:
        charts.append(depth_chart(contents.depths, sample_note(contents.refits_sample, words), words))
    lead = words.say(
        "A larger tree tends to fit its own rows better. The folds score each size on rows that were set "
        "aside in turn, against a single leaf; the band is one standard error. The best of these figures "
        "flatters, so it may be above the score at the top of this page."
    )
    return Section("size", words.say("Is it the right size?"), lead, charts=charts) if charts else None


def _groups(contents: ModelStudies, answers: ColourScale) -> Section | None:
    words, result = answers.words, contents.evaluation
    if (by := result.by) is None:
        return None
    large = [group for group in by.groups if group.rows >= FEWEST_ROWS]
    kept = sorted(large, key=lambda group: -group.rows)[:_MOST_GROUPS]
    groups = [group for group in large if group in kept]
    if groups and groups[0].condition.column.kind == "category":
        groups.sort(key=lambda group: -group.actual.value)
    table = groups_table(by, groups, answers.number, words)
    table.columns[-1] = table.columns[-1]._replace(page_head=capital(words.say("this model")))
    sentences = _group_sentences(by, words.say("this model"), answers)
    if contents.line and (line := contents.line.by):
        said = {group_name(line, group, words): group.predicted for group in line.groups}
        cells = (figure(said.get(group_name(by, group, words), math.nan), answers.number) for group in groups)
        table.add(words.say("straight line"), cells)
        sentences += _group_sentences(line, words.say("a straight line"), answers)
    table.put_last(1)
    table.caption = f"{capital(measure_name(result, words))} · {scored_on(contents, result.basis, words)}"
    table.notes = [*left_off(len(groups), len(large), words), refits_note(contents, words)]
    if hidden := len(by.groups) - len(large):
        fields = {"fewest": FEWEST_ROWS, "count": words.count(hidden)}
        table.notes.append(words.say("Groups of fewer than {fewest} rows are not shown: {count}.", **fields))
    lead = words.say(
        "The bar is what happened in each group, and the tick is what this model predicted. The straight "
        "line is a linear model of the same columns."
    )
    heading = words.say("By {column}", column=words.name(by.column))
    return Section("groups", heading, lead, [table], points=sentences)


def _group_sentences(by: Breakdown, model: str, answers: ColourScale) -> list[str]:
    """How close a model comes to the groups, and the worst pairs that it ranks the wrong way."""
    words, show = answers.words, answers.number
    text = words.say(
        "On average, {model} misses a group by {error}. Of {pairs} pairs of groups, {right} are in the right "
        "order.",
        model=model,
        error=points(by.mean_error, words) if answers.format.percent else show(by.mean_error),
        right=words.count(by.n_in_order),
        pairs=words.count(by.n_pairs),
    )
    for terms in reversal_terms(by, show, words)[:_MOST_REVERSALS]:
        text += " " + words.say(
            "It wrongly ranks {lower} ({said_lower}) above {higher} ({said_higher}): their actual figures "
            "are {true_lower} and {true_higher}.",
            **terms,
        )
    return [text]


def _importance(contents: ModelStudies, answers: ColourScale) -> Section | None:
    words, result = answers.words, contents.importance
    if not (columns := list(result.columns[:_MOST_COLUMNS])):
        return None
    table = importance_table(columns, lambda lost: points(lost, words), words)
    table.put_last(1)
    table.caption = capital(scored_on(contents, result.basis, words))
    table.notes = left_off(len(columns), len(result.columns), words)
    if result.basis.n_rows < (contents.tested or contents.rows).data.n_rows and not result.basis.n_folds:
        table.notes.append(sample_note(result.basis.n_rows, words))
    elif contents.rows.model.family not in READABLE:
        table.notes.append(refits_note(contents, words))
    lead = words.say(
        "The score lost is how many points of error removed this model loses when a column is shuffled. A "
        "column that is absent, or near zero, may still carry the same information as another. None of this "
        "proves a cause."
    )
    return Section("importance", words.say("Which columns matter?"), lead, [table])


def _stability_of_a_tree(
    contents: ReportContents, answers: ColourScale, lister: RuleLister
) -> Section | None:
    words, result = answers.words, contents.stability
    if result is None or not result.questions:
        return None

    def name(question: SplitStability) -> Cell:
        text, node = lister.condition(question.condition), contents.drawn_node(question.node)
        return Cell(text, items=lister.conditions(question.among), node=node)

    questions = sorted(result.questions, key=lambda one: one.depth)[:_MOST_QUESTIONS]
    table = questions_table(questions, words)
    table.columns[0] = table.columns[0]._replace(cells=list(map(name, questions)))
    table.notes = [words.say("Under each question are the conditions that lead to it.")]
    if len(questions) < result.n_questions:
        fields = {"shown": len(questions), "count": words.count(result.n_questions)}
        table.notes.append(words.say("These are {shown} of the first questions, out of {count}.", **fields))
    table.notes += [*search_lines(result, words), sample_note(contents.stability_sample, words)]
    lead = words.say(
        "The tree was grown again on {count} resamples of the rows. A question that nearly always recurs "
        "is stable, though only a score tells whether it is useful; one that seldom does is one of "
        "several ways to say the same thing, or chance.",
        count=words.count(result.n_resamples),
    )
    return Section("stability", words.say("Would other rows give the same tree?"), lead, [table])


def _stability_of_a_model(contents: ModelStudies, answers: ColourScale) -> Section | None:
    """An ensemble has no questions of its own to look for again, so its columns are shown."""
    words, result, model = answers.words, contents.stability, contents.rows.model
    if result is None or model.ensemble is None or not model.used_columns:
        return None
    table = uses_table([use for use in result.columns if use.used][:_MOST_COLUMNS], words.percent, words)
    table.notes = [*search_lines(result, words), sample_note(contents.stability_sample, words)]
    lead = words.say(
        "The model was fitted again on {count} resamples of the rows. The shorter the thin line, the "
        "less a column's part depends on which rows happened to be there.",
        count=words.count(result.n_resamples),
    )
    return Section("stability", words.say("Would other rows give the same model?"), lead, [table])
