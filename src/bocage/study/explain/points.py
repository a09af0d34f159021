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
    #: For each of the case's `totals`.
    points: tuple[int, ...]
    #: What the line adds to the case's `lead`, less what its table adds on average in training.
    gain: float


@dataclass(frozen=True)
class CardCase(Case):
    """A row's points. Past two classes they are those of the class followed, then those of its `rival`."""

    lines: tuple[TakenLine, ...]
    #: The other class with the highest total. None where there is one total.
    rival: int | None
    #: The points to start from, and the totals, which include them.
    starts: tuple[float, ...]
    totals: tuple[float, ...]

    @property
    def gain(self) -> float:
        return sum(line.gain for line in self.lines)

    @property
    def lead(self) -> float:
        """The total, less the rival's."""
        return self.totals[0] - sum(self.totals[1:])


class CardCases(Cases):
    """The cases of a scorecard."""

    def __init__(self, model: Model, frame: Frame, threads: ThreadBudget, label: int | None) -> None:
        if label is not None and model.scale.link == "logistic":
            model = model.with_label(model.task.label(label))
        super().__init__(model, frame, threads, label)
        self.nodes = nodes_of_rows(model, self.matrix, threads)
        self.values = model.values(self.matrix, threads)
        self.names, self.starts = table_names(model), starting_points(model)
        self.rules = [
            {line.node: line.rule for line in table_lines(model, at)} for at in range(len(self.names))
        ]

    def _case(self, row: int) -> CardCase:
        answer, cells = self._answer(row, self.values[row]), self._encoded(row)
        scores, rival = [0], None
        if len(self.starts) > 1:
            rival = next(at for at in (-self.values[row]).argsort().tolist() if at != answer["followed"])
            scores = [answer["followed"], rival]
        lines, nodes = [], self.nodes[:, row].tolist()
        met: dict[int, list[Condition]] = {}
        for name, tree, rules, node in zip(self.names, self.model.trees, self.rules, nodes, strict=False):
            for condition in rules[node]:
                met.setdefault(condition.position, []).append(condition)
            rule = tuple(as_met(condition, cells[condition.position]) for condition in rules[node])
            points = tree.value[node, scores]
            own, *other = (points - tree.value[0, scores]).tolist()
            lines.append(TakenLine(name, rule, tuple(map(int, points)), own - sum(other)))
        starts = tuple(self.starts[score] if self.starts else 0.0 for score in scores)
        totals = (start + sum(line.points[at] for line in lines) for at, start in enumerate(starts))
        return CardCase(
            **answer,
            cells=self._cells(row, [*met, *self.model.used_inputs]),
            notices=tuple(self._notices(row, met)),
            lines=tuple(lines),
            rival=rival,
            starts=starts,
            totals=tuple(round(total, 6) for total in totals),
        )
