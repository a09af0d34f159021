"""Rules as lists of conditions, whose levels are spelt out somewhere on the page."""

from collections.abc import Sequence

from bocage.apps.report.parts import Section
from bocage.model.conditions import Condition, Rule
from bocage.views.language.phrases import phrase, question_phrase
from bocage.views.language.wording import Wording

#: The levels that a condition lists: in a table, where one rule is shown alone, and in a numbered list.
_MOST_IN_A_TABLE, MOST_ALONE, _MOST_IN_A_LIST = 8, 60, 1_000
_MOST_BEFORE_A_NUMBER = 4
#: In characters, about half a printed page. No list that was cut short is as brief.
_LONGEST_LIST = 3 * _MOST_IN_A_LIST


class RuleLister:
    """Writes rules. A long list of levels gets a number, under which `section` spells it out once."""

    def __init__(self, words: Wording) -> None:
        self.words = words
        self._numbers: dict[str, int] = {}

    def conditions(self, rule: Rule) -> tuple[str, ...]:
        return tuple(map(self.condition, rule))

    def condition(self, condition: Condition) -> str:
        words = self.words
        whole = phrase(condition, words, _MOST_IN_A_LIST)
        if whole == phrase(condition, words, _MOST_IN_A_TABLE):
            return whole
        number = self._numbers.setdefault(whole, len(self._numbers) + 1)
        brief = phrase(condition, words, _MOST_BEFORE_A_NUMBER)
        return words.say("{condition} (list {number})", condition=brief, number=number)

    def section(self) -> Section | None:
        """Of the rules written so far."""
        words = self.words
        too_long = words.say(
            "there are too many levels to print, but the model's exported rules have them all"
        )
        points = [
            words.say(
                "List {number}: {condition}.",
                number=number,
                condition=whole if len(whole) <= _LONGEST_LIST else too_long,
            )
            for whole, number in self._numbers.items()
        ]
        lead = words.say("These conditions are too long for the tables above.")
        return Section("lists", words.say("Long lists of levels"), lead, points=points) if points else None


def brief_question(sides: Sequence[Condition], words: Wording, *, is_private: bool = False) -> str:
    """A question that the model does not ask. It names all of its levels, or none."""
    text = question_phrase(sides, words, _MOST_IN_A_TABLE)
    if is_private or text != question_phrase(sides, words, _MOST_IN_A_LIST):
        return words.say("some levels of {name}", name=words.name(sides[0].column))
    return text
