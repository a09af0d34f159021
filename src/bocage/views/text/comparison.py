"""One line per model; then, with groups, one column per model."""

from typing import Any

from bocage.study.compare.comparison import ComparedModel, Comparison
from bocage.task.selection import task_for
from bocage.views.drawing.palette import ACCENT, FAINT
from bocage.views.language import score_names
from bocage.views.language.phrases import skill_name, source_name
from bocage.views.language.score_names import Format, group_name, measure_name, outcome_name
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording, capital, printable
from bocage.views.plain import fields_of
from bocage.views.table import Bars, Cell, Table
from bocage.views.text.evaluation import by_title, reversal_lines, smaller_ones
from bocage.views.text.grid import grid, table_text

#: Past this many characters, the names of the models are too long to head columns.
_WIDEST_NAMES = 64


def model_name(model: ComparedModel, result: Comparison, words: Wording) -> str:
    if model.name is not None:
        return printable(model.name)
    plain = {"share": words.say("majority"), "mean": words.say("average"), "rate": words.say("average")}
    lines = {"brier": words.say("logistic model"), "poisson": words.say("Poisson regression")}
    name = {
        "tree": words.say("tree"),
        "scorecard": words.say("scorecard"),
        "forest": words.say("forest"),
        "boosting": words.say("boosting"),
        "average": plain.get(result.task.measure) or value_format(result.task, words).name(),
        "linear": lines.get(result.task.linear_loss, words.say("linear model")),
        "neighbours": words.say("nearest neighbours"),
        "groups": words.say("mean by {column}", column=words.name(model.by.column) if model.by else ""),
    }.get(model.kind, printable(model.kind))
    if model.number:
        name += f" {model.number}"
    return f"{name} ({', '.join(map(words.name, model.columns))})" if model.columns else name


def _tags(result: Comparison, words: Wording) -> list[str]:
    """Numbers that stand for the models in the table of groups, if their names will not fit."""
    width = sum(len(model_name(model, result, words)) for model in result.models)
    return [
        f"[{at + 1}]" if model.by and width > _WIDEST_NAMES else "" for at, model in enumerate(result.models)
    ]


def sources_differ(result: Comparison) -> bool:
    return len({model.basis.source for model in result.models}) > 1


def render(result: Comparison, words: Wording) -> str:
    first = result.models[0]
    basis = score_names.basis_name(first.basis, words)
    if sources_differ(result):
        basis = words.rows(first.basis.n_rows)
    title = words.say("Models for {target}: {basis}", target=words.name(result.task.target.name), basis=basis)
    parts = [title, _scores(result, words), "\n".join(_notes(result, words))]
    return "\n\n".join([*parts, _groups(result, words)] if first.by else parts)


def scores_table(
    result: Comparison, names: list[Cell], heads: dict[str, str], show: Format, bars: Bars, words: Wording
) -> Table:
    """`show` writes a skill, and `heads` names the other scores to give, of those that the task has."""
    table, models = Table(words, own=0), result.models
    skills = [model.scores["skill"] for model in models]
    verdicts = (score_names.gain_verdict(model.gain.low, model.gain.high, words) for model in models[1:])
    marks, phrases = zip(("", ""), *verdicts, strict=True)
    drawn = (
        bars.cell(one.value, one.low, one.high, FAINT if at else ACCENT) for at, one in enumerate(skills)
    )
    figures = (Cell(show(one.value), note=note) for one, note in zip(skills, phrases, strict=True))
    table.add("", names, "text", capital(words.say("model")))
    sizes = ["" if model.n_questions is None else words.count(model.n_questions) for model in models]
    if any(sizes):
        table.add(words.say("questions"), sizes)
    table.add("", drawn, "bar")
    table.add(skill_name(result.task.loss, words), figures, page_head=capital(words.say("error removed")))
    table.add_intervals(((one.low, one.high) for one in skills), show)
    table.add("", marks, page_head=None)
    for key in (key for key in heads if key in models[0].scores):
        scores = [model.scores[key] for model in models]
        write = score_names.score_format(key, result.task, scores, words)
        table.add(heads[key], (write(score.value) for score in scores), "number minor")
    if sources_differ(result):
        table.add("", (source_name(model.basis.source, words) for model in models), page_head=None)
    return table


def _scores(result: Comparison, words: Wording) -> str:
    heads = {
        "accuracy": words.say("accuracy"),
        "auc": "AUC",
        "mae": words.say("absolute error"),
        "top": words.say("best {share}", share=score_names.top_share(result.top, words)),
    }
    tagged = zip(_tags(result, words), result.models, strict=True)
    names = [Cell(f"{tag} {model_name(model, result, words)}".lstrip()) for tag, model in tagged]
    return table_text(scores_table(result, names, heads, words.fixed, Bars([]), words))


def _notes(result: Comparison, words: Wording) -> list[str]:
    first = result.models[0]
    marks = words.say("Against the first model, row by row: ▲ better, ▼ worse, ≈ within chance.")
    top = score_names.score_format("top", result.task, [one.scores["top"] for one in result.models], words)
    notes = [marks] if len(result.models) > 1 else []
    notes.append(
        words.say(
            "Best {share}: {outcome} in the rows that a model ranks highest, against {overall} in all rows.",
            share=score_names.top_share(result.top, words),
            outcome=outcome_name(result, words),
            overall=top(first.scores["overall"].value),
        )
    )
    notes += score_names.copies_lines(first.basis.n_copied, words)
    for model in result.models:
        lines = score_names.caveat_lines(model.basis.caveats, words)
        if model.sampled:
            lines.append(words.say("Learnt from a sample of {count} rows.", count=words.count(model.sampled)))
        notes += [_about(model, line, result, words) for line in lines]
    return notes


def _about(model: ComparedModel, sentence: str, result: Comparison, words: Wording) -> str:
    return f"{model_name(model, result, words)} – {sentence}"


def _groups(result: Comparison, words: Wording) -> str:
    pairs = [(model, model.by) for model in result.models if model.by]
    by = pairs[0][1]
    show = value_format(task_for(result.task.target), words).sized_for(
        group.actual.value for group in by.groups
    )
    names = [
        tag or model_name(model, result, words)
        for tag, model in zip(_tags(result, words), result.models, strict=True)
    ]
    rows = [[words.name(by.column), words.say("rows"), words.say("actual"), *names]]
    for at in score_names.shown_groups(by):
        group = by.groups[at]
        predicted = (show(own.groups[at].predicted) for _, own in pairs)
        rows.append(
            [group_name(by, group, words), words.count(group.rows), show(group.actual.value), *predicted]
        )
    rows += [[line] for line in smaller_ones(len(by.groups) - score_names.MOST_GROUPS, words)]
    in_order = (f"{words.count(own.n_in_order)}/{words.count(own.n_pairs)}" for _, own in pairs)
    rows += [
        [words.say("mean group error"), "", "", *(show(own.mean_error) for _, own in pairs)],
        [words.say("weighted by size"), "", "", *(show(own.weighted_error) for _, own in pairs)],
        [words.say("pairs in order"), "", "", *in_order],
    ]
    worst = [
        _about(model, line, result, words)
        for model, own in pairs
        for line in reversal_lines(own, show, words)[:1]
    ]
    title = by_title(measure_name(result, words), by, words)
    return "\n".join([title, grid(rows), *worst])


def columns(result: Comparison, words: Wording) -> dict[str, Any]:
    models = result.models
    table: dict[str, Any] = {
        "model": [model_name(model, result, words) for model in models],
        "source": [model.basis.source for model in models],
    }
    series = {key: [model.scores[key] for model in models] for key in models[0].scores}
    for key, scores in (series | {"gain": [model.gain for model in models]}).items():
        table[key] = [score.value for score in scores]
        table |= fields_of(scores, "low", "high", prefix=f"{key}_")
    if groups := [model.by for model in models if model.by]:
        table["group_error"] = [by.mean_error for by in groups]
        table["weighted_group_error"] = [by.weighted_error for by in groups]
        table["groups_in_order"] = [by.in_order for by in groups]
    return table
