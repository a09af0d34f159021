import itertools
import sys

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from export_cases import NAMES, SHAPE_ROWS, SHAPES, assert_same, case, combined, expected, hand_made
from onnx.reference import ReferenceEvaluator

from bocage import BocageError, BoostingRegressor, TreeRegressor, export
from bocage.interop import onnx_graph


def as_input(series, missing_text):
    if series.dtype == pl.String:
        return series.fill_null(missing_text).to_numpy()
    per_unit = {pl.Datetime: 1e6, pl.Duration: 1e6, pl.Time: 1e9}.get(series.dtype.base_type(), 1)
    return series.to_physical().cast(pl.Float64).to_numpy() / per_unit


def run(model, rows, missing_text=""):
    content = export(model, "onnx", missing_text=missing_text)
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content)
    assert [given.name for given in session.get_inputs()] == rows.columns
    outputs = session.run(None, {series.name: as_input(series, missing_text) for series in rows})
    return dict(zip([output.name for output in session.get_outputs()], outputs, strict=True))


def answers(model, rows):
    return as_answers(run(model, rows))


def as_answers(found):
    values = found.pop("probabilities", found["prediction"][:, None])
    return {name: array.tolist() for name, array in found.items()} | {"values": values}


@pytest.mark.parametrize("name", NAMES)
def test_onnxruntime_answers_as_the_model_does(name):
    model, rows = case(name)
    assert_same(answers(model, rows), expected(model, rows))


@pytest.mark.parametrize("name", NAMES)
def test_the_reference_evaluator_answers_as_the_model_does(name):
    model, rows = case(name)
    rows = rows.gather_every(len(rows) // 200 + 1)
    evaluator = ReferenceEvaluator(export(model, "onnx"))
    outputs = evaluator.run(None, {series.name: as_input(series, "") for series in rows})
    assert_same(as_answers(dict(zip(evaluator.output_names, outputs, strict=True))), expected(model, rows))


def test_boosting_whose_second_root_has_a_leaf():
    rows = pl.DataFrame({"x": np.linspace(0, 1, 200)})
    y = 2.0 * (rows["x"] > 0.3) + (rows["x"] > 0.7)
    model = BoostingRegressor(max_iter=2, max_leaf_nodes=3).fit(rows, y).model_
    assert_same(answers(model, rows), expected(model, rows))


def test_no_root_has_children_of_one_number_which_old_runtimes_take_for_a_leaf():
    shapes = [[False], [True, False, False], [True, False, True, False, False], [True, True, *[False] * 3]]
    members = [hand_made(asks, [100.0, 50.0][: sum(asks)]) for asks in shapes]
    for chosen in itertools.product(members, repeat=3):
        model = combined(chosen, [0.0], "sum", "identity")
        nodes = onnx.load_from_string(export(model, "onnx")).graph.node
        (ensemble,) = [node for node in nodes if node.op_type == "TreeEnsemble"]
        numbers = {attribute.name: attribute.ints for attribute in ensemble.attribute}
        for root in numbers["tree_roots"]:
            assert numbers["nodes_truenodeids"][root] != numbers["nodes_falsenodeids"][root]
        assert_same(answers(model, SHAPE_ROWS), expected(model, SHAPE_ROWS))


@pytest.mark.parametrize("shape", SHAPES)
def test_large_shapes_run(shape):
    model = SHAPES[shape]()
    assert_same(answers(model, SHAPE_ROWS), expected(model, SHAPE_ROWS))


@pytest.mark.parametrize("seed", range(8))
def test_nested_questions_on_few_levels_survive_the_runtimes_merging_of_them(seed):
    random = np.random.default_rng(seed)
    rows = pl.DataFrame({name: random.choice([*"abcdefg", None], 500).tolist() for name in "pq"})
    model = TreeRegressor(ccp_alpha=0).fit(rows, random.integers(2, size=500)).model_
    assert_same(answers(model, rows), expected(model, rows))


def test_empty_text_as_a_level_needs_another_mark_for_missing():
    rows, y = pl.DataFrame({"town": ["", "a", "a", None, None, None]}), [1.0, 2, 2, 3, 3, 3]
    model = TreeRegressor(ccp_alpha=0).fit(rows, y)
    with pytest.raises(BocageError, match="missing_text"):
        export(model, "onnx")
    assert run(model, rows, "?")["prediction"].tolist() == y


def test_levels_match_in_their_usual_cases_and_codes_through_float32():
    rows = pl.DataFrame({"town": ["Le Mans", "Évry", "1", "z"] * 2, "code": [0.1] * 4 + [0.7] * 4})
    model = TreeRegressor(ccp_alpha=0, categorical_features=["code"]).fit(rows, np.arange(8.0))
    rows = rows.with_columns(
        town=pl.Series(["LE MANS", "évry", "1.0", "Z"] * 2), code=pl.col("code").cast(pl.Float32)
    )
    assert run(model, rows)["prediction"].tolist() == model.predict(rows).tolist() == list(range(8))


def test_outputs_make_way_for_columns_of_the_same_name():
    rows = pl.DataFrame({"prediction": [1.0, 2.0], "constant_0": [0.0, 0.0]})
    assert run(TreeRegressor(max_depth=1).fit(rows, [3.0, 4.0]), rows)["prediction_"].tolist() == [3, 4]


def test_a_model_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(onnx_graph, "MOST_BYTES", 1_000)
    with pytest.raises(BocageError, match="too large for ONNX"):
        export(case("regression tree")[0], "onnx")


def test_without_onnx_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, onnx_graph.__name__)
    with pytest.raises(BocageError, match=r"pip install 'bocage\[onnx\]'"):
        export(case("one leaf")[0], "onnx")
