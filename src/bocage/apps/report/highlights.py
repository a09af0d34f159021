"""The findings with which a report opens, in plain sentences."""

from dataclasses import dataclass, replace

from bocage.apps.report.contents import ModelStudies, ReportContents, by_importance
from bocage.apps.web.size_slider import FEWEST_ROWS
from bocage.model.record import READABLE, Source
from bocage.study.base.refits import Basis
from bocage.study.base.scores import still_ranks
from bocage.study.compare.comparison import ComparedModel
from bocage.study.describe.rules import Figures, Leaf
from bocage.views.drawing.colour_scale import ColourScale, output_colour
from bocage.views.drawing.palette import PAPER, blend, ink_on
from bocage.views.language.phrases import clauses, named, phrase, source_name
from bocage.views.language.score_names import basis_name, basis_notes, drift_lines, top_share
from bocage.views.language.wording import Wording
from bocage.views.text.policy import outcome_sentence, policy_sentence

#: A segment is large if it holds this share of the rows, this part of an even share, or this many rows.
_LEAST_SHARE, _LEAST_OF_EVEN, _ENOUGH_ROWS = 0.02, 0.5, 400
#: A rare class may live in a sliver of a large table, but a sliver says little of a number.
_SLIVER = 0.01
#: A first question that fewer resamples ask first is unstable.
_STEADY = 0.7
_MOST_CLASSES, _MOST_LISTED = 3, 3


@dataclass(frozen=True)
class Highlight:
    """A large segment that stands out."""

    heading: str
    figure: str
    #: In pieces that are best not broken.
    rule: list[str]
    detail: str
    fill: str
    ink: str
    #: In the tree that is shown, if it is there.
    node: int | None


@dataclass(frozen=True)
class ReportHeader:
    """All that stands above the tree."""

    kind: str
    sentences: list[str]
    basis: str
    caption: str
    highlights: list[Highlight]
    cautions_heading: str
    cautions: list[str]


def header(contents: ModelStudies, answers: ColourScale) -> ReportHeader:
    words, basis = answers.words, contents.evaluation.basis
    kinds = {
        "tree": words.say("Decision tree"),
        "scorecard": words.say("Scorecard"),
        "forest": words.say("Random forest"),
        "boosting": words.say("Gradient boosting"),
    }
    rows = words.rows(contents.rows.data.n_rows)
    source = given_source(contents) if contents.has_test else basis.source
    scored = scored_on(contents, basis, words)
    useful = _beats_average(contents)
    performance = _performance(contents, answers, source) if useful else []
    return ReportHeader(
        kind=f"{kinds[contents.rows.model.family]} · {rows}",
        sentences=[_what_it_predicts(contents, words), *performance, *_policy(contents, source, words)],
        basis=f"{words.say('Scores: {basis}.', basis=scored)} {refits_note(contents, words)}".rstrip(),
        caption=answers.format.title(),
        highlights=_highlights(contents, answers) if useful and isinstance(contents, ReportContents) else [],
        cautions_heading=words.say("Take care"),
        cautions=_cautions(contents, words),
    )


def sample_note(count: int | None, words: Wording) -> str:
    if count is None:
        return ""
    return words.say("Measured on a random sample of {count} rows.", count=words.count(count))


def refits_note(contents: ModelStudies, words: Wording) -> str:
    """Test rows are never sampled, nor those that a tree or a scorecard is scored on."""
    return (
        ""
        if contents.has_test or contents.rows.model.family in READABLE
        else sample_note(contents.refits_sample, words)
    )


def shown_node(contents: ReportContents, leaf: Leaf) -> int | None:
    return next(iter((contents.slider.own == leaf.node).nonzero()[0].tolist()), None)


def given_source(contents: ModelStudies) -> Source:
    """What to call the rows that the rules were checked on."""
    if contents.rows.is_training:
        return "held-out" if contents.has_test else "training"
    return "supplied"


def scored_on(contents: ModelStudies, basis: Basis, words: Wording) -> str:
    """Studies cannot know that the rows given to them were the test rows."""
    return basis_name(replace(basis, source=given_source(contents)) if contents.has_test else basis, words)


def observed(contents: ReportContents, leaf: Leaf) -> Figures:
    """Those of training, if the tree holds them."""
    return leaf.supplied if contents.rules.provenance == "estimated" and leaf.supplied else leaf.training


def observed_source(contents: ReportContents, leaf: Leaf, figures: Figures) -> Source:
    """A distilled tree learns from the report's rows, whatever they are to the model that it mimics."""
    if figures is not leaf.training:
        return given_source(contents)
    return contents.rows.source if contents.fidelity else "training"


def overall(contents: ReportContents, output: int) -> float:
    """What all the rows showed that `observed` draws on."""
    root = contents.description.nodes[0].observed or contents.tree.task.baseline(contents.rows.data)
    whole = contents.rules.overall
    return float(root[output]) if whole is None else observed(contents, whole).value


def _beats_average(contents: ModelStudies) -> bool:
    return bool(contents.rows.model.used_columns) and contents.evaluation.scores["skill"].value > 0.0005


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
    comparison = next(iter(contents.comparisons), None)
    rivals = {one.kind: one for one in comparison.models[1:]} if comparison else {}
    first = words.say(
        "{where}, it removes {share} of the error made by always answering the average.",
        where=_where(source, words),
        share=_share(scores["skill"].value, words),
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
    fields = {key: answers.number(scores[key].value) for key in ("top", "overall")}
    fields["share"] = top_share(result.top, words)
    if result.label is None:
        text = words.say(
            "The {share} of rows that it ranks highest average {top}, against {overall} overall.", **fields
        )
    else:
        text = words.say(
            "Among the {share} of rows that it ranks highest, {top} have {target} = {label}, against "
            "{overall} overall.",
            target=words.name(result.task.target.name),
            label=words.label(result.label),
            **fields,
        )
    return [first, " ".join([*second, text])]


def _share(skill: float, words: Wording) -> str:
    return words.percent(skill, 1 if abs(skill) < 0.1 else 0)


def _against_line(line: ComparedModel, words: Wording) -> str:
    skill = line.scores["skill"].value
    if not skill > 0:
        return words.say("A linear model removes none.")
    share = _share(skill, words)
    if line.gain.high < 0:
        return words.say("A linear model removes only {share}.", share=share)
    if line.gain.low > 0:
        return words.say("A linear model does better, and removes {share}.", share=share)
    return words.say("A linear model removes {share}, a gap within chance.", share=share)


def _highlights(contents: ReportContents, answers: ColourScale) -> list[Highlight]:
    words, leaves = answers.words, contents.rules.leaves
    total = sum(observed(contents, leaf).rows for leaf in leaves)
    enough = _ENOUGH_ROWS if answers.classes else max(_ENOUGH_ROWS, _SLIVER * total)
    least = min(total * min(_LEAST_SHARE, _LEAST_OF_EVEN / len(leaves)), enough)
    least = max(least, min(3 * FEWEST_ROWS, total / len(leaves) / 2))
    large = [leaf for leaf in leaves if observed(contents, leaf).rows >= least]
    large.sort(key=lambda leaf: -observed(contents, leaf).value)
    if answers.by_class:
        best = {leaf.label: leaf for leaf in reversed(large)}
        chosen = sorted(best.values(), key=lambda leaf: -observed(contents, leaf).rows)[:_MOST_CLASSES]
        if order := answers.target.order:
            chosen.sort(key=lambda leaf: order.index(leaf.label))
        picks = [(words.say("Most often {label}", label=words.label(leaf.label)), leaf) for leaf in chosen]
    else:
        ends = [(words.say("Highest large segment"), 0), (words.say("Lowest large segment"), -1)]
        picks = [(heading, large[at]) for heading, at in ends if len(large) > 1]

    def highlight(heading: str, leaf: Leaf) -> Highlight:
        figures = observed(contents, leaf)
        index = answers.task.focus(leaf.label) or 0
        hue = blend(PAPER, output_colour(answers.task, index), 0.55)
        fill = hue if answers.by_class else answers.scale.colour(leaf.estimate)
        detail = words.say(
            "{rows} ({source}); overall {overall}",
            rows=words.rows(figures.rows),
            source=source_name(observed_source(contents, leaf, figures), words),
            overall=answers.number(overall(contents, index)),
        )
        rule = clauses([phrase(condition, words, _MOST_LISTED) for condition in leaf.rule], words)
        figure, node = answers.number(figures.value), shown_node(contents, leaf)
        return Highlight(heading, figure, rule, detail, fill, ink_on(fill), node)

    return [highlight(*pick) for pick in picks]


def _cautions(contents: ModelStudies, words: Wording) -> list[str]:
    result = contents.evaluation
    cautions, skill = (
        drift_lines(result.drift, result.basis.source, result.task, words),
        result.scores["skill"],
    )
    if not (_beats_average(contents) or still_ranks(result.drift)):
        cautions.append(
            words.say("This model is no better than always answering the average. Do not act on it.")
        )
    elif skill.low <= 0 < skill.value:
        cautions.append(words.say("The gain over always answering the average could be chance."))
    for leak in contents.leaks:
        cautions.append(
            words.say(
                "Possible leak: {column} alone removes {share} of the error. If it is known only afterwards, "
                "these scores will not hold.",
                column=words.name(leak.column),
                share=words.percent(leak.skill, 0),
            )
        )
    if (without := contents.rows.model.record.get("skill_without_leaks")) is not None:
        text = words.percent(without, 0)
        cautions.append(
            words.say("Without possible leaks, the same fit removes {share} of the error.", share=text)
        )
    if contents.left_out_leaks:
        text = named(contents.left_out_leaks, words)
        cautions.append(
            words.say("Left out for giving the target away by being missing: {columns}.", columns=text)
        )
    if contents.used_identifiers:
        text = named(contents.used_identifiers, words)
        cautions.append(words.say("The model uses what looks like an identifier: {columns}.", columns=text))
    if contents.left_out:
        cautions.append(
            words.say("Left out as identifiers: {columns}.", columns=named(contents.left_out, words))
        )
    if isinstance(contents, ReportContents):
        cautions += _tree_cautions(contents, words)
    return cautions + basis_notes(contents.evaluation.basis, words)


def _tree_cautions(contents: ReportContents, words: Wording) -> list[str]:
    cautions = _unstable(contents, words)
    if count := sum(leaf.contradicted for leaf in contents.rules.leaves):
        cautions.append(
            words.say_count(
                "{count} segment behaves clearly otherwise on the new rows than in training.",
                "{count} segments behave clearly otherwise on the new rows than in training.",
                count,
            )
        )
    return cautions


def _unstable(contents: ReportContents, words: Wording) -> list[str]:
    if contents.stability is None or len(contents.description.nodes) < 2:
        return []
    condition = contents.description.nodes[1].condition
    assert condition is not None
    if contents.stability.is_refined:
        # Its search often asks the same questions in another order, which changes nothing.
        share = contents.stability.questions[0].recurs
        sentence = words.say(
            "The first question, {question}, is unstable: only {share} of resamples ask it.",
            question=phrase(condition, words, _MOST_LISTED),
            share=words.percent(share, 0),
        )
        return [sentence] if share < _STEADY else []
    names = condition.column.formula.operands if condition.column.formula else (condition.column.name,)
    share = min(use.first for use in contents.stability.columns if use.column in names)
    if share >= _STEADY:
        return []
    sentence = words.say(
        "The first question, {question}, is unstable: only {share} of resamples start with that column.",
        question=phrase(condition, words, _MOST_LISTED),
        share=words.percent(share, 0),
    )
    return [sentence]
