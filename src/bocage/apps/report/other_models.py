"""The sections that set the model beside others: other kinds of model, and other trees of its size."""

from collections.abc import Sequence

from bocage.apps.report.attribution import points, refits_note, sample_note
from bocage.apps.report.contents import ModelStudies, ReportContents, by_importance
from bocage.apps.report.other_trees import OtherTrees
from bocage.apps.report.parts import Section
from bocage.apps.report.rule_lists import RuleLister, brief_question
from bocage.model.conditions import branches
from bocage.model.model import Model
from bocage.model.record import RivalRecord
from bocage.study.compare.comparison import Comparison
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.palette import FAINT
from bocage.views.language.phrases import named, skill_name
from bocage.views.language.score_names import basis_name, gain_verdict, rival_name, score_name
from bocage.views.language.wording import Wording, capital
from bocage.views.table import Bars, Cell, Table
from bocage.views.text.comparison import model_name, scores_table


def comparison_section(contents: ModelStudies, answers: ColourScale) -> Section | None:
    words, result = answers.words, contents.comparison
    if result is None:
        return None
    tables = [_baselines_table(result, words)]
    tables[0].notes.append(refits_note(contents, words))
    if contents.rivals:
        tables.append(_rivals_table(contents.rivals, words))
    if contents.skips_boosting:
        skipped = words.say("Boosting is left out: it would be slow with so many columns or classes.")
        tables[-1].notes.append(skipped)
    lead = words.say(
        "Each model is scored on the same rows. Error removed ({skill}) is 0% for always answering the "
        "average and 100% for never being wrong; the thin line is its 95% interval.",
        skill=skill_name(result.task.loss, words),
    )
    return Section("comparison", words.say("Would another model do better?"), lead, tables)


def _baselines_table(result: Comparison, words: Wording) -> Table:
    names = []
    for one in result.models:
        sampled = words.say("learnt from {count} rows", count=words.count(one.sampled)) if one.sampled else ""
        names.append(Cell(capital(model_name(one, result, words)), note=sampled))
    names[0] = Cell(names[0].text, note=words.say("this model"))
    skills = [one.scores["skill"] for one in result.models]
    bars = Bars(max(bound, -0.1) for skill in skills for bound in (skill.value, skill.high))
    heads = {key: score_name(key, result, words) for key in ("accuracy", "mae", "top")}
    table = scores_table(result, names, heads, words.percent, bars, words)
    table.caption = capital(basis_name(result.models[0].basis, words))
    return table


def _rivals_table(rivals: Sequence[RivalRecord], words: Wording) -> Table:
    """On a sample, only the gaps are given, since the model has another score there."""
    rivals = sorted(rivals, key=lambda rival: -rival["gain"])
    bars = Bars(bound for rival in rivals for bound in (rival["low"], rival["high"]))
    table = Table(words, words.say("Other kinds of model"))
    names = (Cell(capital(rival_name(rival, words)), note=rival["options"]) for rival in rivals)
    table.add(words.say("model"), names, "text")
    table.add("", (bars.cell(one["gain"], one["low"], one["high"], FAINT, tick=0.0) for one in rivals), "bar")
    gains = (
        Cell(points(one["gain"], words, has_sign=True), note=gain_verdict(one["low"], one["high"], words)[1])
        for one in rivals
    )
    table.add(words.say("against this model"), gains)
    table.notes.append(words.say("Each was fitted in a quick form, so a full fit may do better still."))
    if any(rival["sampled"] for rival in rivals):
        note = words.say(
            "To save time, each learnt from at most {count} rows, and was compared with this model on a "
            "sample of the unseen rows.",
            count=words.count(max(rival["n_rows"] for rival in rivals)),
        )
        table.notes.append(note)
    else:
        table.add(words.say("error removed"), (words.percent(rival["skill"]) for rival in rivals))
    return table


def other_trees_section(contents: ReportContents, answers: ColourScale, lister: RuleLister) -> Section | None:
    words, found = answers.words, contents.other_trees
    if found is None:
        return None
    how = words.say(
        "Other trees of its size were grown, each without one of its columns or from another first question."
    )
    verdict = words.say("None was found that is really different and does as well as this tree.")
    if found.n_as_good:
        verdict = words.say_count(
            "{count} of them does about as well as this tree, or better, so its questions are not the only "
            "way to describe the rows.",
            "{count} of them do about as well as this tree, or better, so its questions are not the only way "
            "to describe the rows.",
            found.n_as_good,
        )
    tables = [_trees_table(contents.tree, found, answers, lister)] if found.trees else []
    heading, lead = words.say("Is this the only good tree?"), f"{how} {verdict}"
    return Section("alternatives", heading, lead, tables, points=_column_sentences(found, words))


def _trees_table(own: Model, found: OtherTrees, answers: ColourScale, lister: RuleLister) -> Table:
    words, trees = answers.words, found.trees

    def against(gain: float) -> Cell:
        verdict = words.say("about as good")
        if abs(gain) > found.tolerance:
            verdict = gain_verdict(gain, gain, words)[1]
        return Cell(points(gain, words, has_sign=True), note=verdict)

    def columns(model: Model, without: Sequence[str] = ()) -> Cell:
        note = words.say("grown without {columns}", columns=named(without, words)) if without else ""
        return Cell(named(by_importance(model), words), note=note)

    names = [words.say("Other tree {number}", number=number) for number in range(1, len(trees) + 1)]
    questions = [brief_question(tree.first, words, is_private=tree.is_private) for tree in trees]
    table = Table(words, own=0)
    table.add("", [words.say("This tree"), *names], "label")
    first = lister.condition(branches(own.tree, own.schema, 0)[0])
    table.add(words.say("first question"), [first, *questions], "text")
    table.add(
        words.say("main columns"),
        [columns(own), *(columns(tree.model, tree.without) for tree in trees)],
        "text minor",
    )
    table.add(words.say("against this tree"), ["", *(against(tree.gain) for tree in trees)])
    shares = (words.percent(tree.disagreement) for tree in trees)
    table.add(words.say("answers that differ"), ["", *shares], "number minor")
    gaps = words.say(
        "The gaps are in error removed, on rows that were set aside. Up to {tolerance} counts as about as "
        "good.",
        tolerance=points(found.tolerance, words),
    )
    table.notes.append(gaps)
    if found.gap is not None:
        gap = answers.number(found.gap)
        table.notes.append(words.say("Two answers differ if they are more than {gap} apart.", gap=gap))
    if found.sampled:
        handicap = words.say(
            "The other trees learnt from that sample alone, which puts them at a disadvantage."
        )
        table.notes += [sample_note(found.sampled, words), handicap]
    return table


def _column_sentences(found: OtherTrees, words: Wording) -> list[str]:
    sentences = []
    if found.needed:
        names = words.either(list(map(words.name, found.needed)))
        sentences.append(
            words.say("A tree of this size does clearly worse without {columns}.", columns=names)
        )
    for group in found.interchangeable:
        names = words.both(list(map(words.name, group)))
        sentences.append(
            words.say("The columns {columns} can stand in for each other: one is enough.", columns=names)
        )
    return sentences
