import numpy as np
import polars as pl
import pytest

import bocage


@pytest.fixture
def loans():
    """Failures rise with debt, but for a dip in the middle."""
    random = np.random.default_rng(0)
    debt = random.uniform(0, 10, 600).round(1)
    fails = random.random(600) < np.where((debt > 5) & (debt < 7), 0.02, debt / 15)
    return pl.DataFrame({"debt": debt, "town": ["a", "b"] * 300, "status": np.where(fails, "bad", "good")})


@pytest.fixture
def fit(command, loans, tmp_path):
    loans.write_csv(tmp_path / "loans.csv")

    def run(*options, status=0):
        given = ("fit", tmp_path / "loans.csv", "--target", "status", "--save", tmp_path / "m", *options)
        printed = command(*given, status=status)
        return printed.err if status else bocage.load(tmp_path / "m")

    return run


@pytest.mark.parametrize("family", [("--max-depth", 4), ("--model", "boosting", "--trees", 10)])
@pytest.mark.parametrize("asked", [("debt=up",), ("DEBT=down", "--label", "good")])
def test_monotonic_is_about_the_class_followed(fit, family, asked):
    model = fit(*family, "--monotonic", *asked)
    grid = pl.DataFrame({"debt": np.linspace(0, 10, 101).repeat(2), "town": ["a", "b"] * 101})
    bad = model.predict_proba(grid)[:, 0].reshape(-1, 2)
    assert np.diff(bad, axis=0).min() >= 0
    assert (bad[-1] > bad[0] + 0.1).all()
    assert model.monotonic_cst == {"debt": -1}


@pytest.mark.parametrize(("given", "meant"), [("BAD=5", {"bad": 5}), ("balanced", "balanced")])
def test_class_weights_are_those_of_python(fit, loans, given, meant):
    expected = bocage.TreeClassifier(max_depth=2, class_weight=meant).fit(loans, "status")
    found = fit("--max-depth", 2, "--class-weight", given)
    np.testing.assert_allclose(found.predict_proba(loans), expected.predict_proba(loans))


@pytest.mark.parametrize(
    "options",
    [("15%", "--prune", "none"), ("0.15", "--max-leaves", 5), ("15%", "--model", "boosting", "--trees", 3)],
)
def test_the_least_leaf_may_be_a_share(fit, options):
    for tree in fit("--min-leaf", *options).model_.trees:
        assert tree.n_leaves > 1
        assert tree.rows.min() >= 90


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (("--monotonic", "debt"), "takes COLUMN=up or COLUMN=down"),
        (("--monotonic", "dept=up"), "Did you mean 'debt'"),
        (("--monotonic", "town=up"), "is a category"),
        (("--monotonic", "debt=up", "--monotonic", "debt=down"), "both up and down"),
        (("--class-weight", "poor=2"), "no class 'poor'"),
        (("--class-weight", "bad=-1"), "0 or more"),
        (("--class-weight", "balanced", "--class-weight", "bad=2"), "balanced alone"),
        (("--min-leaf", "0"), "count of 1 or more"),
        (("--min-leaf", "80%"), "share up to 50%"),
        (("--name", "town:c=C"), "no level 'c'"),
    ],
)
def test_a_wrong_option_is_named(fit, options, problem):
    assert problem in " ".join(fit(*options, status=2).split())
