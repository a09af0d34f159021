"""Words that say whose a figure is, and which rows it was measured on."""

from dataclasses import replace

from bocage.apps.report.contents import ModelStudies, ReportContents
from bocage.model.record import READABLE, Source
from bocage.study.base.refits import Basis
from bocage.study.describe.rules import Figures, Leaf
from bocage.views.language.score_names import basis_name
from bocage.views.language.values import signed
from bocage.views.language.wording import Wording


def sample_note(count: int | None, words: Wording) -> str:
    if count is None:
        return ""
    return words.say("This was measured on a random sample of {count} rows.", count=words.count(count))


def refits_note(contents: ModelStudies, words: Wording) -> str:
    """Test rows are never sampled, nor those that a tree or a scorecard is scored on."""
    is_whole = contents.has_test or contents.rows.model.family in READABLE
    return "" if is_whole else sample_note(contents.refits_sample, words)


def given_source(contents: ModelStudies) -> Source:
    """What to call the rows that the rules were checked on."""
    if contents.rows.is_training:
        return "held-out" if contents.has_test else "training"
    return "supplied"


def scored_on(contents: ModelStudies, basis: Basis, words: Wording) -> str:
    """Studies cannot know that the rows given to them were the test rows."""
    return basis_name(replace(basis, source=given_source(contents)) if contents.has_test else basis, words)


def tree_source(contents: ReportContents) -> Source:
    """A distilled tree learns from the report's rows, whatever they are to the model that it mimics."""
    return contents.rows.source if contents.fidelity else "training"


def observed_source(contents: ReportContents, leaf: Leaf, figures: Figures) -> Source:
    return tree_source(contents) if figures is leaf.training else given_source(contents)


def rows_name(source: Source, words: Wording) -> str:
    names = {"training": words.say("training rows"), "held-out": words.say("test rows")}
    return names.get(source, words.say("supplied rows"))


def estimate_name(contents: ReportContents, words: Wording) -> str:
    return words.say("the model's average answer") if contents.fidelity else words.say("the tree's estimate")


def points(difference: float, words: Wording, *, has_sign: bool = False) -> str:
    """A difference between two shares, in percentage points."""
    text = words.fixed(100 * difference, 1)
    return words.say("{difference} pts", difference=signed(text, difference) if has_sign else text)
