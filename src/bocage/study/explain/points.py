"""A row's lines on a scorecard, and where it gained or lost most against the average row."""

from dataclasses import dataclass

from bocage.data.frames import Frame
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.card import nodes_of_rows, table_names
from bocage.model.conditions import Condition, Rule
from bocage.model.model import Model
from bocage.study.describe.card import starting_points, table_lines
from bocage.study.explain.cases import Case, Cases
from bocage.study.explain.paths import as_met


@dataclass(frozen=True)
class TakenLine:
    """The line that a row takes in one table."""

    table: str
    rule: Rule
    points: int
    #: Those points less the mean of the training rows in the same table.
    gain: float


@dataclass(frozen=True)
class CardCase(Case):
    """A row's points. Of two classes they lead to the one that the card follows; of more, to `followed`."""

    lines: tuple[TakenLine, ...]
    #: Past two classes, the points that the class starts from. They are part of both totals.
    start: float
    total: float
    #: That of the training rows.
    mean_total: float


class CardCases(Cases):
    """The cases of a scorecard."""

    def __init__(self, model: Model, frame: Frame, threads: ThreadBudget, label: int | None) -> None:
        if label is not None and model.task.n_outputs == 2:
            model = model.with_label(model.task.label(label))
        super().__init__(model, frame, threads, label)
        self.nodes, self.values = (
            nodes_of_rows(model, self.matrix, threads),
            model.values(self.matrix, threads),
        )
        self.names, self.starts = table_names(model), starting_points(model)
        self.rules = [
            {line.node: line.rule for line in table_lines(model, at)} for at in range(len(self.names))
        ]

    def _case(self, row: int) -> CardCase:
        answer, cells = self._answer(row, self.values[row]), self._encoded(row)
        score = answer["followed"] if self.starts else 0
        start, lines = self.starts[score] if self.starts else 0.0, []
        met: dict[int, list[Condition]] = {}
        for name, tree, rules, node in zip(
            self.names, self.model.trees, self.rules, self.nodes[:, row].tolist(), strict=False
        ):
            for condition in rules[node]:
                met.setdefault(condition.position, []).append(condition)
            rule = tuple(as_met(condition, cells[condition.position]) for condition in rules[node])
            points, mean = tree.value[[node, 0], score].tolist()
            lines.append(TakenLine(name, rule, int(points), points - mean))
        total = start + sum(line.points for line in lines)
        return CardCase(
            **answer,
            cells=self._cells(row, [*met, *self.model.used_inputs]),
            notices=tuple(self._notices(row, met)),
            lines=tuple(lines),
            start=start,
            total=round(total, 6),
            mean_total=total - sum(line.gain for line in lines),
        )
