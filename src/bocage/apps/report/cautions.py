"""What a report's reader should know before acting on it."""

from bocage.apps.report.attribution import points
from bocage.apps.report.contents import ModelStudies, ReportContents
from bocage.apps.report.headlines import Headline
from bocage.model.record import score_in_view
from bocage.study.base.scores import still_ranks
from bocage.study.compare.rivals import is_clear_lead
from bocage.study.screening import Leak
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.phrases import named
from bocage.views.language.score_names import basis_notes, drift_lines, edit_lines, rival_name
from bocage.views.language.wording import Wording

#: A first question that fewer resamples ask is unstable.
_STEADY = 0.7


def cautions(contents: ModelStudies, answers: ColourScale) -> list[str]:
    words, result = answers.words, contents.evaluation
    found = drift_lines(result.drift, result.basis.source, result.task, words)
    found += edit_lines(score_in_view(contents.rows.model.record), words)
    found += _of_the_score(contents, words) + _better_model(contents, words) + _of_columns(contents, words)
    if isinstance(contents, ReportContents):
        found += [_tiny(contents, one, answers) for one in contents.headlines if one.is_tiny]
        found += _unstable(contents, words) + _contradicted(contents, words)
    return found + basis_notes(result.basis, words)


def _of_the_score(contents: ModelStudies, words: Wording) -> list[str]:
    skill = contents.evaluation.scores["skill"]
    if not (contents.beats_average or still_ranks(contents.evaluation.drift)):
        return [words.say("This model is no better than always answering the average. Do not act on it.")]
    if skill.low <= 0 < skill.value:
        return [words.say("The gain over always answering the average could be chance.")]
    return []


def _better_model(contents: ModelStudies, words: Wording) -> list[str]:
    leads = [(rival["gain"], rival_name(rival, words)) for rival in contents.rivals if rival["is_better"]]
    if (line := contents.line) and is_clear_lead(line.gain, line.scores["skill"].value):
        leads.append((line.gain.value, words.say("a linear model")))
    if not leads:
        return []
    gain, name = max(leads)
    text = words.say(
        "Another model does clearly better: {model} leads this one by {gain} of error removed.",
        model=name,
        gain=points(gain, words),
    )
    return [text]


def _of_columns(contents: ModelStudies, words: Wording) -> list[str]:
    model = contents.rows.model
    used = {model.schema.names[at] for at in model.used_inputs}
    found = [_leak(leak, words) for leak in contents.leaks if leak.column in used]
    if (without := model.record.get("skill_without_leaks")) is not None:
        share = words.percent(without)
        found.append(
            words.say("Without possible leaks, the same fit removes {share} of the error.", share=share)
        )
    for name in map(words.name, contents.left_out_leaks):
        found.append(
            words.say(
                "The column {name} was left out, since its being missing gives the answer away.", name=name
            )
        )
    if contents.used_identifiers:
        text = named(contents.used_identifiers, words)
        found.append(words.say("The model uses what looks like an identifier: {columns}.", columns=text))
    if contents.left_out:
        text = words.say_count(
            "The column {columns} was left out, since it names rows rather than describes them.",
            "The columns {columns} were left out, since they name rows rather than describe them.",
            len(contents.left_out),
            columns=named(contents.left_out, words),
        )
        found.append(text)
    return found


def _leak(leak: Leak, words: Wording) -> str:
    name = words.name(leak.column)
    if leak.when_filled:
        return words.say(
            "Possible leak: {column} is filled in for one class only. If it is known only afterwards, these "
            "scores will not hold.",
            column=name,
        )
    return words.say(
        "Possible leak: {column} alone removes {share} of the error. If it is known only afterwards, "
        "these scores will not hold.",
        column=name,
        share=words.percent(leak.skill, 0),
    )


def _tiny(contents: ReportContents, headline: Headline, answers: ColourScale) -> str:
    words, figures = answers.words, headline.figures
    text = words.say(
        "Segment {number}, shown above, is small: it holds {rows}, or {share} of all.",
        number=contents.segment_numbers[headline.leaf.node],
        rows=words.rows(figures.rows),
        share=words.percent(headline.share),
    )
    if not figures.low < figures.high:
        return text
    bounds = {"low": answers.number(figures.low), "high": answers.number(figures.high)}
    return f"{text} {words.say('Its true figure may lie anywhere from {low} to {high}.', **bounds)}"


def _contradicted(contents: ReportContents, words: Wording) -> list[str]:
    count = sum(leaf.contradicted for leaf in contents.rules.leaves)
    text = words.say_count(
        "{count} segment behaves clearly otherwise on the new rows than in training.",
        "{count} segments behave clearly otherwise on the new rows than in training.",
        count,
    )
    return [text] if count else []


def _unstable(contents: ReportContents, words: Wording) -> list[str]:
    """An ensemble has no first question, whatever the tree that mimics it asks."""
    if contents.stability is None or not contents.stability.questions:
        return []
    first = contents.stability.questions[0]
    column = first.condition.column
    if contents.stability.is_refined:
        # Its search often asks the same questions in another order, which changes nothing.
        share = first.recurs
        sentence = words.say(
            "The first question, about {name}, is unstable: only {share} of resamples ask it.",
            name=words.name(column),
            share=words.percent(share, 0),
        )
    else:
        names = column.formula.operands if column.formula else (column.name,)
        share = min(use.first for use in contents.stability.columns if use.column in names)
        sentence = words.say(
            "The first question, about {name}, is unstable: only {share} of resamples start with that "
            "column.",
            name=words.name(column),
            share=words.percent(share, 0),
        )
    return [sentence] if share < _STEADY else []
