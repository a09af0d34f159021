"""The errors of causalml's and EconML's trees at each depth, as JSON for `effects.py`.

They need other versions of NumPy and scikit-learn, so run this where only they are installed.

Usage: python benchmarks/effects_peers.py [TABLES_PER_DESIGN] > peers.json
"""

import json
import sys
from pathlib import Path

import numpy as np
from causalml.inference.tree import CausalTreeRegressor
from econml.cate_interpreter import SingleTreeCateInterpreter
from econml.dml import CausalForestDML
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingRegressor

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from experiments import TOWNS, UNTUNED, VARYING, Design, Trial, simulate

DEPTHS = range(1, 7)


def matrix(trial: Trial) -> np.ndarray:
    return np.column_stack([trial.x[:-1].T, trial.x[-1][:, None] == np.arange(len(TOWNS))])


def errors(design: Design, seed: int) -> dict:
    trial, fresh = simulate(design, seed), simulate(design, 10_000 + seed, 10_000)
    x, treated, y = matrix(trial), trial.treated.astype(int), trial.y.astype(float)
    main_effects = HistGradientBoostingRegressor(max_leaf_nodes=8, max_iter=200, early_stopping=True)
    forest = CausalForestDML(
        model_y=main_effects.set_params(random_state=0),
        model_t=DummyClassifier(),
        discrete_treatment=True,
        cv=3,
        n_jobs=1,
        random_state=0,
    ).fit(y, treated, X=x)
    found: dict[str, list[float]] = {"causalml": [], "econml": []}
    for depth in DEPTHS:
        own = CausalTreeRegressor(max_depth=depth, random_state=0).fit(X=x, treatment=treated, y=y)
        mimic = SingleTreeCateInterpreter(max_depth=depth, min_samples_leaf=10, random_state=0)
        for name, tree in (("causalml", own), ("econml", mimic.interpret(forest, x).tree_model_)):
            found[name].append(float(np.mean(np.square(tree.predict(matrix(fresh)).ravel() - fresh.effect))))
    return {"seed": seed, **found}


if __name__ == "__main__":
    seeds = range(100, 100 + (int(sys.argv[1]) if len(sys.argv) > 1 else 10))
    designs = (VARYING | UNTUNED).items()
    print(json.dumps({name: [errors(design, seed) for seed in seeds] for name, design in designs}))
