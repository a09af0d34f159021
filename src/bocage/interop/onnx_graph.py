"""The ONNX export: one input per column, then a TreeEnsemble and the link, all in double precision."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage import __version__
from bocage.data.formulas import LARGEST, SMALLEST, Formula
from bocage.data.schema import Column, Kind
from bocage.errors import BocageError, Setting
from bocage.interop.levels import code_values, holds_codes, usual_forms
from bocage.interop.notes import notes_on
from bocage.interop.onnx_trees import FIRST_LEVEL, MISSING_CODE, UNSEEN_CODE, tree_attributes
from bocage.model.ensemble import Ensemble
from bocage.model.model import Model
from bocage.task.task import Task

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError:
    raise BocageError("The ONNX export needs the onnx package. Run: pip install 'bocage[onnx]'") from None

_ML = "ai.onnx.ml"
_OPSETS = {"": 21, _ML: 5}
_IR_VERSION = 10
#: Protocol Buffers, ONNX's file format, holds no more.
MOST_BYTES = 2**31 - 1
_BYTES_PER_NODE = 24
_ROWS = "rows"


class _Graph:
    """Nodes in the order in which they run. Values get names that no column has."""

    def __init__(self, taken: Sequence[str]) -> None:
        self.taken = set(taken)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.outputs: list[Any] = []

    def _named(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def add(self, operator: str, *inputs: str | NDArray, **attributes: Any) -> str:
        """Apply an operator to values and constant arrays, and return its result."""
        names = [self._constant(given) if isinstance(given, np.ndarray) else given for given in inputs]
        attributes = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in attributes.items()
        }
        result = self._named(f"{operator}_{len(self.nodes)}")
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, array: NDArray) -> str:
        self.constants.append(numpy_helper.from_array(array, self._named(f"constant_{len(self.constants)}")))
        return self.constants[-1].name

    def column_of(self, matrix: str, index: int) -> str:
        return self.add("Gather", matrix, np.array(index, np.int64), axis=1)

    def output(self, name: str, value: str, dtype: Any, *width: int) -> None:
        name = self._named(name)
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.outputs.append(helper.make_tensor_value_info(name, element, [_ROWS, *width]))


def to_onnx(model: Model, *, missing_text: str = "") -> bytes:
    """The bytes of an ONNX model.

    Parameters
    ----------
    missing_text
        What stands for a missing value in a text column, since ONNX text is never null.
    """
    _check(model)
    columns, classes = model.schema.columns, model.target.classes
    graph = _Graph(model.schema.names)
    # Even a tree that asks nothing reads a column, to count the rows.
    features = {position: at for at, position in enumerate(model.used_columns or [0])}
    cells = [_encoded(graph, columns[position], missing_text) for position in features]
    matrix = graph.add(
        "Concat", *(graph.add("Unsqueeze", one, np.array([1], np.int64)) for one in cells), axis=1
    )
    if model.ensemble is None:
        leaf = graph.column_of(_leaves(graph, model, matrix, features), 0)
        values = graph.add("Gather", model.tree.value, leaf)
    else:
        values = _linked(graph, model.ensemble, _scores(graph, model, model.ensemble, matrix, features))
    if classes is None:
        graph.output("prediction", graph.column_of(values, 0), np.float64)
    else:
        labels = model.task.decode(np.arange(model.task.n_outputs))
        labels = labels.astype(str).astype(object) if labels.dtype == object else labels
        best = _answers(graph, model.task, values)
        graph.output("prediction", graph.add("Gather", labels, best), labels.dtype)
        graph.output("probabilities", values, np.float64, len(classes))
    if model.ensemble is None:
        graph.output("leaf", leaf, np.int64)
    inputs = [
        helper.make_tensor_value_info(
            column.name, TensorProto.STRING if _is_text(column) else TensorProto.DOUBLE, [_ROWS], column.kind
        )
        for column in model.schema.inputs.columns
    ]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, f"bocage_{model.family}", inputs, graph.outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="bocage",
        producer_version=__version__,
    )
    facts = {"target": model.target.name, "classes": json.dumps(classes), "missing_text": missing_text}
    helper.set_model_props(proto, facts | ({"notes": " ".join(notes)} if (notes := notes_on(model)) else {}))
    return proto.SerializeToString()


def _answers(graph: _Graph, task: Task, values: str) -> str:
    """As `Task.decide`."""
    if (decision := task.decision) is None:
        return graph.add("ArgMax", values, axis=1, keepdims=0)
    odds = graph.add("Mul", values, task.chance_factors)
    chances = graph.add("Div", odds, graph.add("ReduceSum", odds, np.array([1], np.int64)))
    if decision.least_chance is None:
        return graph.add("ArgMin", graph.add("MatMul", chances, decision.ranked_costs), axis=1, keepdims=0)
    acts = graph.add(
        "GreaterOrEqual", graph.column_of(chances, decision.output), np.array(decision.least_chance)
    )
    others = graph.add("Sub", chances, 2.0 * (np.arange(task.n_outputs) == decision.output))
    otherwise = graph.add("ArgMax", others, axis=1, keepdims=0)
    return graph.add("Where", acts, np.array(decision.output, np.int64), otherwise)


def _check(model: Model) -> None:
    if "" in model.schema.names:
        raise BocageError("An ONNX input needs a name, but a column has none. Name it, and fit again.")
    width = model.target.n_outputs if any(tree.value.shape[1] > 1 for tree in model.trees) else 0
    size = sum(tree.n_nodes * (_BYTES_PER_NODE + 8 * width) + 8 * len(tree.levels) for tree in model.trees)
    if size > MOST_BYTES:
        raise BocageError(
            f"The model is too large for ONNX: it would take about {size / 2**30:.1f} GiB, and a file "
            "holds 2. Fit fewer or smaller trees."
        )


def _is_text(column: Column) -> bool:
    return column.kind.has_levels and not holds_codes(column)


def _derived(graph: _Graph, formula: Formula) -> str:
    a, b = formula.operands
    sizes = [graph.add("Abs", operand) for operand in (a, b)]
    defined = graph.add("And", *(graph.add("Less", size, np.array(LARGEST)) for size in sizes))
    if formula.coefficient is None:
        defined = graph.add("And", defined, graph.add("Greater", sizes[1], np.array(SMALLEST)))
    # With NaN in its place, a bad operand raises no floating-point error in any runtime.
    b = graph.add("Where", defined, b, np.array(np.nan))
    if formula.coefficient is None:
        return graph.add("Div", a, b)
    return graph.add("Add", a, graph.add("Mul", b, np.array(formula.coefficient, np.float64)))


def _encoded(graph: _Graph, column: Column, missing_text: str) -> str:
    if column.formula:
        return _derived(graph, column.formula)
    if not column.kind.has_levels:
        return graph.add("Floor", column.name) if column.kind == Kind.DATE else column.name
    if _is_text(column) and missing_text in column.level_index:
        raise BocageError(
            f"Column {column.name!r} has the level {missing_text!r}, which ONNX could not tell from a "
            "missing value. Set ",
            Setting("missing_text"),
            " to a text that is no level, and pass that for missing values.",
        )
    forms = usual_forms if _is_text(column) else code_values
    indices = {form: index for text, index in column.level_index.items() for form in forms(column, text)}
    indices.pop(missing_text, None)
    keys = np.array([missing_text, *indices], object) if _is_text(column) else np.array([np.nan, *indices])
    first, missing, unseen = (
        (FIRST_LEVEL, MISSING_CODE, UNSEEN_CODE) if column.kind == Kind.CATEGORY else (0.0, np.nan, np.nan)
    )
    codes = graph.add(
        "LabelEncoder",
        column.name,
        domain=_ML,
        keys_tensor=keys,
        values_tensor=np.array([missing, *(first + index for index in indices.values())]),
        default_tensor=np.array([unseen]),
    )
    if _is_text(column):
        return codes
    # The reference evaluator finds no key for NaN.
    return graph.add("Where", graph.add("IsNaN", column.name), np.array(missing), codes)


def _leaves(graph: _Graph, model: Model, matrix: str, features: dict[int, int]) -> str:
    """Each row's node in each tree."""
    nodes, count = [np.arange(tree.n_nodes) for tree in model.trees], len(model.trees)
    attributes = tree_attributes(model.trees, model.schema, features, nodes, range(count))
    found = graph.add("TreeEnsemble", matrix, domain=_ML, n_targets=count, **attributes)
    return graph.add("Cast", found, to=TensorProto.INT64)


def _scores(graph: _Graph, model: Model, ensemble: Ensemble, matrix: str, features: dict[int, int]) -> str:
    trees, count = model.trees, len(ensemble.base)
    if all(tree.value.shape[1] == 1 for tree in trees):
        weights = [tree.value[:, 0] for tree in trees]
        attributes = tree_attributes(trees, model.schema, features, weights, ensemble.first_score)
        total = graph.add("TreeEnsemble", matrix, domain=_ML, n_targets=count, **attributes)
    else:
        # An ONNX leaf holds one number. Looking its vector up spares a copy of the tree for each class.
        leaves = _leaves(graph, model, matrix, features)
        for index, (tree, first) in enumerate(zip(trees, ensemble.first_score, strict=True)):
            table = np.pad(tree.value, [(0, 0), (first, count - first - tree.value.shape[1])])
            values = graph.add("Gather", table, graph.column_of(leaves, index))
            total = graph.add("Add", total, values) if index else values
    if ensemble.combine == "mean":
        total = graph.add("Div", total, np.array(float(len(trees))))
    if ensemble.step != 1:
        total = graph.add("Mul", total, np.array(ensemble.step))
    return graph.add("Add", total, np.array(ensemble.base, np.float64))


def _linked(graph: _Graph, ensemble: Ensemble, scores: str) -> str:
    """TreeEnsemble's own transforms would come before the base is added."""
    if ensemble.link == "identity":
        return scores
    if ensemble.link == "exp":
        return graph.add("Exp", scores)
    if ensemble.link == "logistic":
        scores = graph.add("Mul", scores, np.array([0.0, 1.0]))
    return graph.add("Softmax", scores, axis=1)
