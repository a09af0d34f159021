"""Every kind of model, with and without weights, through every study, view and export.

A new kind of model is a line in `MODELS`, a new study a line in `STUDIES`, and a cell that cannot work a line
in `REFUSALS`. The weighted models are read in French, so that each kind is seen in both languages.
"""

import json
import pickle
import re
from functools import cache, partial
from typing import Any, NamedTuple
from xml.etree import ElementTree

import duckdb
import numpy as np
import onnxruntime
import polars as pl
import pytest
from matplotlib.figure import Figure
from support import mixed_table

import bocage
from bocage import BocageError

pytestmark = pytest.mark.slow

TREE = {"max_leaf_nodes": 4, "min_samples_leaf": 10, "cv": 2, "n_jobs": 1}
CARD = {"max_questions": 4, "cv": 2, "n_jobs": 1}
FOREST = {"n_estimators": 3, "max_depth": 2, "min_samples_leaf": 10, "n_jobs": 1}
BOOSTING = {"max_iter": 3, "learning_rate": 0.5, "max_leaf_nodes": 3, "early_stopping": False, "n_jobs": 1}
PER_YEAR = {"exposure": "years"}
OFFERED = {"treatment": "offer"}

#: By "family: task", the estimator, its target and its roles.
MODELS = {
    "tree: two classes": (bocage.TreeClassifier(**TREE), "bought", {}),
    "tree: many classes": (bocage.TreeClassifier(**TREE), "tier", {}),
    "tree: mean": (bocage.TreeRegressor(**TREE), "amount", {}),
    "tree: median": (bocage.TreeRegressor(criterion="absolute_error", **TREE), "amount", {}),
    "tree: count": (bocage.TreeRegressor(criterion="poisson", **TREE), "visits", {}),
    "tree: rate": (bocage.TreeRegressor(**TREE), "visits", PER_YEAR),
    "tree: pairs": (bocage.TreeRegressor(pairs=True, **TREE), "slanted", {}),
    "tree: costs": (bocage.TreeClassifier(costs={("top", "mid"): 4}, **TREE), "tier", {}),
    "survival": (bocage.SurvivalTree(**TREE), "stay", {"event": "ended"}),
    "effect: mean": (bocage.EffectTree(cost=1.0, **TREE), "spent", OFFERED),
    "effect: two classes": (bocage.EffectTree(better="lower", **TREE), "left", OFFERED),
    "scorecard: two classes": (bocage.ScorecardClassifier(**CARD), "bought", {}),
    "scorecard: many classes": (bocage.ScorecardClassifier(**CARD), "tier", {}),
    "scorecard: rate": (bocage.ScorecardRegressor(**CARD), "visits", PER_YEAR),
    "scorecard: pairs": (bocage.ScorecardRegressor(pairs=True, **CARD), "slanted", {}),
    "forest: two classes": (bocage.ForestClassifier(**FOREST), "bought", {}),
    "forest: many classes": (bocage.ForestClassifier(**FOREST), "tier", {}),
    "forest: mean": (bocage.ForestRegressor(**FOREST), "amount", {}),
    "forest: median": (bocage.ForestRegressor(criterion="absolute_error", **FOREST), "amount", {}),
    "forest: count": (bocage.ForestRegressor(criterion="poisson", **FOREST), "visits", {}),
    "forest: rate": (bocage.ForestRegressor(**FOREST), "visits", PER_YEAR),
    "boosting: two classes": (bocage.BoostingClassifier(**BOOSTING), "bought", {}),
    "boosting: many classes": (bocage.BoostingClassifier(**BOOSTING), "tier", {}),
    "boosting: mean": (bocage.BoostingRegressor(**BOOSTING), "amount", {}),
    "boosting: median": (bocage.BoostingRegressor("absolute_error", **BOOSTING), "amount", {}),
    "boosting: quantile": (bocage.BoostingRegressor("quantile", quantile=0.8, **BOOSTING), "amount", {}),
    "boosting: count": (bocage.BoostingRegressor("poisson", **BOOSTING), "visits", {}),
    "boosting: gamma": (bocage.BoostingRegressor("gamma", **BOOSTING), "cost", {}),
    "boosting: tweedie": (bocage.BoostingRegressor("tweedie", **BOOSTING), "visits", PER_YEAR),
    "boosting: rate": (bocage.BoostingRegressor(**BOOSTING), "visits", PER_YEAR),
}


def evaluate(model, rows, **style):
    """An effect tree is judged on its held-back rows, and takes no folds."""
    return bocage.evaluate(model, rows, by="town", cv=None if model.model_.target.arms else 2, **style)


#: How to call each study, given the model and its table; and a word that its text must hold.
STUDIES = {
    "describe": (lambda model, rows, **style: bocage.describe(model, **style), "age"),
    "rules": (bocage.rules, "age"),
    "explain": (lambda model, rows, **style: bocage.explain(model, rows.head(2), **style), "age"),
    "splits": (bocage.splits, "town"),
    "regions": (lambda model, rows, **style: bocage.regions(model, "age", "size", X=rows, **style), "size"),
    "evaluate": (evaluate, "Lyon"),
    "monitor": (partial(bocage.monitor, by="town"), "Lyon"),
    "compare": (partial(bocage.compare, baselines=["linear"], cv=2), "%"),
    "importance": (partial(bocage.importance, n_repeats=2, cv=2), "age"),
    "stability": (partial(bocage.stability, n_resamples=3), "age"),
    "depth_curve": (partial(bocage.depth_curve, max_depth=2, cv=2), "2"),
    "alternatives": (partial(bocage.alternatives, count=2, cv=2), "age"),
    "shap_values": (bocage.shap_values, "age"),
    "partial_dependence": (partial(bocage.partial_dependence, features="age", grid_resolution=4), "age"),
    "distill": (lambda model, rows, lang: bocage.distill(model, rows, lang=lang).fidelity_, "160"),
}

#: The studies or formats, the models as a pattern, and what the error says.
REFUSALS = [
    ("splits depth_curve alternatives dot mermaid", "scorecard", "single tree"),
    ("rules splits depth_curve alternatives", "forest|boosting", "tree"),
    ("dot mermaid svg", "forest|boosting", "single tree"),
    ("splits regions monitor compare importance stability depth_curve", "survival", "for a survival tree"),
    ("alternatives shap_values partial_dependence distill", "survival", "for a survival tree"),
    ("splits regions monitor compare importance stability depth_curve", "effect", "for an effect tree"),
    ("alternatives shap_values partial_dependence distill", "effect", "for an effect tree"),
]

FEATURES = ["age", "size", "town"]


class Case(NamedTuple):
    name: str
    model: Any
    rows: pl.DataFrame
    target: str
    lang: str

    def estimates(self, model=None):
        model = model or self.model
        return getattr(model, "predict_proba", model.predict)(self.rows)

    def assert_predicts(self, found):
        expected = self.model.predict(self.rows).tolist()
        assert list(found) == (pytest.approx(expected, rel=1e-12) if type(expected[0]) is float else expected)

    def attempt(self, column, call):
        """What the call gives; or None, once it has been refused as the matrix says."""
        for columns, models, message in REFUSALS:
            if column in columns.split() and re.search(models, self.name):
                with pytest.raises(BocageError, match=message):
                    call()
                return None
        return call()


@cache
def table(n_rows=160):
    random, rows = np.random.default_rng(0), mixed_table(n_rows)
    years = random.uniform(0.5, 2, n_rows)
    visits = random.poisson(years * np.where(rows["age"] > 45, 4, 1))
    rows = rows.with_columns(years=years, visits=visits, weight=random.uniform(0.5, 3, n_rows))
    rows = rows.with_columns(cost=pl.col("years") * (pl.col("visits") + 1))
    above = pl.col("age") / pl.col("age").std() + pl.col("size") / pl.col("size").std()
    slanted = 10 * (above > above.median()).fill_null(False) + 3 * (pl.col("town") == "Lyon").fill_null(False)
    rows = rows.with_columns(slanted=slanted + pl.Series(random.normal(size=n_rows)))
    rows = rows.with_columns(offer=random.random(n_rows) < 0.5)
    responds = pl.col("offer") & (pl.col("age") > pl.col("age").median()).fill_null(False)
    return rows.with_columns(
        stay=pl.col("years") / (pl.col("visits") + 1),
        ended=pl.col("weight") > 1,
        spent=pl.col("years") + 8 * responds,
        left=pl.when(responds).then(pl.lit("no")).otherwise(pl.lit("yes")),
    )


@cache
def fitted(name, weighted):
    estimator, target, roles = MODELS[name]
    roles = roles | ({"sample_weight": "weight"} if weighted else {})
    rows = table().select(*FEATURES, target, *roles.values())
    model = type(estimator)(**estimator.get_params()).fit(rows, target, **roles)
    assert model.model_.asks_formulas == name.endswith("pairs")
    return Case(name, model, rows, target, "fr" if weighted else "en")


@pytest.fixture(params=[f"{name}{suffix}" for name in MODELS for suffix in ("", ", weighted")])
def case(request):
    return fitted(request.param.removesuffix(", weighted"), request.param.endswith(", weighted"))


def assert_reads_well(text, lang):
    assert not re.search(r"\bnan\b|\bNone\b(?! is)|[{}]", text)
    assert lang == "en" or not re.search(r"\b(the|rows|of|and|is)\b", text)


@pytest.mark.parametrize("study", STUDIES)
def test_a_study_prints_converts_and_draws(case, study):
    call, word = STUDIES[study]
    result = case.attempt(study, lambda: call(case.model, case.rows, lang=case.lang))
    if result is None:
        return
    text, plain = str(result), result.to_dict()
    assert word in text
    assert_reads_well(text, case.lang)
    assert plain and json.loads(json.dumps(plain, allow_nan=False)) == plain
    assert result.to_frame().height > 0
    if hasattr(result, "plot"):
        figure = Figure()
        result.plot(figure.add_subplot())
        assert any(axes.has_data() or axes.texts or axes.child_axes for axes in figure.axes)


def test_the_report_names_the_target_and_the_columns(case, tmp_path):
    path = tmp_path / "report.html"
    bocage.report(case.model, case.rows, path=path, ensembles=False, lang=case.lang)
    page = path.read_text(encoding="utf-8")
    assert f'lang="{case.lang}"' in page
    names = {"effect": ["offer", "age"], "survival": ["age"]}.get(case.name.partition(":")[0], FEATURES)
    assert all(re.search(rf">[^<]*\b{name}\b", page) for name in [case.target, *names])


def test_a_file_and_a_pickle_give_the_model_back(case, tmp_path):
    case.model.save(tmp_path / "model.bocage")
    for copy in (bocage.load(tmp_path / "model.bocage"), pickle.loads(pickle.dumps(case.model))):
        assert type(copy) is type(case.model)
        assert copy.model_.task == case.model.model_.task
        assert np.array_equal(case.estimates(copy), case.estimates())
        assert str(bocage.describe(copy)) == str(bocage.describe(case.model))


@cache
def database():
    connection = duckdb.connect(config={"threads": 1})
    connection.register("clients", table().to_arrow())
    return connection


def run_sql(text, rows):
    return [answer for (answer,) in database().sql(f"SELECT {text} FROM clients").fetchall()]


def run_python(text, rows):
    exec(text, module := {})
    return map(module["predict"], rows.to_dicts())


def run_onnx(content, rows):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    cells = rows.select(pl.col("age", "size").cast(float), pl.col("town").fill_null(""))
    inputs = {name: cells[name].to_numpy() for name in FEATURES}
    return onnxruntime.InferenceSession(content, options).run(["prediction"], inputs)[0].tolist()


RUNNERS = {"sql": run_sql, "python": run_python, "onnx": run_onnx}


@pytest.mark.parametrize("format", RUNNERS)
def test_an_export_that_runs_agrees_with_predict(case, format):
    if (exported := case.attempt(format, lambda: bocage.export(case.model, format))) is not None:
        case.assert_predicts(RUNNERS[format](exported, case.rows))


def test_the_json_export_holds_every_node(case):
    document = json.loads(bocage.export(case.model, "json"))
    assert document["target"]["name"] == case.target
    values = [[node["value"] for node in tree["nodes"]] for tree in document["trees"]]
    assert values == [tree.value.tolist() for tree in case.model.model_.trees]


@pytest.mark.parametrize("format", ["dot", "mermaid", "svg"])
def test_a_picture_names_each_column_that_the_tree_asks_about(case, format):
    if (text := case.attempt(format, lambda: bocage.export(case.model, format, lang=case.lang))) is not None:
        text = " ".join(ElementTree.fromstring(text).itertext()) if format == "svg" else text
        assert all(name in text for name in np.compress(case.model.feature_importances_ > 0, FEATURES))
