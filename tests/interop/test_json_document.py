import datetime as dt
import json
import math

import numpy as np
import pytest
from export_cases import NAMES, assert_same, case, expected

from bocage import export


def read(column, cell):
    """A cell as the documentation of the format says to read it. None is missing."""
    if cell is None or cell != cell:
        return None
    match column["kind"]:
        case "category" | "ordered":
            text = str(cell).removesuffix(".0") if column["numeric_levels"] else cell
            level = column["spellings"].get(text, text)
            if column["kind"] == "category":
                return level
            return column["levels"].index(level) if level in column["levels"] else None
        case "date":
            return (cell - dt.date(1970, 1, 1)).days
        case "datetime":
            return (cell if column["time_zone"] else cell.replace(tzinfo=dt.UTC)).timestamp()
        case "time":
            return dt.datetime.combine(dt.date(1970, 1, 1), cell, dt.UTC).timestamp()
        case "duration":
            return cell.total_seconds()
    return cell


def goes_left(node, cell):
    if cell is None:
        return node["missing"] == "left"
    if node["test"] == "at_most":
        return cell <= float(node["threshold"])
    return node["test"] == "present" or (cell in node["levels"]) == (node["test"] == "in")


def interpret(document, row):
    cells = {column["name"]: read(column, row[column["name"]]) for column in document["columns"]}
    scores = np.zeros(len(document["base"]))
    for tree in document["trees"]:
        node = tree["nodes"][0]
        while "left" in node:
            node = tree["nodes"][node["left" if goes_left(node, cells[node["column"]]) else "right"]]
        scores[tree["first_score"] :][: len(node["value"])] += node["value"]
    scores = document["base"] + scores / (len(document["trees"]) if document["combine"] == "mean" else 1)
    if document["link"] in ("logistic", "softmax"):
        scores = np.r_[0, scores] if document["link"] == "logistic" else scores
        scores = np.exp(scores - np.logaddexp.reduce(scores))
    return node["id"], [math.exp(scores[0])] if document["link"] == "exp" else list(scores)


def answer(document, values):
    classes, rule = document["target"]["classes"], document.get("decision")
    if rule is None:
        return classes[np.argmax(values)]
    odds = np.multiply(values, rule["factors"])
    if "costs" in rule:
        return classes[np.argmin(odds @ rule["costs"])]
    chances = dict(zip(classes, odds / odds.sum(), strict=True))
    return rule["label"] if chances.pop(rule["label"]) >= rule["cutoff"] else max(chances, key=chances.get)


@pytest.mark.parametrize("name", NAMES)
def test_a_reader_of_the_documented_schema_answers_as_the_model_does(name):
    model, rows = case(name)
    document = json.loads(export(model, "json"), parse_constant=pytest.fail)
    leaves, values = zip(*(interpret(document, row) for row in rows.to_dicts()), strict=True)
    classes = document["target"]["classes"]
    found = {
        "values": values,
        "prediction": [answer(document, one) if classes else one[0] for one in values],
    }
    assert_same(found | ({} if model.ensemble else {"leaf": list(leaves)}), expected(model, rows))
