import copy
import io
import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.model_selection import KFold
from support import FEATURES, mixed_table

import bocage
from bocage.model import plain

RELEASED = Path(__file__).with_name("released") / "0.1.0"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())
ROWS = bocage.read_table(RELEASED.parent / "rows.csv").head(12)


def released(name):
    return pickle.loads((RELEASED / f"{name}.pickle").read_bytes())


def assert_predicts_as_released(model, name):
    estimates = getattr(model, "predict_proba", model.predict)(ROWS)
    np.testing.assert_allclose(estimates, EXPECTED[name]["estimates"], rtol=1e-12)
    assert model.model_.record == EXPECTED[name]["record"]
    if "quantiles" in EXPECTED[name]:
        assert model.predict_quantiles(ROWS).tolist() == EXPECTED[name]["quantiles"]


def through_joblib(model):
    joblib.dump(model, stream := io.BytesIO())
    return joblib.load(io.BytesIO(stream.getvalue()))


COPIES = {
    "as released": lambda model: model,
    "pickled again": lambda model: pickle.loads(pickle.dumps(model)),
    "deep copy": copy.deepcopy,
    "joblib": through_joblib,
}


@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_pickle_opens_whole_and_stays_whole(name, how):
    estimator, expected = COPIES[how](released(name)), EXPECTED[name]
    model = estimator.model_
    assert_predicts_as_released(estimator, name)
    assert [list(column.levels) for column in model.schema.columns] == expected["levels"]
    assert (model.sizes and model.sizes.n_leaves.tolist()) == expected.get("n_leaves")
    if "out_of_bag" in expected:
        assert np.nansum(model.out_of_bag**2) == pytest.approx(expected["out_of_bag"], rel=1e-12)
    assert not any(array.flags.writeable for tree in model.trees for array in tree.arrays().values())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_file_opens_as_its_pickle_does(name):
    loaded = bocage.load(RELEASED / f"{name}.bocage")
    assert_predicts_as_released(loaded, name)
    assert str(bocage.describe(loaded)) == str(bocage.describe(released(name)))


@pytest.mark.parametrize("how", COPIES)
def test_a_pickle_keeps_the_splitter_the_larger_sizes_and_the_language(how):
    tree = COPIES[how](released("tree-classes"))
    assert type(tree.cv) is type(tree.model_.settings["cv"]) is KFold
    assert tree.prune(ccp_alpha=0).get_n_leaves() > tree.get_n_leaves()
    assert str(COPIES[how](released("tree-distilled")).fidelity_).startswith("Fidélité")


def names_in(content):
    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    names = set()
    Listing(io.BytesIO(content)).load()
    return {name for name in names if not name.startswith(("numpy", "sklearn.model_selection"))}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_pickle_names_no_class_but_the_estimator(name):
    kind = type(model := released(name))
    assert names_in(pickle.dumps(model)) == {f"{kind.__module__}.{kind.__name__}"}


def test_a_tree_distilled_from_rates_keeps_its_task_in_a_pickle():
    teacher = released("boosting-exposure")
    tree = bocage.distill(teacher, mixed_table(100).select(FEATURES))
    assert names_in(pickle.dumps(tree)) == {"bocage.estimators.trees.TreeRegressor"}
    assert copy.deepcopy(tree).model_.task == tree.model_.task


def test_a_parameter_that_a_pickle_lacks_takes_its_default():
    tree = bocage.TreeClassifier(max_depth=2)
    del tree.prune_rule
    assert copy.copy(tree).get_params() == bocage.TreeClassifier(max_depth=2).get_params()


def test_one_upgrade_serves_files_and_pickles_old_and_new(monkeypatch):
    recent, step = pickle.dumps(released("tree-edited")), {"fingerprint": "upgraded"}
    monkeypatch.setitem(plain._UPGRADES, plain.VERSION, lambda model: model | step)
    monkeypatch.setattr(plain, "VERSION", plain.VERSION + 1)
    for tree in (pickle.loads(recent), released("tree-edited"), bocage.load(RELEASED / "tree-edited.bocage")):
        assert tree.model_.fingerprint == "upgraded"


def test_a_pickle_from_a_later_release_asks_for_an_upgrade(monkeypatch):
    tree = released("tree-edited")
    with monkeypatch.context() as later:
        later.setattr(plain, "VERSION", 99)
        content = pickle.dumps(tree)
    with pytest.raises(bocage.ModelFileError, match=r"version 99.*Upgrade"):
        pickle.loads(content)


def test_a_file_of_the_released_command_keeps_how_its_table_was_written():
    tree = bocage.load(RELEASED / "command.bocage")
    assert tree.model_.schema.columns[0].notation == {"decimal": ",", "thousands": "."}
    assert tree.model_.record["other_columns"]["poids"] == {"kind": "number", "notation": {"decimal": ","}}
    assert tree.model_.record["identifiers"] == ["id"]


def test_an_alternative_tree_pickles_as_plain_data():
    table = mixed_table(200).select(*FEATURES, "bought")
    found = bocage.alternatives(bocage.TreeClassifier(max_depth=2).fit(table, "bought"), table, tolerance=1)
    assert names_in(pickle.dumps(found.models[-1])) == {"bocage.estimators.trees.TreeClassifier"}
