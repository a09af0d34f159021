import signal
import subprocess
import sys
from dataclasses import replace
from queue import Queue

import httpx
import numpy as np
import pytest
from support import FEATURES, mixed_table

import bocage
from bocage.apps.explorer.session import Session
from bocage.apps.explorer.state import Edit
from bocage.cli.column_options import EVERY_COLUMN
from bocage.cli.explore import open_in_browser
from bocage.cli.explored_table import opened_table, table_to_explore
from bocage.cli.options import AS_FOUND
from bocage.errors import BocageError, BocageWarning


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "survived"], "Give its file"),
        (["absent.csv"], "--target"),
        (["absent.csv", "--target", "survived"], "absent.csv"),
    ],
)
def test_a_mistake_is_named_before_anything_listens(command, arguments, cause):
    assert cause in command("explore", *arguments, status=2).err


@pytest.fixture
def files(tmp_path):
    """A table's, and a model's."""
    mixed_table().select(*FEATURES, "bought").write_csv(tmp_path / "sales.csv")
    return str(tmp_path / "sales.csv"), str(tmp_path / "m.bocage")


def opened(table, model, holdout=None):
    return Session(opened_table(table, AS_FOUND, model, None, EVERY_COLUMN, None, holdout))


def test_a_saved_tree_is_opened_as_it_was_and_can_ask_about_other_columns(command, files):
    table, model = files
    command("fit", table, "--target", "bought", "--max-depth", 1, "--save", model)
    session, saved = opened(table, model), bocage.load(model)
    start = session.starts[""]
    np.testing.assert_array_equal(session.live_tree(start).values, saved.predict_proba(mixed_table()))
    assert (
        session.view(start)["tiles"][1].figure
        == f"{1 - saved.model_.record['cross_validated']['accuracy']:.1%}"
    )
    view = session.view(replace(start, edits=(Edit("ask", "L", FEATURES.index("town")),), chosen="L"))
    assert len(view["panel"]["question"]["levels"]["listed"]) == 4


def test_rows_that_a_tree_may_have_seen_are_not_called_held_out(command, files):
    table, model = files
    command(
        "fit", table, "--target", "bought", "--max-depth", 2, "--holdout", 0.3, "--seed", 4, "--save", model
    )
    session = opened(table, model, 0.3)
    assert session.view(session.starts[""])["lead"].endswith("420 rows, with 180 held out.")
    with pytest.raises(BocageError, match="may have seen"):
        opened(table, model, 0.5)
    with pytest.warns(BocageWarning, match="worked out anew"):
        session = opened(table, model)
    measured = session.live_tree(session.starts[""]).model
    assert (measured.tree.rows[0], "cross_validated" in measured.record) == (600, False)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (bocage.ForestClassifier(n_estimators=2, min_samples_leaf=5, max_features=1), [], "is a forest"),
        (bocage.ScorecardClassifier(max_questions=1), [], "is a scorecard"),
        (bocage.TreeClassifier(max_depth=1), ["--target", "member"], "predicts 'bought'"),
        (bocage.TreeClassifier(max_depth=1), ["--ignore", "age"], "own columns"),
    ],
)
def test_what_cannot_be_opened_is_named(command, files, model, options, cause):
    model.fit(mixed_table(100).select("age", "bought"), "bought").save(files[1])
    assert cause in command("explore", files[0], "--open", files[1], *options, status=2).err


def test_a_survival_tree_is_refused(command, files):
    rows = mixed_table(200).select("size", "age", "member").drop_nulls()
    bocage.SurvivalTree(max_depth=1).fit(rows, "age", event="member").save(files[1])
    assert "is a survival tree" in command("explore", files[0], "--open", files[1], status=2).err


def test_an_effect_tree_is_refused(command, files):
    rows = mixed_table(200).select("age", "member", "amount")
    bocage.EffectTree(max_depth=1).fit(rows, "amount", treatment="member").save(files[1])
    assert "is an effect tree" in command("explore", files[0], "--open", files[1], status=2).err


def test_an_edit_that_breaks_a_constraint_of_the_opened_tree_is_pointed_out(files):
    rows = mixed_table().select("age", "size", "bought")
    bocage.TreeClassifier(max_depth=1, monotonic_cst={"age": -1}).fit(rows, "bought").save(files[1])
    session = opened(*files)
    with pytest.warns(BocageWarning, match="monotonic"):
        edits = Edit("ask", column=0), Edit("cut", threshold=45)
        view = session.view(replace(session.starts[""], edits=edits))
    assert view["caution"].startswith("The edits break the monotonic constraint on age")


def test_the_browser_is_given_a_file_and_not_the_secret(tmp_path, monkeypatch):
    given = Queue()
    monkeypatch.setattr("webbrowser.open", given.put)
    open_in_browser("http://127.0.0.1:8765/?token=secret", tmp_path)
    (page,) = tmp_path.iterdir()
    assert given.get() == page.as_uri()
    assert "url=http://127.0.0.1:8765/?token=secret" in page.read_text()


def test_the_page_holds_out_the_rows_that_the_option_would(files):
    request = EVERY_COLUMN.request("bought")
    whole, parted = (table_to_explore(files[0], AS_FOUND, request, None, share) for share in (None, 0.25))
    sample = replace(whole.starts()[""].sample, holdout=True)
    assert whole.for_sample(sample).test.equals(parted.test)


@pytest.mark.slow
def test_it_prints_its_address_serves_the_file_and_stops_at_ctrl_c(tmp_path):
    bocage.example("titanic").write_csv(path := tmp_path / "titanic.csv")
    options = ["--target", "survived", "--holdout", "0.25", "--port", "0", "--no-browser", "--lang", "fr"]
    with subprocess.Popen(
        [sys.executable, "-m", "bocage", "explore", path, *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            page = httpx.get(server.stdout.readline().strip(), trust_env=False).text
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.communicate()[1]
    assert server.returncode == 0
    assert "titanic.csv · Explorateur" in page
