"""The report below the tree: each section with a sentence on how to read it."""

import math
from dataclasses import dataclass, field

from bocage.apps.report.charts import Chart, depth_chart, pruning_chart
from bocage.apps.report.contents import ModelStudies, ReportContents
from bocage.apps.report.highlights import (
    given_source,
    observed,
    observed_source,
    overall,
    refits_note,
    sample_note,
    scored_on,
    shown_node,
)
from bocage.apps.web.size_slider import FEWEST_ROWS
from bocage.study.compare.comparison import Comparison
from bocage.study.describe.rules import Figures, Leaf
from bocage.views.drawing.colour_scale import ColourScale, output_colour
from bocage.views.drawing.palette import FAINT, blend
from bocage.views.language.phrases import rule_phrase, skill_name, source_name
from bocage.views.language.score_names import basis_name, measure_name, score_name, span
from bocage.views.language.values import weight_format
from bocage.views.language.wording import Wording, capital
from bocage.views.table import Bars, Cell, Table, figure
from bocage.views.text import alternatives
from bocage.views.text.comparison import model_name, scores_table
from bocage.views.text.description import constraint_lines
from bocage.views.text.evaluation import groups_table
from bocage.views.text.findings import finding_sentences
from bocage.views.text.importance import importance_table
from bocage.views.text.policy import policy_sentence, policy_table
from bocage.views.text.stability import questions_table, search_lines, uses_table

_MOST_GROUPS, _MOST_COLUMNS, _MOST_QUESTIONS = 100, 12, 12


@dataclass(frozen=True)
class Section:
    """A heading and a sentence on how to read it, over tables, charts or a list."""

    id: str
    heading: str
    lead: str
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    points: list[str] = field(default_factory=list)


def sections(contents: ReportContents, answers: ColourScale) -> list[Section]:
    makers = (
        _decision,
        _constraints,
        _segments,
        _shapes,
        _size,
        _comparison,
        _groups,
        _importance,
        _stability,
        _alternatives,
    )
    return [section for make in makers if (section := make(contents, answers))]


def card_sections(studies: ModelStudies, answers: ColourScale) -> list[Section]:
    makers = (_decision, _comparison, _groups, _importance, _stability)
    return [section for make in makers if (section := make(studies, answers))]


def _left_off(shown: int, count: int, words: Wording) -> list[str]:
    text = words.say("These are the {shown} largest of {count}.", shown=shown, count=words.count(count))
    return [text] if shown < count else []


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


def _segments(contents: ReportContents, answers: ColourScale) -> Section | None:
    words, every = answers.words, contents.rules.leaves
    if len(every) < 2:
        return None
    by_size = sorted(every, key=lambda leaf: -leaf.training.rows)
    largest = {leaf.node for leaf in by_size[: 2 * (contents.most_splits + 1)]}
    leaves = [leaf for leaf in every if leaf.node in largest]
    seen = [observed(contents, leaf) for leaf in leaves]
    average = overall(contents, answers.output)
    bars = Bars((one.value for one in seen), 0.0 if answers.format.percent else average)

    def name(leaf: Leaf) -> Cell:
        return Cell(rule_phrase(leaf.rule, words), node=shown_node(contents, leaf))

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

    caption = answers.format.title()
    if answers.by_class:
        caption = words.say("How often each segment's answer is right")
    table = Table(words, caption, _left_off(len(leaves), len(every), words), sortable=True)
    table.add(words.say("segment"), map(name, leaves), "text")
    if answers.by_class:
        table.add(words.say("answer"), (words.label(leaf.label) for leaf in leaves), "label")
    table.add("", map(bar, leaves, seen), "bar minor")
    provenance, first = contents.rules.provenance, leaves[0]
    if provenance != "observed":
        table.add(words.say("estimate"), (figure(leaf.estimate, answers.number) for leaf in leaves))
        table.notes.append(
            words.say("The estimate is what the tree predicts. All other figures are observed.")
        )
    if provenance != "estimated":
        source = source_name(observed_source(contents, first, first.training), words)
        table.add(source, (value(leaf.training, leaf) for leaf in leaves))
    if first.supplied is not None:
        table.add(source_name(given_source(contents), words), (value(leaf.supplied, leaf) for leaf in leaves))
    table.add(words.say("rows"), (figure(leaf.training.rows, words.count) for leaf in leaves))
    if answers.format.shows_weight:
        show = weight_format(sum(leaf.training.weight for leaf in every), words)
        exposures = (figure(leaf.training.weight, show) for leaf in leaves)
        table.add(words.say("exposure"), exposures, "number minor")
    table.add(words.say("lift"), (figure(one.lift, lift) for one in seen), "number minor")
    captured = (figure(one.captured, lambda share: words.percent(share, 0)) for one in seen)
    table.add(words.say("captured"), captured, "number minor")
    lead = words.say(
        "Each row falls in exactly one segment. Under each figure is its 95% interval. Lift is the figure "
        "over the overall one, and captured is the share of the total that this segment and the higher ones "
        "hold."
    )
    return Section("segments", words.say("Segments"), lead, [table])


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
        "flatters, so the score at the top of this page allows for the choice among them."
    )
    return Section("size", words.say("Is it the right size?"), lead, charts=charts) if charts else None


def _comparison(contents: ModelStudies, answers: ColourScale) -> Section | None:
    words, results = answers.words, contents.comparisons
    if not results:
        return None
    skills = [one.scores["skill"] for result in results for one in result.models]
    bars = Bars(max(bound, -0.1) for skill in skills for bound in (skill.value, skill.high))
    tables = [_models_table(result, bars, words) for result in results]
    tables[0].caption = capital(tables[0].caption)
    tables[0].notes.append(refits_note(contents, words))
    for table in tables[1:]:
        table.caption = words.say(
            "Against other models, all fitted on a random sample of {count} rows: {basis}",
            count=words.count(contents.comparison_sample or 0),
            basis=table.caption,
        )
    if contents.skips_boosting:
        skipped = words.say("Boosting is left out: it would be slow with so many columns or classes.")
        tables[-1].notes.append(skipped)
    lead = words.say(
        "Each model is scored on the same rows. Error removed ({skill}) is 0% for always answering the "
        "average and 100% for never being wrong; the thin line is its 95% interval.",
        skill=skill_name(results[0].task.loss, words),
    )
    return Section("comparison", words.say("Would another model do better?"), lead, tables)


def _models_table(result: Comparison, bars: Bars, words: Wording) -> Table:
    names = []
    for one in result.models:
        sampled = words.say("learnt from {count} rows", count=words.count(one.sampled)) if one.sampled else ""
        names.append(Cell(capital(model_name(one, result, words)), note=sampled))
    heads = {key: score_name(key, result, words) for key in ("accuracy", "mae", "top")}
    table = scores_table(result, names, heads, words.percent, bars, words)
    table.caption = basis_name(result.models[0].basis, words)
    return table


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
    table.put_last(1)
    table.caption = f"{capital(measure_name(result, words))} · {scored_on(contents, result.basis, words)}"
    table.notes = [*_left_off(len(groups), len(large), words), refits_note(contents, words)]
    if hidden := len(by.groups) - len(large):
        fields = {"fewest": FEWEST_ROWS, "count": words.count(hidden)}
        table.notes.append(words.say("Groups of fewer than {fewest} rows are not shown: {count}.", **fields))
    lead = words.say(
        "The bar is what happened in each group, and the tick is what the model predicted. On average it "
        "misses a group by {error}, and it puts {right} of {pairs} pairs of groups in the right order.",
        error=answers.number(by.mean_error),
        right=words.count(by.n_in_order),
        pairs=words.count(by.n_pairs),
    )
    return Section("groups", words.say("By {column}", column=words.name(by.column)), lead, [table])


def _importance(contents: ModelStudies, answers: ColourScale) -> Section | None:
    words, result = answers.words, contents.importance
    used = [one for one in result.columns if one.impurity or one.permutation.value > 0]
    if not (columns := used[:_MOST_COLUMNS]):
        return None

    def points(lost: float) -> str:
        return words.say("{difference} pts", difference=words.fixed(100 * lost, 1))

    table = importance_table(columns, points, words)
    table.put_last(1)
    table.caption = capital(scored_on(contents, result.basis, words))
    table.notes = [*_left_off(len(columns), len(used), words), refits_note(contents, words)]
    lead = words.say(
        "How many points of error removed are lost when a column is shuffled. A column near zero does not "
        "help this model, though another may carry the same information. None of this proves a cause."
    )
    return Section("importance", words.say("Which columns matter?"), lead, [table])


def _stability(contents: ModelStudies, answers: ColourScale) -> Section | None:
    """An ensemble has no questions of its own to look for again, so its columns are shown."""
    words, result = answers.words, contents.stability
    if result is None or not (
        result.questions or (contents.rows.model.ensemble and contents.rows.model.used_columns)
    ):
        return None
    if result.questions:
        table = questions_table(sorted(result.questions, key=lambda one: one.depth)[:_MOST_QUESTIONS], words)
        heading = words.say("Would other rows give the same tree?")
        lead = words.say(
            "The tree was grown again on {count} resamples of the rows. A question that nearly always recurs "
            "is stable, though only a score tells whether it is useful; one that seldom does is one of "
            "several ways to say the same thing, or chance.",
            count=words.count(result.n_resamples),
        )
    else:
        table = uses_table([use for use in result.columns if use.used][:_MOST_COLUMNS], words.percent, words)
        heading = words.say("Would other rows give the same model?")
        lead = words.say(
            "The model was fitted again on {count} resamples of the rows. The shorter the thin line, the "
            "less a column's part depends on which rows happened to be there.",
            count=words.count(result.n_resamples),
        )
    table.notes = [*search_lines(result, words), sample_note(contents.stability_sample, words)]
    return Section("stability", heading, lead, [table])


def _alternatives(contents: ReportContents, answers: ColourScale) -> Section | None:
    words, found = answers.words, contents.alternatives
    if found is None or len(found.trees) < 2:
        return None
    table = alternatives.trees_table(found, words)
    table.notes = alternatives.findings(found, words)
    lead = alternatives.headline(found, words).replace("\n", " ")
    return Section("alternatives", words.say("Is this the only good tree?"), lead, [table])
