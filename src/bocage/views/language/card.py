"""A scorecard's sentences and tables, which its text, its picture, its sheet and its page all show."""

import math
from collections.abc import Callable, Sequence

from bocage.model.conditions import Condition, Rule
from bocage.study.describe.card import Card, CardLine, CardTable, TotalBand
from bocage.views.language.phrases import clauses, lists_what_passes, phrase
from bocage.views.language.values import value_format, weight_format
from bocage.views.language.wording import Wording, capital
from bocage.views.table import Cell, Table

#: A card is applied by hand, so its lines name every level.
_EVERY_LEVEL = 2**31
_MARK = "*"
#: Past this many characters, the names of the classes are too long to head columns.
_WIDEST_NAMES = 48
_ROUND_POINTS = 10


def table_name(rules: Sequence[Rule], words: Wording) -> str:
    """The columns that some lines ask about."""
    columns = {condition.position: condition.column for rule in rules for condition in rule}
    return " × ".join(map(words.name, columns.values()))


def _takes_strays(condition: Condition) -> bool:
    """It lets pass a value that its words do not name."""
    is_gap = condition.missing and not (condition.saw_missing or condition.passes_no_value)
    return is_gap or (condition.negated and lists_what_passes(condition))


def line_clauses(rule: Rule, words: Wording) -> list[str]:
    """Each condition, marked if it also takes the values that fit no other line."""
    return clauses([phrase(one, words, _EVERY_LEVEL) + _MARK * _takes_strays(one) for one in rule], words)


class CardWriter:
    """Words one card."""

    def __init__(self, card: Card, words: Wording) -> None:
        self.card, self.words, self.task = card, words, card.task
        self.lines = [line for table in card.tables for line in table.lines]
        self.values = value_format(
            card.task, words, [*card.average, *(one.training.value for one in self.lines)]
        )
        self.target = self.values.target
        #: The scores whose points are shown, in order.
        self.scores = self.task.shown_outputs if card.starts else [0]
        names = [words.label(self.task.label(score)) for score in self.scores] if card.starts else []
        self.class_names, self.is_numbered = names, sum(map(len, names)) > _WIDEST_NAMES

    def title(self) -> str:
        words, card = self.words, self.card
        return words.say(
            "Scorecard for {target}: {questions} in {tables}, from {rows}",
            target=self.target,
            questions=words.questions(card.n_questions),
            tables=words.say_count("{count} table", "{count} tables", len(card.tables)),
            rows=words.rows(card.n_rows),
        )

    def instructions(self) -> str:
        words, card = self.words, self.card
        if not card.tables:
            values = value_format(self.task, words, card.estimate)
            answer = values.answer(card.estimate, self.task.focus(), moved=card.unweighted is not None)
            return words.say("No question is worth asking, so every row gets {answer}.", answer=answer)
        if card.starts:
            return words.say(
                "Take one line from each table, and add up the start and the points of each class."
            )
        return words.say("Take one line from each table, add up the points, and read the total on the scale.")

    def point_heads(self) -> list[str]:
        if self.is_numbered:
            return [f"[{place + 1}]" for place in range(len(self.scores))]
        return self.class_names or [self.words.say("points")]

    def start_table(self) -> Table | None:
        if not (self.card.starts and self.card.tables):
            return None
        table = Table(self.words, self.words.say("start"))
        table.add("", [self.words.say("every row starts with")], "text")
        for head, score in zip(self.point_heads(), self.scores, strict=True):
            table.add(head, [self.words.exact(self.card.starts[score])], "number points", head)
        # The other tables' columns, left blank, keep the points in line.
        for column in self.table(self.card.tables[0]).columns[len(table.columns) :]:
            table.columns.append(column._replace(cells=[Cell()]))
        return table

    def table(self, shown: CardTable) -> Table:
        words, lines = self.words, shown.lines
        table = Table(words, table_name([line.rule for line in lines], words))
        table.add("", (" ".join(line_clauses(line.rule, words)) for line in lines), "text")
        for head, score in zip(self.point_heads(), self.scores, strict=True):
            points = (Cell(str(line.points[score]), line.points[score]) for line in lines)
            table.add(head, points, "number points", head if self.class_names else "")
        if self.card.starts and self.card.label is None:
            table.add(words.say("commonest"), (words.label(line.label) for line in lines), "label minor")
        self._add_observations(table, lines)
        return table

    def scale_table(self) -> Table | None:
        words, bands = self.words, self.card.bands
        if not bands:
            return None
        totals = [_range(band, bands, (band.low, band.high), str, words) for band in bands]
        estimates = [_range(band, bands, band.estimates, self.values, words) for band in bands]
        table = Table(words, words.say("scale"))
        table.add(words.say("total"), totals, "text")
        table.add(words.say("estimate"), estimates, "number points")
        self._add_observations(table, bands)
        return table

    def _add_observations(self, table: Table, entries: Sequence[CardLine | TotalBand]) -> None:
        words, values, training = self.words, self.values, [entry.training for entry in entries]
        table.add(words.say("observed"), (values(one.value) for one in training), "number minor")
        table.add(words.say("rows"), (words.count(one.rows) for one in training), "number minor")
        if any(abs(line.training.weight - line.training.rows) > 1e-9 for line in self.lines):
            show = weight_format(sum(one.weight for one in training), words)
            table.add(values.weight_name(), (show(one.weight) for one in training), "number minor")
        if supplied := [entry.supplied for entry in entries if entry.supplied]:
            table.add(words.say("supplied"), (values(one.value) for one in supplied), "number minor")
            table.add(
                words.say("95% interval"),
                (values.between(one.low, one.high) for one in supplied),
                page_head=None,
            )
            table.add(words.say("rows"), (words.count(one.rows) for one in supplied), page_head=None)

    def scale_sentences(self) -> list[str]:
        """The formula, which is exact; then what it comes to."""
        words, card = self.words, self.card
        if not card.tables:
            return []
        step = words.exact(card.step)
        score = words.say("{offset} + {step} × total", offset=words.exact(card.offset), step=step)
        if card.link == "softmax":
            shares = words.say(
                "A class's probability is exp({step} × its total), over the sum of that for all classes.",
                step=step,
            )
            highest = (
                [] if self.task.decision else [words.say("The class with the highest total is the answer.")]
            )
            moved = words.say("Class weights have moved these probabilities, so they are not true chances.")
            return [*highest, shares, *([moved] if card.unweighted else [])]
        if card.link == "identity":
            return [f"{self.values.formula_name()} = {score}"]
        if card.link == "exp":
            factor = words.fixed(math.exp(_ROUND_POINTS * card.step), 2)
            times = words.say(
                "Every {count} points multiply it by about {factor}.", count=_ROUND_POINTS, factor=factor
            )
            return [f"{self.values.formula_name()} = exp({score})", times]
        name = capital(self.values.score_name("identity", card.label))
        doubling = words.fixed(math.log(2) / card.step, int(card.step > 0.2))
        sentences = [
            words.say("{name}: 1 / (1 + exp(-score)), where score = {score}.", name=name, score=score),
            words.say("The odds double about every {count} points.", count=doubling),
        ]
        if card.unweighted:
            sentences.append(
                words.say(
                    "Class weights have moved that probability and the scale. For a true chance, use "
                    "{unweighted} in place of {offset}.",
                    unweighted=words.fixed(card.unweighted_offset, 2),
                    offset=words.exact(card.offset),
                )
            )
        if change := card.change:
            fields = {"label": words.label(change.label), "total": change.total}
            sentences.append(words.say("The answer is {label} for a total of {total} or more.", **fields))
        return sentences

    def notes(self) -> list[str]:
        words, card = self.words, self.card
        if not card.tables:
            return []
        if card.starts and card.label is None:
            observed = words.say(
                "Observed: the share of a line's training rows that its commonest class has."
            )
        else:
            name = self.values.full_name(card.label)
            observed = words.say(
                "Observed: {value} among the training rows, whatever their other lines.", value=name
            )
        notes = [observed]
        if self.is_numbered:
            notes.append(
                ", ".join(map(" ".join, zip(self.point_heads(), self.class_names, strict=True))) + "."
            )
        if any(_takes_strays(condition) for line in self.lines for condition in line.rule):
            notes.append(
                words.say("* Also takes a value that fits no other line, such as a blank or a new level.")
            )
        return notes


def _range(
    band: TotalBand,
    bands: Sequence[TotalBand],
    ends: tuple[float, float],
    show: Callable[[float], str],
    words: Wording,
) -> str:
    """The first and the last bands reach totals that no row may have, so they are left open."""
    low, high = map(show, ends)
    if low == high:
        return low
    if band is bands[0] and len(bands) > 1:
        return words.say("up to {high}", high=high)
    if band is bands[-1] and len(bands) > 1:
        return words.say("{low} or more", low=low)
    return words.say("{low} to {high}", low=low, high=high)
