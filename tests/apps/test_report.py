import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import FEATURES, mixed_table, prose

import bocage
from bocage.apps.report import budgets


def test_it_opens_with_fair_scores_against_the_average_and_a_line(write):
    table = bocage.example("titanic")
    model = bocage.TreeClassifier(max_depth=2).fit(table, "survived")
    text, scores = (
        prose(write(model, table, by="pclass", ensembles=True)),
        bocage.evaluate(model, table).scores,
    )
    assert f"On rows that it had not seen, it removes {scores['skill'].value:.1%} of the error" in text
    assert f"{scores['accuracy'].value:.1%} of the time, against 61.8%" in text
    assert (
        "93.2% observed The highest · Segment 1 sex is female pclass ≤ 2 It holds 250 of the 1,309 training "
        "rows. Over all 1,309, the figure is 38.2%." in text
    )
    for part in ("A linear model", "A forest", "Boosting", "By pclass", "By depth", "Score lost", "Recurs"):
        assert part in text
    assert "Possible leak" not in text and "is small" not in text and "is unstable" not in text


def test_it_warns_of_leaks_identifiers_noise_and_an_unstable_first_question(write):
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 300))
    leaky = pl.DataFrame({"after": a, "y": a > 0})
    model = bocage.TreeClassifier().fit(leaky, "y").model_
    text = prose(write(replace(model, record={"identifiers": ["ticket"]}), leaky))
    assert "Possible leak: after" in text and "The column ticket was left out" in text
    X = {"a": a, "b": b}
    assert "no better than always" in prose(write(bocage.TreeRegressor().fit(X, noise), X, noise))
    y = np.sign(a) + np.sign(b) * np.sign(a).std() / np.sign(b).std()
    assert "is unstable" in prose(write(bocage.TreeRegressor(ccp_alpha="cv").fit(X, y), X, y))


def test_it_holds_no_value_of_any_row(write):
    table = mixed_table(300).with_columns(person=pl.format("Zed{}", pl.int_range(300)))
    X = table.select("size", "age", "person")
    model = bocage.TreeRegressor(max_depth=2, min_samples_leaf=40, categorical_features="person").fit(
        X, table["amount"]
    )
    assert "person" not in [X.columns[at] for at in model.model_.used_columns]
    page = write(model, X, table["amount"], by="person", axes=["size", "person"])
    assert "Zed" not in page and "are not shown: 300" in prose(page)
    assert not [value for value in table["amount"] if f"{value:.6f}"[:-1] in page]
    assert "Each dot is a row" not in page
    assert "Each dot is a row" in write(model, X, table["amount"], show_rows=True)


def test_test_rows_and_other_rows_are_called_what_they_are(write):
    table = mixed_table().select(*FEATURES, "amount")
    model = bocage.TreeRegressor(max_depth=3).fit(table[:400], "amount")
    assert "Scores: held-out (200 rows)" in prose(write(model, table[:400], test=table[400:], by="town"))
    assert "On the rows supplied" in prose(write(model, table[400:]))


def test_a_sampled_section_says_so_and_a_trees_score_is_never_sampled(write, monkeypatch):
    monkeypatch.setattr(budgets, "FOR_FOLDS", budgets.Budget(2000, 10**9))
    table = mixed_table(3000).select(*FEATURES, "amount")
    text = prose(write(bocage.TreeRegressor(max_depth=2).fit(table, "amount"), table, by="town"))
    assert "Scores: cross-validated (5 folds, 3,000 rows)." in text
    assert "by heart. This was measured on a random sample of 2,000 rows." in text


def test_the_slider_and_the_comparison_give_the_score_of_the_fit(write):
    table = mixed_table(300).select(*FEATURES, "amount")
    model = bocage.TreeRegressor(ccp_alpha="cv").fit(table, "amount")
    page, skill = write(model, table), bocage.describe(model).scores[1].skill
    assert set(re.findall(r"([\d.]+%) of the error removed, cross-validated", page)) == {f"{skill:.1%}"}
    assert f"it removes {skill:.1%} of the error" in prose(page)
    assert re.search(rf"Tree this model \d+\s+{skill:.1%}", prose(page))


def test_an_ensemble_is_shown_through_its_distilled_tree_and_has_no_form(write):
    table = mixed_table(200).select(*FEATURES, "tier")
    page = write(bocage.ForestClassifier(n_estimators=5).fit(table, "tier"), table, lang="fr")
    assert "cet arbre l’imite" in prose(page) and "le même modèle" in prose(page)
    assert '<html lang="fr">' in page and "<form" not in page


@pytest.mark.parametrize("y", [[3.0], [1.0, 2.0], [5.0] * 30])
def test_a_table_with_next_to_nothing_in_it_gets_a_report(write, y):
    X = np.arange(len(y))[:, None]
    text = prose(write(bocage.TreeRegressor().fit(X, y), X, y))
    assert "The tree" in text and "nan" not in text.split()


def test_a_bad_path_or_too_many_axes_is_refused_before_any_work(tmp_path):
    with pytest.raises(bocage.BocageError, match="folder that exists"):
        bocage.report(None, None, None, tmp_path / "absent" / "r.html")
    with pytest.raises(bocage.BocageError, match="one or two columns"):
        bocage.report(None, None, None, tmp_path / "r.html", axes=["a", "b", "c"])


def test_it_shows_equally_good_trees(tmp_path, houses):
    table = houses.drop("prix")
    model = bocage.TreeClassifier(max_depth=1).fit(table, "vendue_vite")
    page = bocage.report(model, table, path=tmp_path / "report.html").read_text()
    assert "annee_construction" in page.partition('id="alternatives"')[2]


def test_an_optimal_tree_gets_a_report_without_the_depths_of_greedy_ones(tmp_path):
    table = bocage.example("titanic")
    model = bocage.TreeClassifier(search="optimal", max_depth=2).fit(table, "survived")
    page = bocage.report(model, table, path=tmp_path / "report.html", ensembles=False).read_text()
    assert "Is it the right size?" in page
    assert "By depth" not in page


def test_boosting_is_left_out_with_very_many_classes_and_the_page_says_so(write):
    X = np.arange(200)[:, None]
    text = prose(
        write(bocage.TreeClassifier(max_depth=2).fit(X, X[:, 0] // 5), X, X[:, 0] // 5, ensembles=True)
    )
    assert "Boosting is left out" in text and "A forest" in text


def test_a_tariffs_segments_show_their_exposure(write):
    young = np.arange(400) % 2
    policies = pl.DataFrame({"young": young, "years": 0.5 + young / 4, "claims": 1 + 2 * young})
    model = bocage.TreeRegressor(max_depth=1).fit(policies, "claims", exposure="years")
    text = prose(write(model, policies))
    assert "Rows Exposure Lift" in text
    assert "200 150 1.25×" in text and "200 100 0.62×" in text


def test_a_sliver_of_a_large_table_is_no_large_segment(write):
    distance = np.repeat([1, 5, 20], [25_000, 25_000, 450])
    shots = pl.DataFrame({"distance": distance, "points": np.select([distance == 1, distance == 5], [3, 2])})
    text = prose(write(bocage.TreeRegressor(max_depth=2).fit(shots, "points"), shots))
    assert re.search(r"2(\.0+)? observed The lowest with 504 rows or more", text)


def test_a_region_of_several_leaves_shows_the_mean_answer_of_its_own_rows(write):
    # Most calls by mobile sell in June, but June has few of them.
    counts = [100, 900, 1800, 200]
    calls = pl.DataFrame(
        {
            "month": np.repeat(["jun", "jun", "may", "may"], counts),
            "mobile": np.repeat([1, 0, 1, 0], counts),
            "sales": np.repeat([10.0, 0.0, 6.0, 0.0], counts),
        }
    )
    page = write(bocage.TreeRegressor(max_depth=2).fit(calls, "sales"), calls, axes="month")
    shown = re.findall(r'"([\d.]+), on average over several leaves"', page)
    assert {1.0, 5.4} <= set(map(float, shown))
