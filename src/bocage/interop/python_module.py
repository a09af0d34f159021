"""The Python export: a module that needs only the standard library, with one function per tree."""

import inspect
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bocage.data.encoding import number_meant, truth_meant
from bocage.data.formulas import LARGEST, SMALLEST
from bocage.data.schema import Column, Kind
from bocage.engine.nodes import LEAF, Tree
from bocage.interop import python_runtime
from bocage.interop.levels import membership
from bocage.interop.notes import notes_on
from bocage.interop.outline import Clause, NestedCases, indented
from bocage.model.conditions import Condition
from bocage.model.model import Model
from bocage.task.task import Task
from bocage.views.language.phrases import cell
from bocage.views.language.wording import Wording

_MARGIN = "    "
_DOCSTRING = '''"""A {family} model, exported by Bocage.

`predict(row)` takes a mapping from each of COLUMNS to its value. A missing value is None or NaN.
In the trees, dates are days since 1970, and times are seconds. A missing number fails every comparison,
so it passes a test that starts with `not`.
"""'''

_APPLY = '''def apply(row):
    """The number of the row's leaf."""
    return _tree_0({read})'''

_WITH_FORMULAS = '''def _with_formulas(x):
{formulas}
    return x


def _formula(a, b, coefficient=None):
    """a + coefficient * b, or else a / b. NaN where that could overflow or divide by zero."""
    if not (abs(a) < {largest!r} and abs(b) < {largest!r}):
        return math.nan
    if coefficient is not None:
        return a + coefficient * b
    return a / b if abs(b) > {smallest!r} else math.nan'''

_TREE_VALUES = """def _values(row):
    return _LEAVES_0[apply(row)]"""

_ENSEMBLE_VALUES = """def _values(row):
    x, totals = {read}, [0.0] * len(_BASE)
    for tree, leaves, first in _TREES:
        for score, value in enumerate(leaves[tree(x)], first):
            totals[score] += value
    scores = [base + total{scaling} for base, total in zip(_BASE, totals)]
{link}"""

_SOFTMAX = """    top = max(scores)
    odds = [math.exp(score - top) for score in scores]
    total = sum(odds)
    return [odd / total for odd in odds]"""

_LINKS = {
    "identity": "    return scores",
    "exp": "    return [math.exp(score) for score in scores]",
    "logistic": f"    scores = [0.0, *scores]\n{_SOFTMAX}",
    "softmax": _SOFTMAX,
}

_REGRESSOR = '''def predict(row):
    """The predicted number."""
    return _values(row)[0]'''

_LIKELIEST = '''def predict(row):
    """The likeliest class."""
    values = _values(row)
    return CLASSES[values.index(max(values))]'''

_BY_CUTOFF = '''def predict(row):
    """LABEL if its chance reaches CUTOFF, or else the likeliest of the other classes."""
    chances = dict(zip(CLASSES, _chances(row)))
    return LABEL if chances.pop(LABEL) >= CUTOFF else max(chances, key=chances.get)'''

_BY_COSTS = '''def predict(row):
    """The class that should cost least. COSTS has a line for each answer, by actual class."""
    chances = _chances(row)
    costs = [sum(chance * cost for chance, cost in zip(chances, line)) for line in COSTS]
    return CLASSES[costs.index(min(costs))]'''

_CHANCES = '''def _chances(row):
    """The probabilities, with any class weights undone."""
    odds = [value * factor for value, factor in zip(_values(row), _FACTORS)]
    total = sum(odds)
    return [odd / total for odd in odds]'''

_PROBABILITIES = '''def predict_proba(row):
    """The probability of each of CLASSES."""
    return list(_values(row))'''


def to_python(model: Model) -> str:
    """A module with `predict(row)`; also `predict_proba` for classes, and `apply` for one tree."""
    classes, ensemble = model.target.classes, model.ensemble
    imports, runtime = inspect.getsource(python_runtime).split('"""', 2)[2].strip().split("\n\n", 1)
    constants, predict = [f"TARGET = {model.target.name!r}"], _REGRESSOR
    if classes is not None:
        terms, functions = _answering(model.task)
        constants += [f"CLASSES = {list(classes)!r}", *terms]
        predict = "\n\n\n".join([*functions, _PROBABILITIES])
    columns = [model.schema.columns[position] for position in model.used_inputs]
    constants += ["COLUMNS = {", *(f"    {column.name!r}: {_reading(column)}," for column in columns), "}"]
    comments = [f"# {note}" for note in notes_on(model)]
    blocks = [
        "\n\n".join([_DOCSTRING.format(family=model.family), *comments, imports, "\n".join(constants)]),
        predict,
        *_prediction(model),
    ]
    words = Wording()
    for index, tree in enumerate(model.trees):
        outline = NestedCases(tree, model.schema, lambda condition: _test(condition, words))
        body = _statements(outline.cases([str(node) for node in range(tree.n_nodes)]))
        blocks.append("\n".join([f"def _tree_{index}(x):", *indented(body, _MARGIN)]))
        blocks.append("\n".join([f"_LEAVES_{index} = {{", *_leaves(tree), "}"]))
    if ensemble is not None:
        trees = [f"    (_tree_{at}, _LEAVES_{at}, {first})," for at, first in enumerate(ensemble.first_score)]
        blocks.append("\n".join([f"_BASE = {list(map(float, ensemble.base))}", "_TREES = [", *trees, "]"]))
    return "\n\n\n".join([*blocks, runtime]) + "\n"


def _answering(task: Task) -> tuple[list[str], list[str]]:
    """The constants and the functions that choose a class."""
    if (decision := task.decision) is None:
        return [], [_LIKELIEST]
    factors = f"_FACTORS = {task.chance_factors.tolist()}"
    if decision.least_chance is None:
        return [f"COSTS = {decision.ranked_costs.T.tolist()}", factors], [_BY_COSTS, _CHANCES]
    terms = [f"LABEL = {task.label(decision.output)!r}", f"CUTOFF = {decision.least_chance!r}", factors]
    return terms, [_BY_CUTOFF, _CHANCES]


def _prediction(model: Model) -> list[str]:
    """The functions that take a row to its values."""
    ensemble, formulas = model.ensemble, []
    for column in (model.schema.columns[position] for position in model.used_columns):
        if formula := column.formula:
            arguments = [f"x[{name!r}]" for name in formula.operands]
            arguments += [] if formula.coefficient is None else [repr(formula.coefficient)]
            formulas.append(f"{_MARGIN}x[{column.name!r}] = _formula({', '.join(arguments)})")
    read, helpers = "_read(row, COLUMNS)", []
    if formulas:
        read = f"_with_formulas({read})"
        helpers = [_WITH_FORMULAS.format(formulas="\n".join(formulas), largest=LARGEST, smallest=SMALLEST)]
    if ensemble is None:
        return [_APPLY.format(read=read), *helpers, _TREE_VALUES]
    scaling = " / len(_TREES)" if ensemble.combine == "mean" else ""
    scaling += f" * {ensemble.step!r}" if ensemble.step != 1 else ""
    return [_ENSEMBLE_VALUES.format(read=read, scaling=scaling, link=_LINKS[ensemble.link]), *helpers]


def _reading(column: Column) -> tuple[str, Any]:
    """The `kind` and `detail` that the runtime's `_encode` takes."""
    if column.kind in (Kind.DATE, Kind.DATETIME):
        return column.kind.value, bool(column.time_zone)
    if not column.kind.has_levels:
        return column.kind.value, None
    alike = {} if column.is_verbatim else column.key_index
    by_key = {key: column.levels[index] for key, index in alike.items() if index is not None}
    if column.numeric_levels:
        return "code", {"by_key": by_key}
    by_number: dict[float, list[str]] = {}
    by_truth: dict[bool, list[str]] = {}
    for level in column.levels:
        if (number := number_meant(level)) is not None and math.isfinite(number):
            by_number.setdefault(number, []).append(level)
        if (truth := truth_meant(level)) is not None:
            by_truth.setdefault(truth, []).append(level)
    return "text", {"by_number": by_number, "by_truth": by_truth, "by_key": by_key}


def _leaves(tree: Tree) -> Iterator[str]:
    nodes = np.flatnonzero(tree.column == LEAF)
    for node, values in zip(nodes.tolist(), tree.value[nodes].tolist(), strict=True):
        yield f"    {node}: {tuple(values)},"


def _statements(cases: str | list[Clause]) -> list[str]:
    if isinstance(cases, str):
        return [f"return {cases}"]
    lines = []
    for tests, then in cases:
        body = _statements(then)
        if tests:
            codes, _, remarks = zip(*(test.partition("\n") for test in tests), strict=True)
            remark = "; ".join(filter(None, remarks))
            comment = f"  # {remark}" if remark else ""
            body = [f"if {' and '.join(codes)}:{comment}", *indented(body, _MARGIN)]
        lines += body
    return lines


def _test(condition: Condition, words: Wording) -> str:
    """One branch's test. A second line, if any, is a remark that says which date or time its number is."""
    column, low, high = condition.column, condition.low, condition.high
    value = f"x[{column.name!r}]"
    if column.kind.has_levels:
        texts, negated = membership(condition)
        members = list(map(repr, texts))
        if condition.missing != negated:
            members.append("None")
        collection = "{" + ", ".join(members) + "}" if members else "()"
        return f"{value} {'not in' if negated else 'in'} {collection}"
    bound = high if low is None else low
    if bound is None:
        if condition.present == condition.missing:
            return str(condition.present)
        return f"not math.isnan({value})" if condition.present else f"math.isnan({value})"
    # Missing values pass the opposite comparison, negated.
    operator = ">" if (low is None) == condition.missing else "<="
    test = f"{value} {operator} {repr(bound).replace('inf', 'math.inf')}"
    if condition.missing:
        test = f"not {test}"
    return test if column.kind in (Kind.NUMBER, Kind.BOOLEAN) else f"{test}\n{cell(column, bound, words)}"
