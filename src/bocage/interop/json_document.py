"""The JSON export: all that another program needs to predict. `docs/export.md` gives its schema."""

import json
import math
from dataclasses import asdict
from typing import Any

from bocage.data.schema import Column, Kind, Schema
from bocage.engine.nodes import Tree
from bocage.interop.notes import notes_on
from bocage.model.conditions import Condition, branches
from bocage.model.ensemble import Ensemble
from bocage.model.model import Model
from bocage.task.task import Task

FORMAT = "bocage-export"
#: Only a scorecard, or a model with formulas or a decision, needs a reader of the second version.
FIRST_VERSION, VERSION = 1, 2

_compact = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def to_json(model: Model) -> str:
    """One line per column and per node, so that a large model stays small and two versions compare well."""
    ensemble = model.ensemble or Ensemble((0.0,) * model.task.n_outputs, "sum", "identity", (0,))
    is_card = model.family == "scorecard"
    head = {
        "format": FORMAT,
        "version": VERSION if model.asks_formulas or model.task.decision or is_card else FIRST_VERSION,
        "family": model.family,
        "target": {"name": model.target.name, "classes": model.target.classes},
        **({"notes": notes} if (notes := notes_on(model)) else {}),
        "base": ensemble.base,
        **({"step": ensemble.step} if is_card else {}),
        "combine": ensemble.combine,
        "link": ensemble.link,
    } | _decision(model.task)
    trees = [
        f'{{"first_score": {first}, "nodes": {_array(list(map(_compact, _nodes(tree, model.schema))), 3)}}}'
        for tree, first in zip(model.trees, ensemble.first_score, strict=True)
    ]
    columns = [
        one for at, one in enumerate(model.schema.columns) if not one.formula or at in model.used_columns
    ]
    members = {name: _compact(value) for name, value in head.items()} | {
        "columns": _array([_compact(_column(column)) for column in columns], 2),
        "trees": _array(trees, 2),
    }
    return "{\n" + ",\n".join(f'  "{name}": {text}' for name, text in members.items()) + "\n}\n"


def _decision(task: Task) -> dict[str, Any]:
    if (decision := task.decision) is None:
        return {}
    rule: dict[str, Any] = {"factors": task.chance_factors.tolist()}
    if decision.least_chance is None:
        return {"decision": rule | {"costs": decision.ranked_costs.tolist()}}
    return {"decision": rule | {"label": task.label(decision.output), "cutoff": decision.least_chance}}


def _array(items: list[str], depth: int) -> str:
    margin = "\n" + "  " * depth
    return f"[{margin}{f',{margin}'.join(items)}{margin[:-2]}]"


def _column(column: Column) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": column.name, "kind": column.kind}
    if column.kind.has_levels:
        entry |= {"levels": column.levels, "numeric_levels": column.numeric_levels}
        entry["spellings"] = dict(column.spellings)
    elif column.kind == Kind.DATETIME:
        entry["time_zone"] = column.time_zone
    elif column.formula:
        entry["formula"] = asdict(column.formula)
    return entry


def _nodes(tree: Tree, schema: Schema) -> list[dict[str, Any]]:
    nodes = [
        {"id": node, "value": value, "rows": rows, "weight": weight}
        for node, (value, rows, weight) in enumerate(
            zip(tree.value.tolist(), tree.rows.tolist(), tree.weight.tolist(), strict=True)
        )
    ]
    for node in tree.splits.tolist():
        left = int(tree.left[node])
        nodes[node] |= _question(branches(tree, schema, node)[0]) | {"left": left, "right": left + 1}
    return nodes


def _question(left: Condition) -> dict[str, Any]:
    question: dict[str, Any] = {"column": left.column.name}
    if left.levels is not None:
        levels = [left.column.levels[index] for index in sorted(left.levels)]
        question |= {"test": "not_in" if left.negated else "in", "levels": levels}
    elif left.high is None:
        question["test"] = "present"
    else:
        question |= {"test": "at_most", "threshold": left.high if math.isfinite(left.high) else "-Infinity"}
    return question | {"missing": "left" if left.missing else "right"}
