"""Predicting with 100 trees: batches beside every peer, and one row beside scikit-learn's forest.

    python benchmarks/ensemble_prediction.py [TABLE ...]

Each library predicts with its own model, fitted with the same settings on at most 20,000 rows. A batch is
the table's held-out rows, repeated up to 20,000.
"""

import sys
from functools import partial

import numpy as np
import sklearnex.ensemble
import ydf
from boosting import contenders
from harness import OURS, THREADS, Benchmark, deep_forest, held_out_skill
from sklearn import ensemble
from tables import Table, load
from threadpoolctl import threadpool_limits

import bocage

DEFAULT = ["small", "spam", "california", "adult", "digits", "diamonds"]
_ROWS = 20_000


class Yggdrasil:
    """YDF's forest, with the settings and the methods of scikit-learn's."""

    def fit(self, X, y, classify: bool) -> "Yggdrasil":
        self.classes_ = np.unique(y)
        learner = ydf.RandomForestLearner(
            label="target",
            task=ydf.Task.CLASSIFICATION if classify else ydf.Task.REGRESSION,
            num_trees=100,
            max_depth=-1,
            min_examples=1,
            num_candidate_attributes=0 if classify else -1,
            compute_oob_performances=False,
            num_threads=THREADS,
        )
        self.model = learner.train(X.assign(target=y), verbose=0)
        return self

    def predict(self, X):
        return self.model.predict(X, num_threads=THREADS)

    def predict_proba(self, X):
        shares = self.predict(X)
        shares = np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares
        return shares[:, np.argsort([int(label) for label in self.model.label_classes()])]


def forests(train: Table) -> dict:
    task = "Classifier" if train.classify else "Regressor"
    models = {
        OURS: getattr(bocage, "Forest" + task)(n_jobs=THREADS, **deep_forest(task == "Classifier")),
        "scikit-learn": getattr(ensemble, "RandomForest" + task)(n_jobs=THREADS, random_state=0),
        "intelex": getattr(sklearnex.ensemble, "RandomForest" + task)(n_jobs=THREADS, random_state=0),
    }
    fitted = {name: model.fit(train.X, train.y) for name, model in models.items()}
    return fitted | {"YDF": Yggdrasil().fit(train.X, train.y, train.classify)}


def predictions(models: dict, test: Table, X) -> dict:
    method = "predict_proba" if test.classify else "predict"
    return {name: partial(getattr(model, method), X) for name, model in models.items()}


def race_batches(title: str, cases: list[tuple[Table, dict]]) -> bool:
    benchmark = Benchmark(
        title, tolerance=0.02
    )  # The models differ by their seeds, and the tables are small.
    for test, models in cases:
        batch = test._replace(X=test.X.iloc[np.arange(_ROWS) % len(test.X)])
        skills = {name: held_out_skill(model, test) for name, model in models.items()}
        benchmark.run(batch.label, predictions(models, test, batch.X), lambda name, _, of=skills: of[name])
    return benchmark.finish()


def main(names: list[str]) -> bool:
    pairs = [table.numeric().split() for table in load(names)]
    pairs = [(train._replace(X=train.X[:_ROWS], y=train.y[:_ROWS]), test) for train, test in pairs]
    boosted = [
        (test, {name: model.fit(train.X, train.y) for name, model in contenders(train.classify).items()})
        for train, test in pairs
    ]
    held = race_batches("Boosting, a batch", boosted)
    grown = [(test, forests(train)) for train, test in pairs]
    held &= race_batches("Forest, a batch", grown)
    benchmark = Benchmark("Forest, one row of a data frame")
    for test, models in grown:
        two = {OURS: models[OURS], "scikit-learn": models["scikit-learn"].set_params(n_jobs=1)}
        benchmark.run(test.name, predictions(two, test, test.X[:1]))
    return benchmark.finish() and held


if __name__ == "__main__":
    with threadpool_limits(THREADS):
        sys.exit(not main(sys.argv[1:] or DEFAULT))
