"""With the JIT off, NumPy checks every index that a kernel uses. The answers must be the compiled ones."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import bocage
from bocage.engine.refined.neighbours import near_rows

pytestmark = pytest.mark.slow


def answers():
    random = np.random.default_rng(0)
    x, level = random.normal(size=150), random.integers(0, 12, 150)
    table = pl.DataFrame(
        {
            "x": x,
            "gaps": np.where(random.random(150) < 0.2, np.nan, random.integers(0, 4, 150)),
            "level": [f"l{index}" for index in level],
        }
    )
    y, weight = x + level % 2 + random.normal(size=150), random.random(150) + 0.5
    labels, few = np.digitize(y, [0, 1]), table[:30]
    small = {"max_iter": 2, "min_samples_leaf": 3}
    budget = {"max_leaf_nodes": 5, "min_samples_leaf": 2}
    models = {
        "boosted mean": bocage.BoostingRegressor(**small).fit(table, y, sample_weight=weight),
        "boosted median": bocage.BoostingRegressor(**small, loss="absolute_error").fit(table, y),
        "boosted classes": bocage.BoostingClassifier(**small, subsample=0.8).fit(table, labels),
        "blend": bocage.BoostingRegressor("gamma", interaction_cst=[[0, 2]]).fit(few[:12], weight[:12]),
        "optimal classes": bocage.TreeClassifier(search="optimal", max_depth=2).fit(few, labels[:30]),
        "optimal mean": bocage.TreeRegressor(search="optimal", max_depth=3).fit(few[:14], y[:14]),
        "refined classes": bocage.TreeClassifier(**budget).fit(few[:28], labels[:28]),
        "refined mean": bocage.TreeRegressor(**budget, monotonic_cst={"x": 1}).fit(few[:28], y[:28]),
        "deep forest": bocage.ForestRegressor(2, bootstrap=False).fit(table, y),
    }
    found = {name: getattr(model, "predict_proba", model.predict)(table) for name, model in models.items()}
    for name in ("boosted classes", "deep forest"):
        found[f"SHAP of {name}"] = bocage.shap_values(models[name], table[:3]).values
    found["neighbours"] = near_rows(level.astype(np.uint8).reshape(-1, 3), np.arange(50), 3, 0)
    return found


def test_boosting_search_shap_and_ensemble_walks_stay_within_their_arrays(tmp_path):
    command = [sys.executable, __file__, tmp_path / "answers.npz"]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    with np.load(tmp_path / "answers.npz") as checked:
        for name, compiled in answers().items():
            np.testing.assert_allclose(checked[name], compiled, rtol=1e-5, atol=1e-9, err_msg=name)


if __name__ == "__main__":
    np.savez(sys.argv[1], **answers())
