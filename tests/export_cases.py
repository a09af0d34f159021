"""Models that are hard to export, and rows that find out whether an export routes as they do."""

import datetime as dt
import math
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from bocage import TreeClassifier, TreeRegressor
from bocage.data.schema import Column, Kind, Schema, Target
from bocage.engine.nodes import LEAF, Tree, left_children
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.ensemble import Ensemble
from bocage.model.model import Model
from bocage.task.decision import Decision
from bocage.task.selection import task_for

ODD_NAME = 'l\'"été" `a`]\\\n  %s ${x}'
ODD_LEVELS = [
    "a",
    "A",
    "a ",
    "é",
    "e",
    "O'Neil",
    'say "hi"',
    "back\\",
    "two\n  lines",
    "cr\r\n",
    "%s;--",
    "🌳",
]
GRADES = ["low", "mid'", "high", "top"]
CLASSES = ["it's", "b\\\n", "é"]
SPELLINGS = {"o'neil ": "O'Neil", "É": "é"}
DTYPES = {
    "x": pl.Float64,
    "wild": pl.Float64,
    "count": pl.Float64,
    ODD_NAME: pl.String,
    "many": pl.String,
    "grade": pl.Enum(GRADES),
    "code": pl.Float64,
    "flag": pl.Boolean,
    "day": pl.Date,
    "moment": pl.Datetime("us"),
    "instant": pl.Datetime("us", "Europe/Paris"),
    "clock": pl.Time,
    "wait": pl.Duration("us"),
}
_EPOCH, _TICK = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)


def _cell(kind, count):
    """A date from its days, or a time from its microseconds."""
    if kind == "day":
        return _EPOCH.date() + dt.timedelta(days=count)
    moment = _EPOCH + count * _TICK
    return {"instant": moment.replace(tzinfo=dt.UTC), "clock": moment.time(), "wait": count * _TICK}.get(
        kind, moment
    )


@cache
def table(n_rows=400):
    """Every kind of column, each with gaps."""
    random = np.random.default_rng(0)
    cells = {
        "x": random.normal(size=n_rows),
        "wild": random.choice([-1, 1], n_rows) * 10 ** random.uniform(-300, 300, n_rows),
        "count": random.choice([-np.inf, 0, 1, 2, 0.1, np.nextafter(0.1, 1), np.inf], n_rows),
        ODD_NAME: random.choice(np.array(ODD_LEVELS, object), n_rows),
        "many": np.char.add("level ", random.integers(70, size=n_rows).astype(str)),
        "grade": random.choice(GRADES, n_rows),
        "code": random.choice([-3, 0, 7, 2.5, 1e6 + 1], n_rows),
        "flag": random.random(n_rows) < 0.5,
    }
    counts = {
        "day": random.integers(-40, 40, n_rows),
        "moment": random.integers(-(10**12), 10**12, n_rows),
        "instant": 1_711_846_800 * 10**6 + random.integers(-2_000, 2_000, n_rows),
        "clock": random.integers(86_400 * 10**6, size=n_rows),
        "wait": random.integers(-(10**12), 10**12, n_rows),
    }
    columns = {name: array.tolist() for name, array in cells.items()}
    columns |= {name: [_cell(name, count) for count in array.tolist()] for name, array in counts.items()}
    gapped = {name: [None if random.random() < 0.12 else one for one in columns[name]] for name in columns}
    return pl.DataFrame(gapped, DTYPES)


def _tree(seed, n_classes=0, leaves=12):
    """Fitted to noise, with few columns to choose from at each node, so that every kind is asked about."""
    noise = np.random.default_rng(seed).random(len(table()))
    kind, y = (
        (TreeClassifier, np.take(CLASSES, (noise * n_classes).astype(int)))
        if n_classes
        else (TreeRegressor, noise)
    )
    fitted = kind(max_leaf_nodes=leaves, max_features=2, categorical_features=["code"], random_state=seed)
    model = fitted.fit(table(), y).model_
    # Verbatim, so that a database that ignores case or trailing spaces would answer otherwise.
    columns = [
        replace(one, spellings=SPELLINGS if one.name == ODD_NAME else {}, notation={"verbatim": "yes"})
        for one in model.schema.columns
    ]
    return replace(model, schema=Schema(tuple(columns)))


def combined(members, base, combine, link, first_score=None, classes=None):
    return Model(
        members[0].schema,
        task_for(Target("y", classes and tuple(classes))),
        tuple(member.tree for member in members),
        "forest" if combine == "mean" else "boosting",
        Ensemble(tuple(base), combine, link, tuple(first_score or [0] * len(members))),
    )


def _scaled(model, factor):
    return replace(model, trees=(replace(model.tree, value=(model.tree.value - 0.5) * factor),), sizes=None)


def _forest(n_classes):
    members = [_tree(seed, n_classes) for seed in range(4)]
    return combined(members, [0.0] * (n_classes or 1), "mean", "identity", None, members[0].target.classes)


def _boosted(link, base, classes=None, factor=3):
    members = [_scaled(_tree(seed), factor) for seed in range(5)] + [_scaled(numeric_leaf(), 1)]
    return combined(members, base, "sum", link, [at % len(base) for at in range(6)], classes)


def numeric_leaf():
    return TreeRegressor(categorical_features=["code"]).fit(table(), np.full(len(table()), 0.25)).model_


def _deciding(name, decision, class_weights=None):
    return _BUILDERS[name]().with_facts(class_weights=class_weights).deciding(decision)


_COSTS = Decision.of_costs(np.array([[0, 1, 1], [2, 0, 1.5], [1, 1, -0.25]]))
_BUILDERS = {
    "regression tree": lambda: _tree(0, leaves=150),
    "another regression tree": lambda: _tree(1, leaves=150),
    "classification tree": lambda: _tree(2, 3, leaves=60),
    "one leaf": numeric_leaf,
    "regression forest": lambda: _forest(0),
    "two-class forest": lambda: _forest(2),
    "three-class forest": lambda: _forest(3),
    "boosted numbers": lambda: _boosted("identity", [-1.5]),
    "boosted counts": lambda: _boosted("exp", [0.5]),
    "two boosted classes": lambda: _boosted("logistic", [0.1], [False, True]),
    "three boosted classes": lambda: _boosted("softmax", [0.1, -0.2, 0.0], [-1, 5, 9]),
    "overconfident classes": lambda: _boosted("softmax", [0.1, -0.2, 0.0], [0.5, 1.0, 2.0], factor=5_000),
    "tree with costs": lambda: _deciding("classification tree", _COSTS),
    "two-class forest with a cutoff": lambda: _deciding("two-class forest", Decision("cutoff", 0, 0.25)),
    "forest with a cutoff": lambda: _deciding("three-class forest", Decision("cutoff", 1, 0.25), [1, 2, 0.8]),
    "forest with costs": lambda: _deciding("three-class forest", _COSTS),
    "boosting with a cutoff": lambda: _deciding("two boosted classes", Decision("cutoff", 1, 0.2), [1, 3]),
    "boosting with costs": lambda: _deciding("three boosted classes", _COSTS, [1, 2, 0.8]),
    "overconfident with costs": lambda: _deciding("overconfident classes", _COSTS),
}
NAMES = list(_BUILDERS)


def _near(column, threshold):
    """Values on and either side of a question, and the ways of being missing or unknown."""
    if column.kind.has_levels:
        if column.numeric_levels:
            return [*map(float, column.levels), 4.0, math.nan]
        return [*column.levels[:14], *column.spellings, "unseen", "LOW", "Level 3", "LEVEL 4"]
    if column.kind == Kind.BOOLEAN:
        return [False, True]
    threshold = threshold if math.isfinite(threshold) else 1.0
    if column.kind == Kind.NUMBER:
        return [
            threshold,
            math.nan,
            *(one for end in (-math.inf, math.inf) for one in (end, math.nextafter(threshold, end))),
        ]
    count = round(threshold * (1 if column.kind == Kind.DATE else 10**6))
    return [_cell(column.name, count + step) for step in (-1, 0, 1)]


@cache
def case(name):
    """A model, and rows that reach each of its splits with every value that could go the wrong way."""
    model, rows, threads = _BUILDERS[name](), table().to_dicts(), ThreadBudget()
    probes = rows[:50]
    for tree in model.trees:
        alone = Model(model.schema, model.task, (tree,))
        visitor = dict(zip(alone.leaves(alone.encode(table(), threads), threads).tolist(), rows, strict=True))
        for node in tree.splits[::-1].tolist():
            visitor[node] = row = visitor[tree.left[node]]
            column = model.schema.columns[tree.column[node]]
            probes += [row | {column.name: one} for one in (None, *_near(column, tree.threshold[node]))]
    return model, pl.DataFrame(probes, DTYPES | {"grade": pl.String})


def expected(model, rows):
    """What Bocage itself answers: the `prediction`, `values` and, for one tree, `leaf` of each row."""
    threads = ThreadBudget()
    matrix = model.encode(rows, threads)
    truth = {"prediction": model.answers(matrix, threads).tolist(), "values": model.values(matrix, threads)}
    return truth | ({} if model.ensemble else {"leaf": model.leaves(matrix, threads).tolist()})


def assert_same(found, truth):
    assert found.keys() == truth.keys()
    assert found.get("leaf") == truth.get("leaf")
    np.testing.assert_allclose(found["values"], truth["values"], rtol=1e-12, atol=1e-12)
    if truth["values"].shape[1] > 1:
        assert found["prediction"] == truth["prediction"]
    else:
        np.testing.assert_allclose(found["prediction"], truth["prediction"], rtol=1e-12, atol=1e-12)


def hand_made(asks, thresholds, missing_left=False):
    """A tree on one column, `x`, whose nodes' values are their numbers."""
    asks, count = np.array(asks), len(asks)
    threshold, no = np.zeros(count), np.zeros(count, bool)
    threshold[asks] = thresholds
    tree = Tree(
        column=np.where(asks, 0, LEAF).astype(np.int32),
        left=left_children(asks),
        threshold=threshold,
        missing_left=asks & missing_left,
        saw_missing=no,
        unseen_left=no,
        lists_all=no,
        level_start=np.zeros(count + 1, np.int64),
        levels=np.zeros(0, np.int32),
        level_left=no[:0],
        value=np.arange(count, dtype=float)[:, None],
        rows=np.ones(count, np.int64),
        weight=np.ones(count),
        impurity=np.zeros(count),
        merit=np.zeros(count),
    )
    return Model(Schema((Column("x"),)), task_for(Target("y")), (tree,))


def chain(depth=2_500):
    """Missing values leave at once, so the short test is always that of the deep branch."""
    return hand_made([True, *[False, True] * (depth - 1), False, False], np.arange(depth) + 0.5, True)


def full(depth):
    cuts = [(2 * at + 1) * 2 ** (depth - level - 1) - 0.5 for level in range(depth) for at in range(2**level)]
    return hand_made([True] * len(cuts) + [False] * 2**depth, cuts)


def many_trees(count=1_100):
    return combined(
        [hand_made([True, False, False], [at + 0.5]) for at in range(count)], [0.0], "sum", "identity"
    )


SHAPES = {"a deep chain": chain, "a full tree": lambda: full(11), "many trees": many_trees}
SHAPE_ROWS = pl.DataFrame({"x": [None, *map(float, range(0, 2_600, 13))]})
