from dataclasses import replace

import pytest

from bocage.data.schema import Column, Coverage, Kind
from bocage.model.conditions import Condition
from bocage.study.base.result import Style
from bocage.views.language.phrases import phrase, rule_phrase
from bocage.views.language.wording import Wording

NUMBER, WHOLE = Column("x"), Column("n", whole=True)
TOWN = Column("town", Kind.CATEGORY, tuple("abcdefgh"))
SIZE = Column("size", Kind.ORDERED, ("S", "M", "L"))


def on(column, **fields):
    sets = {name: frozenset(value) for name, value in fields.items() if isinstance(value, set | range)}
    return Condition(column, 0, **fields | sets)


@pytest.mark.parametrize(
    ("condition", "text"),
    [
        (on(NUMBER, low=1.07, high=6.55), "1.07 < x ≤ 6.55"),
        (on(NUMBER, low=2.0, missing=True), "x > 2"),
        (on(NUMBER, low=2.0, missing=True, saw_missing=True), "x > 2 or missing"),
        (on(NUMBER, present=False, missing=True), "x is missing"),
        (on(NUMBER), "x is not missing"),
        (on(WHOLE, low=2.5), "n ≥ 3"),
        (on(WHOLE, low=2.0), "n ≥ 3"),
        (on(WHOLE, low=117.0, high=142.5), "118 ≤ n ≤ 142"),
        (on(TOWN, levels={0, 2}, negated=True), "town is neither a nor c"),
        (on(TOWN, levels={0, 2, 3}, negated=True), "town is none of a, c or d"),
        (on(replace(TOWN, coverage=Coverage(9, 0, {"a": 2, "c": 7})), levels={0, 2}), "town is c or a"),
        (on(WHOLE, low=1.5, high=2.5), "n = 2"),
        (on(WHOLE, high=-0.5), "n ≤ -1"),
        (on(Column("ok", Kind.BOOLEAN), low=0.5), "ok is true"),
        (on(SIZE, low=0.5), "size ≥ M"),
        (on(SIZE, high=0.5), "size is S"),
        (on(Column("day", Kind.DATE), low=0.5), "day ≥ 1970-01-02"),
        (on(Column("at", Kind.TIME), high=45_000.0), "at ≤ 12:30"),
        (on(Column("wait", Kind.DURATION), high=5_400.0), "wait ≤ 1 h 30 min"),
        (on(Column("t", Kind.DATETIME, time_zone="Europe/Paris"), high=0.0), "t ≤ 1970-01-01 01:00 CET"),
        (on(TOWN, levels={0, 2}), "town is a or c"),
        (on(TOWN, levels={0}, negated=True, seen=range(1, 8)), "town is not a"),
        (on(TOWN, levels=range(1, 8), negated=True, seen={0}), "town is a"),
        (on(TOWN, levels=range(7)), "town is a, b, c, d or 3 others"),
        (
            on(Column("c", Kind.CATEGORY, ("this or that", "\x1b[2J")), levels={0, 1}),
            'c is "this or that" or \\x1b[2J',
        ),
    ],
)
def test_a_condition_reads_in_its_columns_words(condition, text):
    assert phrase(condition, Wording()) == text


def test_a_rule_brackets_its_alternatives():
    assert (
        rule_phrase((on(TOWN, levels={0, 1}), on(NUMBER, high=1.5)), Wording())
        == "(town is a or b) and x ≤ 1.5"
    )
    assert rule_phrase((), Wording()) == "all rows"


def test_french_numbers_take_a_comma_and_the_unit():
    assert (
        phrase(on(NUMBER, high=6.55), Wording(Style("fr", {"x": "distance"}, {"x": "m"})))
        == "distance ≤ 6,55 m"
    )


def test_levels_are_left_out_only_if_that_saves_room():
    assert phrase(on(TOWN, levels=range(7), negated=True), Wording(), 2) == "town is none of a or 6 others"
    assert phrase(on(TOWN, levels=range(4)), Wording(), 3) == "town is a, b, c or d"
    cities = Column("city", Kind.CATEGORY, ("Lyon", "Nice", "Strasbourg", "Toulouse"))
    assert phrase(on(cities, levels=range(4)), Wording(), 3) == "city is Lyon, Nice or 2 others"
