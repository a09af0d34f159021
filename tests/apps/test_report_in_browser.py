import datetime as dt

import numpy as np
import polars as pl
import pytest
from support import FEATURES, mixed_table

import bocage
from bocage.apps.report import page as report_page

pytestmark = pytest.mark.slow

HOSTILE = "</script><img src=x onerror=alert(1)><!--{{7*7}}"


@pytest.fixture
def visit(browser):
    """Opens a report. Any error, dialog or request beyond the file itself fails the test."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 1300}), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_report(path, width=1400):
        page.set_viewport_size({"width": width, "height": 1300})
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def model():
    return bocage.TreeClassifier().fit(bocage.example("titanic"), "survived")


@pytest.fixture(scope="module")
def titanic_report(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "r.html"
    return bocage.report(model, bocage.example("titanic"), path=path, ensembles=False)


def node(page, label):
    return page.locator(f'.tree .node[aria-label^="{label}:"]')


def n_ends(page):
    return (page.locator(".tree .node").count() + 1) // 2


def type_cases(page, cases):
    """Each case maps a field's label to what is typed there, or to the text of the option chosen."""
    return page.evaluate(
        """cases => cases.map((typed) => {
            for (const field of document.querySelectorAll("#what-if :is(input, select)")) {
                const text = typed[field.previousElementSibling.textContent];
                if (field.options) field.selectedIndex = [...field.options].findIndex((o) => o.text === text);
                else field.value = text;
            }
            document.querySelector("#what-if").dispatchEvent(new Event("input"));
            return document.querySelector("#what-if-answer").textContent;
        })""",
        cases,
    )


def test_a_default_tree_of_twenty_leaves_is_shown_whole(visit, tmp_path):
    X = np.random.default_rng(0).normal(size=(600, 3))
    model = bocage.TreeRegressor().fit(X, X.sum(axis=1))
    page = visit(bocage.report(model, X, X.sum(axis=1), tmp_path / "r.html", ensembles=False))
    assert page.locator(".tree .node").count() == 2 * model.get_n_leaves() - 1 == 39
    assert page.eval_on_selector("#tree-view", "view => view.scrollWidth <= view.clientWidth")


def test_a_region_lights_its_path_and_a_node_outlines_its_region(visit, titanic_report):
    page = visit(titanic_report)
    leaf = node(page, "sex is female and pclass ≤ 2")
    leaf.locator(".body").hover()
    region = page.locator(".map .outline").bounding_box()
    page.mouse.move(region["x"] + region["width"] / 3, region["y"] + region["height"] / 2)
    lit = page.eval_on_selector_all(".tree .node.lit", "all => all.map((g) => g.ariaLabel.split(':')[0])")
    assert lit == ["all rows", "sex is female", "sex is female and pclass ≤ 2"]
    assert "93.2%" in page.inner_text(".tip")
    page.mouse.move(5, 5)
    assert not page.locator(".tree .lit").count() and not page.get_attribute(".map .outline", "d")


def test_choosing_a_node_shows_its_rule_figures_rivals_and_curve(visit, titanic_report):
    page = visit(titanic_report)
    node(page, "sex is male").locator(".body").click()
    panel = page.inner_text("#node-panel")
    assert all(part in panel for part in ("sex is male", "19.1%", "843", "age ≤ 9.5", "pclass ≤ 1"))
    assert page.locator("#node-panel svg circle").count() == 1


def test_the_steps_through_the_pruning_sequence_with_its_scores(visit, titanic_report, model):
    page, table = visit(titanic_report), model.pruning_
    for step in range(table.chosen + 1):
        page.locator("#size-slider").fill(str(step))
        assert n_ends(page) == page.locator(".map .zones path").count() == table.n_leaves[step]
        own = f"{bocage.describe(model).scores[1].skill:.1%} of the error removed, cross-validated"
        caption = own if step == table.chosen else f"{table.cv_score[step]:z.1%} ±"
        assert caption in page.inner_text("#size-caption")


def test_the_keyboard_moves_chooses_folds_zooms_and_sorts(visit, titanic_report):
    page = visit(titanic_report)
    before, width = n_ends(page), page.locator(".tree").bounding_box()["width"]
    page.press("#zoom-in", "Enter")
    assert page.locator(".tree").bounding_box()["width"] == pytest.approx(1.25 * width, abs=1)
    for key in ("Tab", "Tab", "ArrowDown", "Enter", "Space"):
        page.keyboard.press(key)
    assert page.inner_text("#node-panel .rule") == "sex is male" and n_ends(page) == 3
    page.keyboard.press("Space")
    assert n_ends(page) == before
    page.press("#segments th button:text-is('Rows')", "Enter")
    rows = [int(text) for text in page.locator("#segments td:nth-child(6)").all_inner_texts()]
    assert rows == sorted(rows, reverse=True) and sum(rows) == 1309


def test_it_fits_a_phone_and_prints_whole(visit, titanic_report):
    page = visit(titanic_report, 390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator(".tree").bounding_box()["width"] <= 390
    page.emulate_media(media="print")
    assert page.is_visible(".tree") and page.is_visible(".map") and not page.is_visible("#size-slider")


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_the_form_agrees_with_predict_on_every_kind_of_column(visit, tmp_path, lang):
    def table(seed, n_rows):
        random = np.random.default_rng(seed)
        seconds = pl.Series(random.integers(0, 86_400, n_rows))
        return mixed_table(n_rows, seed).with_columns(
            when=(seconds * 10**8)
            .cast(pl.Datetime("us"))
            .dt.replace_time_zone("UTC")
            .dt.convert_time_zone("Europe/Paris"),
            hour=(seconds.shuffle(1) * 10**9).cast(pl.Time),
            wait=(seconds.shuffle(2) * 10**6).cast(pl.Duration("us")),
            grade=pl.Series(random.choice(list("cab"), n_rows), dtype=pl.Enum(list("cab"))),
        )

    columns, known = [*FEATURES, "when", "hour", "wait", "grade"], table(0, 200)
    model = bocage.TreeRegressor(ccp_alpha=0).fit(known.select(columns), known["amount"].rank())
    path = bocage.report(
        model, known.select(columns), known["amount"].rank(), tmp_path / "r.html", ensembles=False, lang=lang
    )
    tree, cases = model.model_.tree, table(1, 50).select(columns)
    cuts = tree.threshold[(tree.column == 1) & np.isfinite(tree.threshold)]
    cases = cases.with_columns(
        cases["size"].scatter(range(len(cuts)), cuts), cases["town"].scatter(range(0, 50, 9), "Brest")
    )
    say = {
        "en": ("(missing)", "(any other)", "false", "true"),
        "fr": ("(manquant)", "(toute autre)", "faux", "vrai"),
    }[lang]
    typed = [
        {
            "age": str(row["age"]),
            "size": "" if row["size"] is None else str(row["size"]).replace(".", ".,"[lang == "fr"]),
            "town": {None: say[0], "Brest": say[1]}.get(row["town"], row["town"]),
            "member": say[2 + row["member"]],
            "day": row["day"].isoformat(),
            "when (UTC)": row["when"].astimezone(dt.UTC).replace(tzinfo=None).isoformat(),
            "hour": row["hour"].isoformat(),
            "wait (s)": str(row["wait"].seconds),
            "grade": row["grade"],
        }
        for row in cases.iter_rows(named=True)
    ]
    page = visit(path)
    assert page.locator("#what-if label").count() == len(columns)
    assert [float(text.replace(",", ".")) for text in type_cases(page, typed)] == model.predict(
        cases
    ).tolist()
    assert type_cases(page, [typed[0] | {"age": "forty"}]) == ["–"]


def test_a_tree_too_large_for_the_page_gives_no_answer_rather_than_a_wrong_one(visit, tmp_path, monkeypatch):
    x = np.arange(3000.0)
    y = np.random.default_rng(0).permutation(3000) % 1000
    model = bocage.TreeRegressor(ccp_alpha=0).fit({"x": x}, y)

    def write():
        return bocage.report(model, {"x": x}, y, tmp_path / "r.html", ensembles=False)

    most = write().stat().st_size - 10_000
    monkeypatch.setattr(report_page, "MOST_BYTES", most)
    assert write().stat().st_size <= most
    answers = type_cases(visit(tmp_path / "r.html"), [{"x": str(at)} for at in x[::150]])
    given = [(float(text), truth) for text, truth in zip(answers, y[::150], strict=True) if text != "–"]
    assert 0 < len(given) < len(answers) and all(answer == truth for answer, truth in given)


def test_names_and_levels_stay_text(visit, tmp_path):
    levels, number = np.resize([HOSTILE, "plain"], 200), np.arange(200) % 50
    X = pl.DataFrame({HOSTILE: levels, "n" + HOSTILE: number})
    y = pl.Series("y" + HOSTILE, np.where((levels == HOSTILE) & (number > 20), HOSTILE, "b"))
    model = bocage.TreeClassifier().fit(X, y)
    page = visit(
        bocage.report(
            model, X, y, tmp_path / "r.html", by=HOSTILE, ensembles=False, units={"n" + HOSTILE: HOSTILE}
        )
    )
    for body in page.locator(".tree .body").all():
        body.click()
    assert HOSTILE in page.inner_text("h1") and HOSTILE in page.inner_text("#node-panel")
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2


def test_the_form_asks_for_the_operands_of_a_formula(visit, tmp_path):
    rows = pl.DataFrame(np.random.default_rng(0).integers(1, 50, (400, 4)), list("abxy"))
    y = 4 * (rows["a"] / rows["b"] > 2).cast(float) + (rows["x"] - 2 * rows["y"] > -20).cast(float)
    model = bocage.TreeRegressor(max_depth=2, pairs=True).fit(rows, y)
    page = visit(bocage.report(model, rows, y, tmp_path / "r.html", ensembles=False))
    cases = pl.concat(
        [
            rows.head(30),
            pl.DataFrame({"a": [9, 0, None], "b": [0, 0, 1], "x": [None, 1, 2], "y": 3}, rows.schema),
        ]
    )
    typed = [
        {name: "" if cell is None else str(cell) for name, cell in row.items()} for row in cases.to_dicts()
    ]
    assert len(model.model_.schema.derived) == 2
    assert page.locator("#what-if label").count() == 4
    assert list(map(float, type_cases(page, typed))) == pytest.approx(model.predict(cases), abs=0.005)


@pytest.mark.parametrize("target", ["bought", "tier"])
def test_a_scorecards_form_marks_the_lines_and_adds_them_up(visit, tmp_path, target):
    rows = mixed_table(300).select("age", "size", "town", target)
    card = bocage.ScorecardClassifier(5, cv=2).fit(rows, target)
    page = visit(bocage.report(card, rows, path=tmp_path / "r.html", ensembles=False))
    for case in ({"age": 30, "size": None, "town": "Lyon"}, {"age": 70, "size": 0.4, "town": "Nice"}):
        page.get_by_label("age").fill(str(case["age"]))
        page.get_by_label("size").fill(str(case["size"] or ""))
        page.get_by_label("town").select_option(label=case["town"])
        row = pl.DataFrame([case], schema_overrides={"size": pl.Float64})
        marked = page.locator(".part .taken .points").all_inner_texts()
        assert sorted(map(int, marked)) == sorted(card.points(row).row(0))
        chances = dict(zip(card.classes_, card.predict_proba(row)[0], strict=True))
        shown = chances[card.predict(row)[0] if card.label_ is None else card.label_]
        assert f"{100 * shown:.1f}".removesuffix(".0") in page.locator("#what-if-answer").inner_text()


def test_a_card_leads_to_its_leaf_which_is_final_and_asks_nothing(visit, titanic_report):
    page = visit(titanic_report)
    card = page.locator(".highlight").first
    card.locator(".rule").click()
    panel = page.inner_text("#node-panel")
    assert card.locator(".rule").inner_text() in panel and card.locator("strong").inner_text() in panel
    assert "is final" in panel and "rivals" not in panel
    page.locator("#size-slider").fill(page.get_attribute("#size-slider", "max"))
    assert "The model does not ask this question" in page.inner_text("#node-panel")


def test_paper_has_the_tables_heads_and_nothing_to_click(visit, titanic_report):
    page = visit(titanic_report, 688)
    page.emulate_media(media="print")
    assert "Conditions" in page.inner_text("#segments thead") and "Choose" not in page.inner_text("body")
    assert not page.locator("button:visible, input:visible").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 688


@pytest.mark.parametrize(
    ("lang", "readings"),
    [
        ("en", {"1,200": "1", "1 200.5": "1", "1.500": "0", "1,5": "–", "12,00": "–"}),
        ("fr", {"1\u202f200": "1", "1 200,5": "1", "1,500": "0", "1.5": "0", "1.500": "–"}),
    ],
)
def test_the_form_reads_numbers_as_the_page_writes_them_or_asks(visit, tmp_path, lang, readings):
    X = {"x": np.arange(0, 2000, 50)}
    y = (X["x"] > 1000).astype(float)
    model = bocage.TreeRegressor(max_depth=1).fit(X, y)
    page = visit(bocage.report(model, X, y, tmp_path / "r.html", ensembles=False, lang=lang))
    answers = type_cases(page, [{"x": text} for text in readings])
    assert [answer[0] for answer in answers] == list(readings.values())
    assert {"en": "1,234.5", "fr": "1\u202f234,5"}[lang] in page.inner_text("#what-if-reason")


def test_the_form_gives_the_rule_of_the_cases_own_leaf_however_deep(visit, tmp_path):
    X, y = {"x": np.arange(300)}, np.random.default_rng(0).permutation(300)
    model = bocage.TreeRegressor(ccp_alpha=0).fit(X, y)
    page = visit(bocage.report(model, X, y, tmp_path / "r.html", ensembles=False))
    for value in range(1, 299, 60):
        type_cases(page, [{"x": str(value)}])
        assert page.inner_text("#what-if-rule") == f"x = {value}"
    type_cases(page, [{"x": ""}])
    assert page.inner_text("#what-if-rule").endswith(" or missing")


def test_conditions_and_labels_stay_whole_beside_many_figures(visit, tmp_path):
    name, rng = "months_since_last_delinquency", np.random.default_rng(0)
    months = rng.integers(90, size=400)
    grades = np.array(list("ABC"))[(months + rng.integers(20, size=400)) // 37]
    table = pl.DataFrame({name: months, "grade": grades})
    model = bocage.TreeClassifier(max_depth=2, class_weight={"A": 2}).fit(table[:300], "grade")
    options = {"test": table[300:], "lang": "fr", "ensembles": False}
    page = visit(bocage.report(model, table[:300], path=tmp_path / "r.html", **options), 1280)
    assert page.eval_on_selector(".fields span", "label => label.scrollWidth <= label.clientWidth")
    count_lines = """(items, name) => Math.max(...items.map(({ firstChild: text }) => {
        const range = new Range();
        range.setStart(text, text.data.indexOf(name));
        range.setEnd(text, text.data.indexOf(name) + name.length);
        return [...range.getClientRects()].filter((part) => part.width > 1).length;
    }))"""
    assert page.eval_on_selector_all("#segments li, .rivals td.text", count_lines, name) == 1
    page.set_viewport_size({"width": 688, "height": 1000})
    page.emulate_media(media="print")
    assert page.eval_on_selector_all("#segments li", count_lines, name) == 1
