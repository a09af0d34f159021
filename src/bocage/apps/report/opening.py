"""The findings with which a report opens, in plain sentences."""

from bocage.apps.report.attribution import given_source, refits_note, scored_on
from bocage.apps.report.cautions import cautions
from bocage.apps.report.contents import ModelStudies, by_importance
from bocage.apps.report.parts import PageHeader
from bocage.study.compare.comparison import ComparedModel
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.phrases import named
from bocage.views.language.score_names import top_share
from bocage.views.language.wording import Wording
from bocage.views.text.policy import outcome_sentence, policy_sentence


def header(contents: ModelStudies, answers: ColourScale) -> PageHeader:
    words, basis = answers.words, contents.evaluation.basis
    kinds = {
        "tree": words.say("Decision tree"),
        "scorecard": words.say("Scorecard"),
        "forest": words.say("Random forest"),
        "boosting": words.say("Gradient boosting"),
    }
    rows = words.rows(contents.rows.data.n_rows)
    source = given_source(contents) if contents.has_test else basis.source
    scored = words.say("Scores: {basis}.", basis=scored_on(contents, basis, words))
    performance = _performance(contents, answers, source) if contents.beats_average else []
    return PageHeader(
        kind=f"{kinds[contents.rows.model.family]} · {rows}",
        sentences=[_what_it_predicts(contents, words), *performance, *_policy(contents, source, words)],
        notes=[f"{scored} {refits_note(contents, words)}".rstrip()],
        cautions_heading=words.say("Take care"),
        cautions=cautions(contents, answers),
    )


def _what_it_predicts(contents: ModelStudies, words: Wording) -> str:
    model = contents.rows.model
    target = words.name(model.target.name)
    if not model.used_columns:
        return words.say("The model asks no question: it gives every row the same “{target}”.", target=target)
    columns = named([column.name for column in by_importance(model)], words)
    if model.family == "scorecard":
        return words.say(
            "The scorecard predicts “{target}” from {columns}, by adding up the points of {tables}.",
            target=target,
            columns=columns,
            tables=words.say_count("{count} table", "{count} tables", len(model.trees)),
        )
    if model.ensemble is not None:
        return words.say(
            "The model predicts “{target}” from {columns}, by combining {trees}.",
            target=target,
            columns=columns,
            trees=words.say_count("{count} tree", "{count} trees", len(model.trees)),
        )
    return words.say(
        "The tree predicts “{target}” from {columns}, by sorting the rows into {count} segments.",
        target=target,
        columns=columns,
        count=words.count(model.tree.n_leaves),
    )


def _where(source: str, words: Wording) -> str:
    seen = {
        "training": words.say("On the rows that it learnt from"),
        "supplied": words.say("On the rows supplied"),
    }
    return seen.get(source, words.say("On rows that it had not seen"))


def _policy(contents: ModelStudies, source: str, words: Wording) -> list[str]:
    task, policy = contents.rows.model.task, contents.evaluation.policy
    if policy is None:
        return []
    return [f"{policy_sentence(task, words)} {outcome_sentence(task, policy, _where(source, words), words)}"]


def _performance(contents: ModelStudies, answers: ColourScale, source: str) -> list[str]:
    words, result = answers.words, contents.evaluation
    scores = result.scores
    comparison = contents.comparison
    rivals = {one.kind: one for one in comparison.models[1:]} if comparison else {}
    first = words.say(
        "{where}, it removes {share} of the error made by always answering the average.",
        where=_where(source, words),
        share=words.percent(scores["skill"].value),
    )
    if "linear" in rivals:
        first += " " + _against_line(rivals["linear"], words)
    second = []
    if "accuracy" in scores and "average" in rivals and not result.policy:
        second.append(
            words.say(
                "It gives the right answer {own} of the time, against {usual} for always giving the same "
                "one.",
                own=words.percent(scores["accuracy"].value),
                usual=words.percent(rivals["average"].scores["accuracy"].value),
            )
        )
    overall = answers.number(scores["overall"].value)
    # The rest of the page gives the overall figure of the whole table.
    if contents.has_test or result.basis.n_rows < contents.rows.data.n_rows:
        overall = words.say(
            "{value} in the {rows} scored", value=overall, rows=words.rows(result.basis.n_rows)
        )
    else:
        overall = words.say("{value} overall", value=overall)
    if not result.task.adds_up:  # Every other figure on the page is a median or a quantile.
        overall = words.say("an average of {overall}", overall=overall)
    top = answers.number(scores["top"].value)
    fields = {"top": top, "overall": overall, "share": top_share(result.top, words)}
    if result.label is None:
        text = words.say(
            "The {share} of rows that it ranks highest average {top}, against {overall}.", **fields
        )
    else:
        text = words.say(
            "Of the {share} of rows that it finds likeliest to have {target} = {label}, {top} do, against "
            "{overall}.",
            target=words.name(result.task.target.name),
            label=words.label(result.label),
            **fields,
        )
    return [first, " ".join([*second, text])]


def _against_line(line: ComparedModel, words: Wording) -> str:
    skill = line.scores["skill"].value
    if not skill > 0:
        return words.say("A linear model removes none.")
    share = words.percent(skill)
    if line.gain.high < 0:
        return words.say("A linear model does worse, and removes {share}.", share=share)
    if line.gain.low > 0:
        return words.say("A linear model does better, and removes {share}.", share=share)
    return words.say("A linear model removes {share}, a gap within chance.", share=share)
