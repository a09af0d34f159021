"""Every study's figures, worked out again from the raw rows with pandas. Figures that appear twice agree."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import bocage
from bocage import TreeClassifier, TreeRegressor

# The audit asks for answers on one segment at a time, such as the rows that lack a value.
pytestmark = pytest.mark.filterwarnings("ignore:Column .* is missing in")

FEATURES = ["age", "size", "town", "member"]
#: By name: the target, the estimator's parameters, and the roles.
FITS = {
    "two classes": ("bought", {}, {}),
    "weighted classes": ("bought", {"max_depth": 3}, {"sample_weight": "weight"}),
    "class weights": ("bought", {"max_depth": 3, "class_weight": {False: 1, True: 5}}, {}),
    "monotone": ("bought", {"max_depth": 3, "monotonic_cst": {"age": 1}}, {}),
    "three classes": ("tier", {"ccp_alpha": "cv"}, {}),
    "mean": ("amount", {}, {}),
    "grouped mean": ("amount", {"max_leaf_nodes": 8}, {"groups": "household"}),
    "median": ("amount", {"max_leaf_nodes": 8, "criterion": "absolute_error"}, {}),
    "count": ("claims", {"max_leaf_nodes": 8, "criterion": "poisson"}, {}),
    "rate": ("claims", {"max_leaf_nodes": 8}, {"exposure": "years"}),
}


def table(seed, n_rows=1200):
    """Age has a hump, and size acts only on members."""
    random = np.random.default_rng(seed)
    age, size = random.integers(18, 80, n_rows), random.normal(size=n_rows)
    town, member = random.choice(["Évry", "Lyon", "Metz", "Nice"], n_rows), random.random(n_rows) < 0.5
    signal = 2.5 * ((age > 35) & (age < 60)) + 3 * member * (size > 0) + (town == "Lyon")
    amount, years = signal + random.normal(size=n_rows), random.uniform(0.5, 2, n_rows)
    columns = {
        "age": age,
        "size": np.where(random.random(n_rows) < 0.1, np.nan, size),
        "town": np.where(random.random(n_rows) < 0.05, None, town),
        "member": member,
        "amount": amount,
        "bought": amount > 2.5,
        "tier": np.array(["low", "mid", "top"])[np.digitize(amount, [1, 3])],
        "claims": random.poisson(years * np.exp(signal / 2)),
        "years": years,
        "weight": random.uniform(0.3, 3, n_rows),
        "household": np.arange(n_rows) // 3,
    }
    return pd.DataFrame(columns)


def within(rows, *conditions):
    for condition in conditions:
        cells, levels = rows[condition.column.name], condition.column.levels
        passes = pd.Series(condition.present, rows.index)
        if condition.levels is not None:
            passes &= cells.isin([levels[at] for at in condition.levels]) != condition.negated
        if condition.low is not None:
            passes &= cells > condition.low
        if condition.high is not None:
            passes &= cells <= condition.high
        rows = rows[passes.where(cells.notna(), condition.missing)]
    return rows


@dataclass
class Fit:
    model: object
    target: str
    roles: dict
    train: pd.DataFrame
    test: pd.DataFrame

    @property
    def classes(self):
        return list(getattr(self.model, "classes_", [None]))

    @property
    def label(self):
        """The class that a study follows when it is told to."""
        return self.classes[-1]

    @property
    def class_weight(self):
        return getattr(self.model, "class_weight", None)

    @property
    def is_median(self):
        return getattr(self.model, "criterion", None) == "absolute_error"

    def weights(self, rows):
        name = self.roles.get("sample_weight") or self.roles.get("exposure")
        return rows[name] if name else pd.Series(1.0, rows.index)

    def outcomes(self, rows, label):
        y = rows[self.target] if label is None else rows[self.target] == label
        return y / rows.years if "exposure" in self.roles else y.astype(float)

    def mean(self, rows, label):
        return np.average(self.outcomes(rows, label), weights=self.weights(rows))

    def measure(self, rows, label):
        return rows[self.target].median() if self.is_median else self.mean(rows, label)

    def estimates(self, rows):
        if self.label is None:
            return self.model.predict(rows)[:, None]
        return self.model.predict_proba(rows)

    def chances(self, rows):
        """The estimates with any class weights divided out of the odds, as scores take them."""
        if not self.class_weight:
            return self.estimates(rows)
        odds = self.estimates(rows) / [self.class_weight[label] for label in self.classes]
        return odds / odds.sum(axis=1, keepdims=True)

    def skill(self, rows):
        y = np.column_stack([self.outcomes(rows, label) for label in self.classes])

        def loss(said):
            if self.is_median:
                losses = np.abs(y - said)
            elif self.target == "claims":
                losses = said - y + y * np.log(np.where(y > 0, y, 1) / said)
            else:
                losses = np.square(y - said)
            return losses.sum(axis=1) @ self.weights(rows)

        return 1 - loss(self.chances(rows)) / loss([self.measure(rows, label) for label in self.classes])

    def accuracy(self, rows):
        return np.average(self.model.predict(rows) == rows[self.target], weights=self.weights(rows))


@cache
def fitted(name):
    target, parameters, roles = FITS[name]
    train, test = (table(seed)[[*FEATURES, target, *roles.values()]] for seed in (0, 1))
    estimator = TreeClassifier if target in ("bought", "tier") else TreeRegressor
    return Fit(estimator(**parameters).fit(train, target, **roles), target, roles, train, test)


@pytest.fixture(params=FITS)
def fit(request):
    return fitted(request.param)


def test_the_nodes_of_a_description(fit):
    described = bocage.describe(fit.model, max_leaves=None)
    assert described.n_leaves == fit.model.get_n_leaves() > 2
    for node in described.nodes:
        rows = within(fit.train, *node.rule)
        assert node.rows == len(rows)
        assert node.weight == pytest.approx(fit.weights(rows).sum())
        assert (node.observed or node.value) == pytest.approx([fit.measure(rows, one) for one in fit.classes])
        if node.is_end:
            assert fit.estimates(rows) == pytest.approx(np.tile(node.value, (len(rows), 1)))


def test_the_training_score_wherever_it_appears(fit):
    described, sizes = bocage.describe(fit.model).scores[0], fit.model.pruning_
    evaluated = bocage.evaluate(fit.model, fit.train).training
    assert (described.skill, evaluated["skill"].value) == pytest.approx([fit.skill(fit.train)] * 2)
    assert sizes.train_score[sizes.chosen] == pytest.approx(described.skill)
    if fit.label is not None:
        accuracies = described.accuracy, evaluated["accuracy"].value
        assert accuracies == pytest.approx([fit.accuracy(fit.train)] * 2)


@pytest.mark.parametrize("name", ["two classes", "three classes", "mean"])
def test_a_model_has_one_cross_validated_score(name):
    model, rows = fitted(name).model, fitted(name).train
    found = bocage.alternatives(model, rows, count=1)
    others = (
        bocage.evaluate(model, rows).scores["skill"].value,
        bocage.compare(model, rows, baselines=["average"]).models[0].scores["skill"].value,
        bocage.importance(model, rows, n_repeats=1).skill,
        found.trees[0].skill if found.starts_with_model else found.refined_skill,
    )
    assert others == pytest.approx([bocage.describe(model).scores[1].skill] * 4)


def test_findings(fit):
    described = bocage.describe(fit.model)
    effects = [
        effect for finding in (*described.reversals, *described.one_sided) for effect in finding.effects
    ]
    assert effects
    for effect in effects:
        sides = [within(fit.train, *effect.context, side) for side in effect.sides]
        assert effect.counts == tuple(map(len, sides))
        assert effect.values == pytest.approx(
            [fit.measure(side, fit.classes[effect.output]) for side in sides]
        )
    for finding in described.reversals:
        assert np.prod([np.diff(effect.values) for effect in finding.effects]) < 0
    for finding in described.one_sided:
        assert finding.rows == len(within(fit.train, *finding.context, finding.sides[0])) + len(
            within(fit.train, *finding.context, finding.sides[1])
        )


@pytest.mark.parametrize("source", ["training", "supplied"])
def test_rules(fit, source):
    found = bocage.rules(fit.model, fit.test, label=fit.label)
    every = fit.train if source == "training" else fit.test
    amounts = fit.outcomes(every, fit.label) * fit.weights(every)
    so_far = every.index[:0]
    for leaf in found.leaves:
        rows, figures = within(every, *leaf.rule), getattr(leaf, source)
        so_far = so_far.union(rows.index)
        assert figures.rows == len(rows)
        assert figures.weight == pytest.approx(fit.weights(rows).sum())
        assert figures.covered == pytest.approx(fit.weights(every)[so_far].sum() / fit.weights(every).sum())
        if len(rows):
            assert figures.value == pytest.approx(fit.measure(rows, fit.label))
            assert not figures.low > figures.value and not figures.high < figures.value
        if not np.isnan(figures.lift):
            assert figures.lift == pytest.approx(figures.value / fit.measure(every, fit.label))
        if not np.isnan(figures.captured):
            assert figures.captured == pytest.approx(amounts[so_far].sum() / amounts.sum())
    assert len(so_far) == len(every)
    assert getattr(found.overall, source).value == pytest.approx(fit.measure(every, fit.label))


def test_explanations(fit):
    some = fit.test.head(12)
    explanation = bocage.explain(fit.model, some)
    assert [case.prediction for case in explanation.cases] == fit.model.predict(some).tolist()
    for case, reason in zip(explanation.cases, explanation.to_frame()["reason"], strict=True):
        rows = fit.train
        for stage in case.path[1:]:
            rows = within(rows, stage.condition)
            assert stage.rows == len(rows)
            assert len(within(some.iloc[[case.row]], stage.condition)) == 1
        assert f"{len(rows):,} training row" in reason
        if fit.label is not None and not fit.roles:
            assert f" in {(rows[fit.target] == fit.classes[case.followed]).sum():,} of " in reason


def test_splits(fit):
    for node in bocage.describe(fit.model).nodes[:3]:
        found, rows = bocage.splits(fit.model, fit.train, node=node.node), within(fit.train, *node.rule)
        assert found.parent.rows == len(rows)
        for candidate in found.candidates:
            for condition, summary in zip(candidate.conditions, candidate.sides, strict=True):
                side = within(rows, condition)
                assert summary.rows == len(side)
                assert summary.value[-1] == pytest.approx(fit.measure(side, fit.label))


def test_scores_on_other_rows_wherever_they_appear(fit):
    rows, found = fit.test, bocage.evaluate(fit.model, fit.test, label=fit.label)
    compared = bocage.compare(fit.model, fit.train, test=rows, baselines=["average"]).models[0]
    shuffled = bocage.importance(fit.model, rows, n_repeats=1)
    skills = found.scores["skill"].value, compared.scores["skill"].value, shuffled.skill
    assert skills == pytest.approx([fit.skill(rows)] * 3)
    assert found.scores["overall"].value == pytest.approx(fit.mean(rows, fit.label))
    assert found.calibration.rows.sum() == found.basis.n_rows == len(rows)
    if fit.label is None:
        errors = fit.model.predict(rows) - fit.outcomes(rows, None)
        assert found.scores["bias"].value == pytest.approx(np.average(errors, weights=fit.weights(rows)))
        return
    counts = pd.crosstab(rows[fit.target], fit.model.predict(rows), fit.weights(rows), aggfunc="sum").fillna(
        0
    )
    assert found.confusion.counts == pytest.approx(counts.to_numpy() / fit.weights(rows).mean())
    hits = counts.loc[fit.label, fit.label]
    expected = fit.accuracy(rows), hits / counts[fit.label].sum(), hits / counts.loc[fit.label].sum()
    assert [found.scores[name].value for name in ("accuracy", "precision", "recall")] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("column", ["town", "age"])
def test_groups(fit, column):
    by = bocage.evaluate(fit.model, fit.test, by=column, label=fit.label).by
    parts = [within(fit.test, group.condition) for group in by.groups]
    actual = [fit.measure(rows, fit.label) for rows in parts]
    predicted = [np.average(fit.chances(rows)[:, -1], weights=fit.weights(rows)) for rows in parts]
    if fit.is_median:
        missed = [np.median(rows[fit.target] - fit.model.predict(rows)) for rows in parts]
        predicted = np.subtract(actual, missed).tolist()
    assert [group.rows for group in by.groups] == list(map(len, parts))
    assert sum(map(len, parts)) == len(fit.test)
    assert [group.actual.value for group in by.groups] == pytest.approx(actual)
    assert [group.predicted for group in by.groups] == pytest.approx(predicted)
    assert by.mean_error == pytest.approx(np.abs(np.subtract(actual, predicted)).mean())
    pairs = [(one, other) for one, other in permutations(range(len(parts)), 2) if actual[one] > actual[other]]
    in_order = sum(predicted[one] > predicted[other] + 1e-9 for one, other in pairs)
    assert (by.n_pairs, by.n_in_order) == (len(pairs), in_order)


@pytest.mark.parametrize("name", ["weighted classes", "three classes", "grouped mean"])
def test_disagreements(name):
    fit = fitted(name)
    found = bocage.alternatives(fit.model, fit.train, tolerance=1.0)
    answers = pd.DataFrame([model.predict(fit.train) for model in found.models]).T
    gap = found.dispute.gap
    disputed = answers.nunique(axis=1) > 1 if gap is None else answers.max(axis=1) - answers.min(axis=1) > gap
    assert sorted(found.dispute.rows) == np.flatnonzero(disputed).tolist() != []
    assert found.dispute.share == pytest.approx(disputed.mean())
    assert [tree.n_leaves for tree in found.trees] == [model.get_n_leaves() for model in found.models]
    if region := found.dispute.hotbed:
        rows = within(fit.train, *region.rule)
        assert (region.n_rows, region.n_disputed) == (len(rows), disputed[rows.index].sum())


def test_partial_dependence(fit):
    rows = fit.test.head(200)
    found = bocage.partial_dependence(fit.model, rows, "age", grid_resolution=4)
    swept = [fit.estimates(rows.assign(age=age))[:, -1] for age in found.sweeps[0].cells]
    expected = np.average(swept, axis=1, weights=rows.get("weight"))
    assert found.mean.reshape(len(expected), -1)[:, -1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "estimator"),
    [
        ("weighted classes", bocage.ForestClassifier(n_estimators=10)),
        ("rate", bocage.BoostingRegressor(max_iter=10)),
    ],
)
def test_ensembles(name, estimator):
    rows = fitted(name)
    fit = replace(rows, model=estimator.fit(rows.train, rows.target, **rows.roles))
    found = bocage.evaluate(fit.model, fit.test, by="member")
    assert found.scores["skill"].value == pytest.approx(fit.skill(fit.test))
    actual = [fit.mean(part, fit.label) for _, part in fit.test.groupby("member")]
    assert [group.actual.value for group in found.by.groups] == pytest.approx(actual)
    some = fit.test.head(5)
    for case, estimate in zip(bocage.explain(fit.model, some).cases, fit.estimates(some), strict=True):
        assert case.value == pytest.approx(estimate)
        assert case.base + sum(case.contributions.values()) == pytest.approx(case.score)


def test_the_report_repeats_the_figures_of_the_studies(tmp_path):
    fit = fitted("two classes")
    bocage.report(fit.model, fit.train, test=fit.test, path=tmp_path / "report.html", ensembles=False)
    page = " ".join((tmp_path / "report.html").read_text("utf-8").split())
    assert f"it removes {fit.skill(fit.test):.1%} of the error" in page
    assert f"the right answer {fit.accuracy(fit.test):.1%} of the time" in page
    assert f"against {fit.test.bought.mean():.1%} in the {len(fit.test):,} rows scored" in page
    assert f"the figure is {fit.train.bought.mean():.1%}" in page


def test_maps(fit):
    found = bocage.regions(fit.model, "age", "size", X=fit.train)
    assert found.points.n_rows == len(fit.train)
    assert [zone.rows for zone in found.zones] == [len(within(fit.train, *zone.rule)) for zone in found.zones]
