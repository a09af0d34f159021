import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from export_cases import case, chain, full

import bocage
from bocage import BocageError, BoostingClassifier, ForestClassifier, TreeClassifier, TreeRegressor, export

FORMATS = ["sql", "onnx", "python", "json", "dot", "mermaid", "svg"]


@pytest.fixture(scope="module")
def tree():
    return TreeClassifier(max_depth=2).fit(bocage.example("titanic"), "survived")


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_holds_no_level_that_routing_does_not_need(format):
    rows = pl.DataFrame({"town": ["Lyon", "Lyon", "secret 1", "secret 2", "secret 3"], "who": ["secret"] * 5})
    exported = str(export(TreeRegressor(max_depth=1).fit(rows, [1.0, 1, 0, 0, 0]), format))
    assert "lyon" in exported.lower() and "secret" not in exported.lower()


@pytest.mark.parametrize("format", FORMATS)
def test_a_saved_model_exports_as_the_fitted_one(tree, format, tmp_path):
    tree.save(tmp_path / "m")
    assert export(bocage.load(tmp_path / "m"), format) == export(tree, format)


@pytest.mark.parametrize("format", FORMATS)
def test_a_model_of_one_class_fitted_on_an_array_exports(format):
    assert export(TreeClassifier().fit(np.eye(3), ["only"] * 3), format)


@pytest.mark.parametrize("kind", [ForestClassifier, BoostingClassifier])
def test_a_fitted_ensemble_exports(kind):
    rows = bocage.example("titanic").gather_every(8)
    model, names = kind().fit(rows, "pclass"), {}
    exec(export(model, "python"), names)
    assert list(map(names["predict"], rows.to_dicts())) == model.predict(rows).tolist()


def test_mistakes_are_explained(tree):
    with pytest.raises(BocageError, match="Choose one of sql, onnx"):
        export(tree, "pmml")
    with pytest.raises(BocageError, match=r"no option 'dialect'\. It takes missing_text"):
        export(tree, "onnx", dialect="duckdb")
    with pytest.raises(BocageError, match="Call fit first"):
        export(TreeClassifier(), "sql")
    with pytest.raises(BocageError, match="single tree"):
        export(case("regression forest")[0], "dot")


def test_diagrams_join_each_node_to_its_parent_by_its_condition(tree):
    edges = [
        ("0", "1", "sex is male"),
        ("1", "3", "age ≤ 9.5"),
        ("1", "4", "age > 9.5 or missing"),
        ("0", "2", "sex is female"),
        ("2", "5", "pclass ≤ 2"),
        ("2", "6", "pclass ≥ 3"),
    ]
    assert re.findall(r'n(\d) -> n(\d) \[label=" (.*) "', export(tree, "dot")) == edges
    found = re.findall(r'n(\d) -->\|"(.*)"\| n(\d)', export(tree, "mermaid").replace("#62;", ">"))
    assert [(parent, child, text) for parent, text, child in found] == edges


def test_users_text_stays_text_in_pictures():
    model = TreeRegressor(max_depth=1).fit({'<b>"\\N&lt;`': [1, 2]}, [0.0, 1.0])
    assert r"<b>\"\\N&amp;lt;` ≤ 1" in export(model, "dot")
    assert "#60;b#62;#34;#92;N#38;lt#59;#96; ≤ 1" in export(model, "mermaid")
    assert '<b>"\\N&lt;`' in "".join(ElementTree.fromstring(export(model, "svg")).itertext())


def test_a_tree_too_large_for_mermaid_must_be_folded():
    with pytest.raises(BocageError, match="max_leaves"):
        export(full(8), "mermaid")
    assert export(full(8), "mermaid", max_leaves=5).count("-->") == 8
    assert export(chain(), "dot").count("->") == 5_000


@pytest.mark.parametrize("levels", [("yes", "no"), ("T", "F")])
def test_predict_and_the_python_module_take_booleans_for_the_words_that_a_database_made_them_of(levels):
    model = TreeRegressor(ccp_alpha=0).fit(pl.DataFrame({"x": [*levels, None]}), [0.0, 1.0, 2.0])
    module, cells = {}, [True, False, None]
    exec(export(model, "python"), module)
    assert model.predict(pl.DataFrame({"x": cells})).tolist() == [0, 1, 2]
    assert [module["predict"]({"x": cell}) for cell in cells] == [0, 1, 2]
