"""The scorecard as the report shows it, with the form and the tests by which `card.js` fills it in."""

from dataclasses import dataclass
from typing import Any

from bocage.apps.report.whatif import FormFields, Input, answer_text
from bocage.model.card import estimates_by_total
from bocage.study.base.rows import Rows
from bocage.study.describe.card import Card
from bocage.views.drawing.card import point_colour
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.card import CardWriter
from bocage.views.table import Table


@dataclass(frozen=True)
class CardPanel:
    """The card's tables and words."""

    heading: str
    lead: str
    start: Table | None
    tables: list[Table]
    scale: Table | None
    sentences: list[str]
    notes: list[str]
    #: The colour of each number of points.
    fills: dict[int, str]
    #: Its tables are too wide to stand side by side.
    is_wide: bool
    #: The form's title, help and name for the answer; its fields; and what `card.js` reads.
    form: dict[str, str]
    inputs: list[Input]
    routes: dict[str, Any]


def card_panel(card: Card, rows: Rows, answers: ColourScale) -> CardPanel:
    words, model = answers.words, rows.model
    writer, fields = CardWriter(card, words), FormFields(model)
    points = {points for line in writer.lines for points in line.points}
    tables = [
        {
            "nodes": [fields.split(tree, node) if tree.left[node] else None for node in range(tree.n_nodes)],
            "lines": {line.node: [place, line.points] for place, line in enumerate(table.lines)},
        }
        for tree, table in zip(model.trees, card.tables, strict=False)
    ]
    routes = fields.routes(words) | {"tables": tables, "total": words.say("Total: {total}", total="{total}")}
    if card.starts:
        classes = [
            [words.label(card.task.label(score)), score, card.starts[score]] for score in writer.scores
        ]
        routes |= {"classes": classes, "step": card.step, "percent": words.percent(0.5, 0).removeprefix("50")}
    else:
        routes["answers"] = [answer_text(value, answers) for value in estimates_by_total(model).tolist()]
        routes["bands"] = [band.low for band in card.bands]
    return CardPanel(
        heading=words.say("The scorecard"),
        lead=writer.instructions(),
        start=writer.start_table(),
        tables=list(map(writer.table, card.tables)),
        scale=writer.scale_table(),
        sentences=writer.scale_sentences(),
        notes=writer.notes(),
        fills={count: point_colour(count, max(points)) for count in points},
        is_wide=len(card.starts) > 3,
        form={
            "title": words.say("What if…"),
            "help": words.say("Change a value to see its lines and its total. A blank is a missing value."),
            "target": words.say("Prediction for {target}", target=writer.target),
        },
        inputs=fields.inputs(rows.data, words),
        routes=routes,
    )
