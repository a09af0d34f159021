"""The findings of `describe`, as sentences."""

from bocage.model.conditions import Condition, Rule
from bocage.study.describe.description import Description
from bocage.study.describe.findings import Effect, OneSided, Reversal
from bocage.views.language.phrases import all_of, phrase
from bocage.views.language.values import ValueFormat, value_format
from bocage.views.language.wording import Wording, capital
from bocage.views.text.wrapping import wrap

_MOST_LISTED = 3
_LONGEST_CONTEXT = 70


def finding_sentences(tree: Description, words: Wording) -> list[str]:
    amounts = value_format(tree.task, words, (node.value[0] for node in tree.nodes if node.is_end))
    return [
        *(_reversal(finding, amounts, words) for finding in tree.reversals),
        *(_one_sided(finding, amounts, words) for finding in tree.one_sided),
    ]


def finding_lines(tree: Description, words: Wording) -> list[str]:
    lines = [line for text in finding_sentences(tree, words) for line in wrap(text, first="- ", later="  ")]
    return [words.say("What the training rows show that a straight line cannot:"), *lines] if lines else []


def _subject(effect: Effect, amounts: ValueFormat, words: Wording) -> str:
    if (label := amounts.task.label(effect.output)) is None:
        return amounts.target
    return words.say("the rate of {label}", label=words.label(label))


def _brief(condition: Condition, words: Wording) -> str:
    return phrase(condition, words, _MOST_LISTED)


def _place(context: Rule, rows: int, words: Wording) -> str:
    """A long rule would bury the finding, and the tree above shows it."""
    rule = all_of([_brief(condition, words) for condition in context], words)
    if len(rule) <= _LONGEST_CONTEXT:
        return words.say("where {rule}", rule=rule)
    return words.say("in a branch of {count} rows", count=words.count(rows))


def _move(effect: Effect, amounts: ValueFormat, words: Wording) -> str:
    before, after = effect.values
    fields = {"before": amounts(before), "after": amounts(after), "side": phrase(effect.sides[1], words)}
    if after > before:
        return words.say("rises from {before} to {after} once {side}", **fields)
    return words.say("falls from {before} to {after} once {side}", **fields)


def _reversal(finding: Reversal, amounts: ValueFormat, words: Wording) -> str:
    first, second = finding.effects
    moves = [_move(effect, amounts, words) for effect in finding.effects]
    name = words.name(first.sides[0].column)
    places = {_place(effect.context, effect.rows, words) for effect in finding.effects}
    if first.context and first.context == second.context and len(places) == 1:
        name += f" ({places.pop()})"
    else:
        moves = [
            f"{move} ({_place(effect.context, effect.rows, words)})" if effect.context else move
            for move, effect in zip(moves, finding.effects, strict=True)
        ]
    return words.say(
        "The effect of {name} reverses: {subject} {first}, but {second}.",
        name=name,
        subject=_subject(first, amounts, words),
        first=moves[0],
        second=moves[1],
    )


def _one_sided(finding: OneSided, amounts: ValueFormat, words: Wording) -> str:
    more, less = finding.effects
    # Both sides are named, since one column's "else" may be only a part of its range.
    text = words.say(
        "The effect of {name} depends on {other}: if {first}, {subject} is {a} when {left} and {b} when "
        "{right}; if {second}, it is {c} and {d}.",
        name=words.name(more.sides[0].column),
        other=words.name(finding.sides[0].column),
        subject=_subject(more, amounts, words),
        first=_brief(finding.sides[0], words),
        second=_brief(finding.sides[1], words),
        left=_brief(more.sides[0], words),
        right=_brief(more.sides[1], words),
        **dict(zip("abcd", map(amounts, (*more.values, *less.values)), strict=True)),
    )
    if not finding.context:
        return text
    return f"{capital(_place(finding.context, finding.rows, words))}, {text[0].lower()}{text[1:]}"
