"""Every public function and command, each with what it is timed against."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import boosting
import numpy as np
import polars as pl
import shap
import sklearnex.ensemble
from harness import THREADS, deep_forest, measure
from sklearn import ensemble, inspection, model_selection, tree
from tables import Table

import bocage

N_TREES = 20
SOURCES = {"pandas": lambda X: X, "polars": pl.from_pandas, "NumPy": lambda X: np.ascontiguousarray(X, float)}


class Case:
    """One table, in one library, with the models that several workloads share."""

    def __init__(self, table: Table, source: str, folder: Path) -> None:
        train, test = table.numeric().split()
        self.X, self.y, self.test = SOURCES[source](train.X), train.y.to_numpy(), test
        self.test = test._replace(X=SOURCES[source](test.X))
        self.frame, self.folder = train.X.assign(target=train.y), folder
        self.classify, self.task = table.classify, "Classifier" if table.classify else "Regressor"
        #: So that a baseline of many workloads is timed once.
        self.timed = cache(measure)
        self.names = list(self.tree.model_.schema.names)

    def one_tree(self) -> Any:
        return self.theirs().fit(self.X, self.y)

    def ours(self, family: str, **settings: Any) -> Any:
        return getattr(bocage, family + self.task)(n_jobs=THREADS, **settings)

    def theirs(self, **settings: Any) -> Any:
        return getattr(tree, "DecisionTree" + self.task)(random_state=0, **settings)

    @property
    def deep_forest(self) -> Any:
        return self.ours("Forest", n_estimators=N_TREES, **deep_forest(self.classify))

    @cached_property
    def forests(self) -> dict[str, Any]:
        libraries = {"scikit-learn": ensemble, "intelex": sklearnex.ensemble}
        settings = {"n_estimators": N_TREES, "n_jobs": THREADS, "random_state": 0}
        return {name: getattr(one, "RandomForest" + self.task)(**settings) for name, one in libraries.items()}

    @cached_property
    def boosters(self) -> dict[str, Any]:
        found = boosting.contenders(self.classify)
        for model in found.values():
            model.set_params(**{"max_iter" if hasattr(model, "max_iter") else "n_estimators": N_TREES})
        return found

    @cached_property
    def tree(self) -> Any:
        return self.ours("Tree").fit(self.X, self.y)

    @cached_property
    def twin(self) -> Any:
        """scikit-learn's tree with as many leaves as the default one."""
        return self.theirs(max_leaf_nodes=max(self.tree.get_n_leaves(), 2)).fit(self.X, self.y)

    @cached_property
    def forest(self) -> Any:
        return self.deep_forest.fit(self.X, self.y)

    @cached_property
    def booster(self) -> Any:
        return self.fitted(self.boosters["bocage"])

    def fitted(self, model: Any) -> Any:
        """An earlier workload may have fitted it already."""
        return model if hasattr(model, "n_features_in_") else model.fit(self.X, self.y)

    @cached_property
    def files(self) -> dict[str, Path]:
        paths = {name: self.folder / name for name in ("table.csv", "model.bocage", "out.csv", "out.html")}
        pl.from_pandas(self.frame).write_csv(paths["table.csv"])
        self.ours("Tree").fit(bocage.read_table(paths["table.csv"]), "target").save(paths["model.bocage"])
        return paths


class Workload(NamedTuple):
    """A public call, and what it is timed against."""

    name: str
    against: str
    #: Gives Bocage's call, then those of any peers that do the same job, of which the fastest counts.
    calls: Callable[[Case], list[Callable[[], Any]]]
    #: Whether the calls return models, whose held-out skill is compared.
    fits: bool = False


def _fits(case: Case, *models: Any) -> list[Callable[[], Any]]:
    return [partial(model.fit, case.X, case.y) for model in models]


def _predictions(case: Case, ours: Any, *peers: Any) -> list[Callable[[], Any]]:
    return [partial(model.predict, case.X) for model in (ours, *map(case.fitted, peers))]


def _alone(call: Callable[[Case], Any]) -> Callable[[Case], list]:
    return lambda case: [partial(call, case)]


def _beside(ours: Callable[[Case], Any], theirs: Callable[[Case], Any]) -> Callable[[Case], list]:
    return lambda case: [partial(ours, case), partial(theirs, case)]


def _shap(case: Case) -> list[Callable[[], Any]]:
    rows, explainer = case.X[:200], shap.TreeExplainer(case.twin)
    theirs = partial(explainer.shap_values, np.asarray(rows), check_additivity=False)
    return [partial(bocage.shap_values, bocage.convert(case.twin), rows), theirs]


def _command(line: str) -> Callable[[Case], list]:
    def calls(case: Case) -> list[Callable[[], Any]]:
        words = [str(case.files.get(word, word)) for word in line.split()]
        words += ["--task", "classification" if case.classify else "regression"] * line.startswith("fit")
        return [
            partial(subprocess.run, [sys.executable, "-m", "bocage", *words], check=True, capture_output=True)
        ]

    return calls


_NO_PEER, _FOLDS = "", model_selection.KFold(5, shuffle=True, random_state=0)

LEARNING = [
    Workload("Unpruned tree", "scikit-learn", lambda c: [*_fits(c, c.ours("Tree", ccp_alpha=0)), c.one_tree]),
    Workload("Default tree", _NO_PEER, lambda c: _fits(c, c.ours("Tree"))),
    Workload(
        "Forest",
        "scikit-learn, intelex",
        lambda c: _fits(c, c.deep_forest, *c.forests.values()),
        True,
    ),
    Workload("Boosting", "LightGBM, XGBoost, scikit-learn", lambda c: _fits(c, *c.boosters.values()), True),
    Workload("Tree `predict`", "scikit-learn", lambda c: _predictions(c, c.tree, c.twin)),
    Workload("Forest `predict`", "the same", lambda c: _predictions(c, c.forest, *c.forests.values())),
    Workload(
        "Boosting `predict`", "the same", lambda c: _predictions(c, c.booster, *[*c.boosters.values()][1:])
    ),
]

STUDIES = [
    Workload(
        "`describe`",
        "`export_text`",
        _beside(lambda c: str(bocage.describe(c.tree)), lambda c: tree.export_text(c.twin)),
    ),
    Workload("`rules`", _NO_PEER, _alone(lambda c: str(bocage.rules(c.tree, c.test.X, c.test.y)))),
    Workload(
        "`explain`",
        "`decision_path`",
        _beside(lambda c: bocage.explain(c.tree, c.X).reasons(), lambda c: c.twin.decision_path(c.X)),
    ),
    Workload("`splits`", _NO_PEER, _alone(lambda c: str(bocage.splits(c.tree, c.X, c.y)))),
    Workload("`regions`", _NO_PEER, _alone(lambda c: str(bocage.regions(c.tree, *c.names[:2], X=c.X)))),
    Workload(
        "`evaluate`",
        "`cross_val_score`",
        _beside(
            lambda c: str(bocage.evaluate(c.tree, c.X, c.y)),
            lambda c: model_selection.cross_val_score(c.twin, c.X, c.y, cv=_FOLDS),
        ),
    ),
    Workload("`compare`", _NO_PEER, _alone(lambda c: str(bocage.compare([c.tree], c.X, c.y)))),
    Workload(
        "`importance`",
        "`permutation_importance`",
        _beside(
            lambda c: str(bocage.importance(c.tree, c.test.X, c.test.y, n_repeats=2)),
            lambda c: inspection.permutation_importance(
                c.twin, np.asarray(c.test.X, "f4"), c.test.y, n_repeats=2
            ),
        ),
    ),
    Workload(
        "`stability`", _NO_PEER, _alone(lambda c: str(bocage.stability(c.tree, c.X, c.y, n_resamples=10)))
    ),
    Workload("`depth_curve`", _NO_PEER, _alone(lambda c: str(bocage.depth_curve(c.tree, c.X, c.y)))),
    Workload("`alternatives`", _NO_PEER, _alone(lambda c: str(bocage.alternatives(c.tree, c.X, c.y)))),
    Workload("`shap_values`", "shap", _shap),
    Workload(
        "`partial_dependence`",
        "scikit-learn",
        _beside(
            lambda c: bocage.partial_dependence(c.tree, c.X[:1000], c.names[0], grid_resolution=20),
            lambda c: inspection.partial_dependence(
                c.twin, np.asarray(c.X[:1000], float), [0], grid_resolution=20, method="brute"
            ),
        ),
    ),
    Workload("`distill`", _NO_PEER, lambda c: [partial(bocage.distill, c.booster, c.X)]),
    Workload("`report`", _NO_PEER, _alone(lambda c: bocage.report(c.tree, c.X, c.y, c.folder / "r.html"))),
]

FILES = [
    Workload(
        "`read_table`",
        "polars",
        lambda c: [partial(read, c.files["table.csv"]) for read in (bocage.read_table, pl.read_csv)],
    ),
    Workload(
        "Forest `save`, `load`",
        "pickle",
        lambda c: [
            partial(_saved, c.forest, c.folder / "f.bocage"),
            partial(_pickled, c.fitted(c.forests["scikit-learn"]), c.folder / "f.pickle"),
        ],
    ),
    Workload("`export` to SQL", _NO_PEER, _alone(lambda c: bocage.export(c.tree, "sql"))),
    Workload("`convert`", _NO_PEER, _alone(lambda c: bocage.convert(c.twin))),
]

COMMANDS = [
    Workload(f"`{name}`", _NO_PEER, _command(line))
    for name, line in {
        "bocage fit": "fit table.csv --target target",
        "bocage fit --report": "fit table.csv --target target --report out.html",
        "bocage predict": "predict model.bocage table.csv --output out.csv",
        "bocage show": "show model.bocage",
        "bocage rules": "rules model.bocage table.csv",
        "bocage explain": "explain model.bocage table.csv --row 1",
        "bocage evaluate": "evaluate model.bocage table.csv",
        "bocage alternatives": "alternatives model.bocage table.csv",
        "bocage export": "export model.bocage --to sql",
    }.items()
]


def _saved(model: Any, path: Path) -> Any:
    model.save(path)
    return bocage.load(path)


def _pickled(model: Any, path: Path) -> Any:
    path.write_bytes(pickle.dumps(model))
    return pickle.loads(path.read_bytes())
