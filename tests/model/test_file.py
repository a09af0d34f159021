import json
import os
import pickle
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import KFold
from support import FEATURES, mixed_table, slow

import bocage
from bocage import BocageError, ModelFileError

TABLE = mixed_table()
X = TABLE.select(FEATURES)
KEPT = Path(__file__).with_name("released")
MODELS = {
    "tree": lambda: bocage.TreeClassifier(class_weight={"low": 2}, cv=KFold(3)).fit(X, TABLE["tier"]),
    "monotonic": lambda: bocage.TreeRegressor(monotonic_cst={"age": 1}).fit(X, TABLE["amount"]),
    "forest": lambda: bocage.ForestRegressor(3, max_depth=3, oob_importance=True, keep_targets=True).fit(
        X, TABLE["amount"]
    ),
    "boosting": lambda: bocage.BoostingClassifier(max_iter=3, max_leaf_nodes=4).fit(X, TABLE["bought"]),
}


@cache
def fitted(name):
    return MODELS[name]()


def answers(model, table):
    return model.predict_proba(table) if hasattr(model, "classes_") else model.predict(table)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.bocage"


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_predicts_prints_and_saves_as_the_original(name, path):
    model = fitted(name)
    model.save(path)
    loaded, first = bocage.load(path), path.read_bytes()
    others = mixed_table(seed=1).with_columns(town=mixed_table(seed=1)["town"].replace("Nice", "Brest"))
    assert type(loaded) is type(model)
    assert loaded.get_params() | {"cv": 0} == model.get_params() | {"cv": 0}
    assert np.array_equal(answers(loaded, others), answers(model, others))
    assert str(bocage.describe(loaded)) == str(bocage.describe(model))
    loaded.save(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("name", MODELS)
def test_a_model_saved_by_an_earlier_release_still_opens(name):
    kept = json.loads((KEPT / "expected.json").read_text())
    rows = bocage.read_table(KEPT / "rows.csv")
    assert answers(bocage.load(KEPT / f"{name}-1.bocage"), rows) == pytest.approx(
        np.array(kept[name]), rel=1e-12
    )


@pytest.mark.parametrize("weight", [1, 0.3, 100, 2**40])
def test_a_large_forest_comes_back_bit_for_bit_in_a_small_file(weight, path):
    table = mixed_table(6_000)
    model = bocage.ForestRegressor(4).fit(table.select(FEATURES), table["amount"], sample_weight=weight)
    model.save(path)
    n_bytes = 0
    for tree, loaded in zip(model.model_.trees, bocage.load(path).model_.trees, strict=True):
        for name in ("column", "threshold", "value", "rows", "weight", "impurity", "merit"):
            np.testing.assert_array_equal(getattr(loaded, name), getattr(tree, name), strict=True)
        n_bytes += sum(array.nbytes for array in tree.arrays().values())
    assert path.stat().st_size < n_bytes / 2


def test_the_fingerprint_of_a_table_never_changes():
    table = bocage.example("titanic")
    assert bocage.TreeClassifier().fit(table, "survived").model_.fingerprint == "6bf25fe616a5bc1d-36dc7749"


def test_a_loaded_tree_keeps_its_smaller_sizes(path):
    model = MODELS["tree"]()
    model.save(path)
    loaded = bocage.load(path)
    count = model.pruning_.chosen + 1
    assert loaded.ccp_alpha_ == model.ccp_alpha_
    assert loaded.pruning_.alpha == pytest.approx(model.pruning_.alpha[:count])
    assert np.array_equal(loaded.pruning_.cv_score, model.pruning_.cv_score[:count])
    assert np.array_equal(loaded.prune(n_leaves=3).predict(X), model.prune(n_leaves=3).predict(X))


def test_a_saved_model_is_not_a_copy_of_the_data(path):
    table = X.with_columns(
        patient=np.char.add("Patient ", np.arange(600).astype(str)), secret=np.arange(600) + 987_654_321.0
    )
    model = bocage.TreeClassifier(categorical_features=["patient"]).fit(
        table.sample(fraction=1, shuffle=True, seed=0).with_columns(X), TABLE["bought"]
    )
    model.save(path)
    members = members_of(path)
    assert b"Patient " not in members["model.json"]
    assert b"987654" not in members["model.json"]
    assert len(members["column"]) == 2 * model.get_n_leaves() - 1


def test_a_saved_model_lists_no_repeated_identifier_that_its_questions_do_not_name(path):
    patients = np.char.add("Patient ", (np.arange(1_200) % 60).astype(str))
    bocage.TreeClassifier(max_depth=1).fit({"patient": patients}, patients == "Patient 7").save(path)
    assert bocage.load(path).model_.schema.columns[0].levels == ("Patient 7",)


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps([1]), b"PK\x05\x06" + bytes(18)])
def test_a_foreign_file_is_refused(content, path):
    path.write_bytes(content)
    with pytest.raises(ModelFileError, match="cannot be opened as a Bocage model"):
        bocage.load(path)


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (lambda header, arrays: header.update(version=3), "version 3.*Upgrade"),
        (lambda header, arrays: header["record"].update(colour="red"), "'record' entry has an unknown key"),
        (lambda header, arrays: header["record"].update(identifiers=[1]), "'record' entry is wrong"),
        (lambda header, arrays: header["settings"].update(max_depth="3"), "'settings' .*max_depth"),
        (lambda header, arrays: header["sizes"]["folds"].update(count=2.5), "'sizes' .*count"),
        (lambda header, arrays: header["sizes"].update(chosen=3), "'sizes' entry has an unknown key"),
        (lambda header, arrays: header["columns"][0].update(notation={"decimal": 1}), "'columns' .*decimal"),
        (lambda header, arrays: header["columns"][0].update(colour="red"), "'columns' entry has an unknown"),
        (lambda header, arrays: header["columns"][0]["coverage"].update(n_rows=0), "training rows wrongly"),
        (lambda header, arrays: header["trees"][0].update(nodes=10**15), "beyond the limit"),
        (lambda header, arrays: header["trees"][0].update(nodes=10**7), "wrong size"),
        (lambda header, arrays: arrays["column"].sort(), "its own ancestor"),
        (lambda header, arrays: arrays["column"].put(0, 99), "absent column"),
        (lambda header, arrays: arrays["levels"].put(0, 2**30), "level is out of range"),
    ],
)
def test_an_altered_file_is_refused_with_the_reason(alter, message, path):
    fitted("tree").save(path)
    members = members_of(path)
    header = json.loads(members["model.json"])
    arrays = {name: np.frombuffer(members[name], "<i1").astype("<i4") for name in ("column", "levels")}
    alter(header, arrays)
    write_members(
        path,
        members
        | {"model.json": json.dumps(header)}
        | {name: array.tobytes() for name, array in arrays.items()},
    )
    with pytest.raises(ModelFileError, match=message):
        bocage.load(path)


def test_a_series_that_the_first_release_saved_as_a_setting_opens(path):
    members = members_of(KEPT / "monotonic-1.bocage")
    header = json.loads(members["model.json"])
    signs = {column["name"]: int(column["name"] == "age") for column in header["columns"]}
    header["settings"]["monotonic_cst"] = signs
    write_members(path, members | {"model.json": json.dumps(header)})
    assert bocage.load(path).monotonic_cst == list(signs.values())


def places_in(value):
    entries = (
        value.items() if isinstance(value, dict) else enumerate(value[:3]) if isinstance(value, list) else ()
    )
    for key, inner in list(entries):
        yield value, key
        yield from places_in(inner)


def damaged_copies(path, random):
    whole, members = path.read_bytes(), members_of(path)
    for _ in range(40):
        at = random.integers(len(whole))
        path.write_bytes(
            whole[:at] + (bytes([random.integers(256)]) + whole[at + 1 :]) * (random.random() < 0.7)
        )
        yield
    for _ in range(120):
        name = random.choice([name for name, content in members.items() if content and name != "model.json"])
        content = bytearray(members[name])
        content[random.integers(len(content))] = random.choice([0, 1, 127, 128, 255])
        write_members(path, members | {name: bytes(content)})
        yield
    header, odd = (
        json.loads(members["model.json"]),
        [None, -1, 10**30, 0.5, "x", [], [[1]], {}, {"a": 1}, True],
    )
    for holder, key in list(places_in(header)):
        original = holder[key]
        for index in random.choice(len(odd), 2):
            holder[key] = odd[index]
            write_members(path, members | {"model.json": json.dumps(header)})
            yield
        holder[key] = original


# A file whose level was renamed is valid, and its model rightly warns that the rows do not suit it.
@pytest.mark.filterwarnings("ignore:Column .* holds a level that the model does not list")
@pytest.mark.parametrize("name", [name if name == "boosting" else slow(name) for name in MODELS])
def test_a_damaged_file_gives_a_clear_error_or_a_model_that_works(name, path):
    fitted(name).save(path)
    n_refused, rows = 0, X.head(50)
    for _ in damaged_copies(path, np.random.default_rng(0)):
        try:
            with np.errstate(all="ignore"):
                model = bocage.load(path)
                assert len(answers(model, rows)) == 50
                assert str(bocage.describe(model))
        except BocageError:
            n_refused += 1
    assert n_refused > 150


def test_a_full_disk_leaves_the_old_file_whole(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        fitted("tree").save(path)
    assert [(file, file.read_bytes()) for file in path.parent.iterdir()] == [(path, b"old")]
