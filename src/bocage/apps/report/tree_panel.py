"""The words around the tree: its slider, and the panel of each node."""

import math
from dataclasses import dataclass

import numpy as np

from bocage.apps.report.attribution import estimate_name, rows_name, sample_note, tree_source
from bocage.apps.report.charts import gain_chart
from bocage.apps.report.contents import ReportContents
from bocage.apps.report.rule_lists import MOST_ALONE, brief_question
from bocage.study.describe.description import ShownNode
from bocage.study.splits.candidates import Candidate, Splits
from bocage.views.drawing.layout import Layout
from bocage.views.drawing.palette import ACCENT, FAINT
from bocage.views.language.phrases import named, phrase, question_phrase
from bocage.views.language.values import weight_format
from bocage.views.language.wording import Wording
from bocage.views.table import Bars, Table
from bocage.views.text.splits import charge_note, why_not_best

_MOST_RIVALS, _MOST_CLASSES = 4, 4


@dataclass(frozen=True)
class NodePanel:
    """What the report shows of a chosen node."""

    node: int
    conditions: list[str]
    #: Each figure, and what it is.
    figures: list[tuple[str, str]]
    #: Its number among the segments, if it is one.
    segment: int | None
    #: What is said at the sizes at which the tree stops here, and at those at which it goes on.
    if_final: str
    if_asking: str
    chart: str
    rivals: Table | None


def wording(contents: ReportContents, layout: Layout) -> dict[str, str]:
    words, fidelity = layout.words, contents.fidelity
    lead = words.say(
        "Read from the top: each row follows the branch that describes it, down to its segment. Branch width "
        "shows rows, and figures are from training."
    )
    if layout.answers.provenance != "observed":
        lead = words.say(
            "Read from the top: each row follows the branch that describes it, down to its segment. Branch "
            "width shows rows. The coloured figures are the tree's estimates."
        )
    if fidelity:
        lead = words.say(
            "No one can read the whole model, so this tree mimics it, and reproduces {share} of the "
            "variation in its answers (cross-validated). Its estimates are the model's average answers.",
            share=words.percent(fidelity.r2, 0),
        )
    observed = words.say("With each is what was observed in the same rows.")
    return {
        "heading": words.say("A small tree that sums up the model") if fidelity else words.say("The tree"),
        "lead": lead,
        # Apart, since a phone's tree has no room for those figures.
        "observed": observed if layout.answers.provenance == "both" else "",
        "hint": words.say("Choose a node for its details."),
        "to_segment": words.say("See it among the segments."),
        "title": layout.answers.title,
        "size": words.say("Size"),
        "reset": words.say("Back to the model"),
        "zoom_in": words.say("Zoom in"),
        "zoom_out": words.say("Zoom out"),
        "fit": words.say("Fit"),
        "keys": words.say("Arrow keys move between nodes, Enter chooses one, and Space folds or unfolds it."),
        "map": words.say("Where the small tree's answers hold")
        if fidelity
        else words.say("Where each answer holds"),
        "plane": words.say("Map"),
        "steps": words.say("Staircase"),
        "node": words.say("Chosen node"),
    }


def size_captions(contents: ReportContents, words: Wording) -> list[str]:
    captions, own = [], contents.cross_validated
    for at, step in enumerate(contents.slider.steps):
        size = words.leaves(int(step.leaves[0]))
        if at != contents.slider.chosen:
            size = words.say("{leaves} (not the model)", leaves=size)
        elif not contents.fidelity:
            size = words.say("{leaves} (the model)", leaves=size)
        if at == contents.slider.chosen and own is not None:
            score = words.percent(own)
            size = words.say("{size}: {score} of the error removed, cross-validated", size=size, score=score)
        elif not math.isnan(step.cv_score):
            score = f"{words.percent(step.cv_score)} ± {words.fixed(100 * step.cv_error, 1)}"
            size = words.say(
                "{size}: trees of this size removed {score} of the error on rows set aside",
                size=size,
                score=score,
            )
        elif not math.isnan(step.train_score):
            score = words.percent(step.train_score)
            size = words.say("{size}: {score} of the error removed in training", size=size, score=score)
        if contents.tree.class_weights is not None and not math.isnan(step.train_score):
            size = words.say("{caption}, counting the class weights", caption=size)
        captions.append(size)
    return captions


def panels(contents: ReportContents, layout: Layout) -> list[NodePanel]:
    words = layout.words
    found = []
    for node in layout.tree.nodes:
        splits = contents.questions.get(node.node)
        splits = splits if splits and splits.chosen and splits.parent.impurity > 0 else None
        conditions = [phrase(condition, words, MOST_ALONE) for condition in node.rule] or [
            words.say("all rows")
        ]
        chart, rivals = (_chart(splits, words), _rivals(splits, contents, words)) if splits else ("", None)
        figures, segment = (
            _figures(node, contents, layout),
            contents.drawn_numbers.get(node.node),
        )
        notes = _notes(node.node, segment, contents, words)
        found.append(NodePanel(node.node, conditions, figures, segment, *notes, chart, rivals))
    return found


def _notes(node: int, segment: int | None, contents: ReportContents, words: Wording) -> tuple[str, str]:
    """`NodePanel.if_final` and `if_asking`."""
    slider = contents.slider
    n_leaves = slider.steps[slider.chosen].leaves[node]
    if n_leaves > 1:
        return words.say("At this size the tree stops here, but the model goes on."), ""
    beyond = words.say("The model does not ask this question. Only a larger tree does.")
    if n_leaves == 0:
        return words.say("Only a larger tree than the model has this segment."), beyond
    if segment is None:
        return words.say("This segment is final: the tree asks no more questions here."), beyond
    return words.say(
        "Segment {number} is final: the tree asks no more questions here.", number=segment
    ), beyond


def _figures(node: ShownNode, contents: ReportContents, layout: Layout) -> list[tuple[str, str]]:
    answers = layout.answers
    words, root = layout.words, layout.tree.nodes[0]
    shown, is_both = node.observed or node.value, answers.provenance == "both"
    figures = []
    if node.observed and answers.by_class:
        likeliest = np.argsort(shown)[::-1][:_MOST_CLASSES].tolist()
        if answers.target.order:
            likeliest.sort(key=answers.task.shown_outputs.index)
        for at in (at for at in likeliest if shown[at]):
            name = words.say("observed as {label}", label=words.label(answers.task.label(at)))
            figures.append((words.percent(shown[at]), name))
    elif node.observed and root.observed:
        figures.append((answers.figure(shown), words.say("observed") if is_both else answers.title))
        own, overall = shown[answers.output], root.observed[answers.output]
        if node.depth and overall > 0 and min(answers.span[0], own) >= 0:
            figures.append((f"{words.fixed(own / overall, 2)}×", words.say("the overall figure")))
    if answers.provenance != "observed":
        figures.append((answers.text(node.value), estimate_name(contents, words)))
    if answers.format.shows_weight and node.observed:
        figures.append((weight_format(root.weight, words)(node.weight), words.say("exposure")))
    rows = rows_name(tree_source(contents), words)
    share = words.say("{rows}, {share} of all", rows=rows, share=words.percent(node.rows / max(root.rows, 1)))
    return [*figures, (words.count(node.rows), share if node.depth else rows)]


def _chart(splits: Splits, words: Wording) -> str:
    """The curve of the node's own column or, if that has none, of its closest rival that does."""
    assert splits.chosen is not None
    own = splits.chosen.conditions[0]
    columns = {one.column: one.conditions[0].column for one in splits.candidates}
    for curve in sorted(splits.curves, key=lambda curve: curve.column != own.column.name):
        cut = own.high if curve.column == own.column.name else None
        if chart := gain_chart(curve, columns[curve.column], splits.parent.impurity, cut, words):
            return chart
    return ""


def _rivals(splits: Splits, contents: ReportContents, words: Wording) -> Table:
    assert splits.chosen is not None
    rivals = [one for one in splits.candidates if one.column != splits.chosen.column][:_MOST_RIVALS]
    questions = [splits.chosen, *rivals]
    impurity = splits.parent.impurity
    gains = [max(one.gain - one.charge, 0.0) / impurity for one in questions]
    bars = Bars(gains)
    decimals = 1 if max(gains) > 0.02 else 2

    def text(question: Candidate) -> str:
        if question is splits.chosen:
            return question_phrase(question.conditions, words, MOST_ALONE)
        return brief_question(
            question.conditions, words, is_private=contents.rare.named_by(question.conditions[0])
        )

    notes = [words.say("Gain is the share of this node's error that a question removes.")]
    if splits.chosen.is_best and (ties := tuple(one.conditions[0].column for one in rivals if one.is_best)):
        notes.append(words.say("Exactly as good: {columns}.", columns=named(ties, words)))
    if splits.looks_ahead and splits.rank != 1:
        notes.append(why_not_best(splits, words))
    notes += [*charge_note(questions, words), sample_note(contents.questions_sample, words)]
    table = Table(words, notes=notes, own=0)
    table.add(words.say("Its question, and the rivals"), map(text, questions), "text")
    table.add("", (bars.cell(gain, colour=FAINT if at else ACCENT) for at, gain in enumerate(gains)), "bar")
    table.add(words.say("gain"), (words.percent(gain, decimals) for gain in gains))
    return table
