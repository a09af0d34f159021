"""Held-out skill of a default model on the 26 tables of ../shared/data/quality, with its size.

    python benchmarks/quality.py [--model tree] [--set pairs=True] [--peer] [--shuffle SEED] [TABLE ...]

A table's skill is 1 less the squared error over its folds, divided by that of the training mean; classes are
0-or-1 columns against probabilities. `--shuffle` deals other folds. `--peer` adds a peer, and its time over
Bocage's: scikit-learn's default forest, CatBoost's defaults for boosting, or else scikit-learn's tree,
grid-searched over five sizes and two leaf sizes on five folds.
"""

import argparse
import ast
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from harness import THREADS
from sklearn import ensemble, tree
from sklearn.model_selection import GridSearchCV, KFold

import bocage

FOLDER = Path(__file__).resolve().parents[2] / "shared/data/quality"
GRID = {"max_leaf_nodes": [2, 4, 8, 14, 20], "min_samples_leaf": [1, 20]}


class Figures(NamedTuple):
    skill: float
    size: float
    seconds: float


def size_of(model: Any) -> float:
    model = getattr(model, "best_estimator_", model)
    measure = getattr(model, "get_n_leaves", None) or getattr(model, "get_n_questions", None)
    return measure() if measure else float("nan")


def held_out(make: Callable[[], Any], X: pd.DataFrame, y: pd.Series, fold: np.ndarray) -> Figures:
    is_number = pd.api.types.is_numeric_dtype(y)
    truth = y.to_frame() if is_number else pd.get_dummies(y, dtype=float)
    loss, baseline, sizes, seconds = 0.0, 0.0, [], []
    for test in (fold == number for number in range(fold.max() + 1)):
        start = time.perf_counter()
        model = make().fit(X[~test], y[~test])
        seconds.append(time.perf_counter() - start)
        if is_number:
            answers = model.predict(X[test])[:, None]
        else:
            chances = pd.DataFrame(model.predict_proba(X[test]), columns=model.classes_)
            answers = chances.reindex(columns=truth.columns, fill_value=0.0).to_numpy()
        loss += np.square(truth[test].to_numpy() - answers).sum()
        baseline += np.square(truth[test] - truth[~test].mean()).to_numpy().sum()
        sizes.append(size_of(model))
    return Figures(1 - loss / baseline, statistics.mean(sizes), min(seconds))


def less_brier(model: Any, X: pd.DataFrame, y: pd.Series) -> float:
    """scikit-learn's own scorer fails on two classes of text, and on a fold that lacks a class."""
    return -float(
        np.square((y.to_numpy()[:, None] == model.classes_) - model.predict_proba(X)).sum(axis=1).mean()
    )


def peer_for(model: str, kind: str, X: pd.DataFrame) -> tuple[Callable[[], Any], pd.DataFrame]:
    """What makes the peer, and the table as it reads it."""
    levels = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    codes = X.assign(**{name: X[name].factorize(True)[0] for name in levels})
    if model == "boosting":
        import catboost

        settings = {"cat_features": levels, "thread_count": THREADS, "allow_writing_files": False}
        return partial(getattr(catboost, "CatBoost" + kind), verbose=False, **settings), codes
    if model == "forest":
        return partial(getattr(ensemble, "RandomForest" + kind), n_jobs=THREADS, random_state=0), codes
    scoring = "neg_mean_squared_error" if kind == "Regressor" else less_brier
    single = getattr(tree, "DecisionTree" + kind)(random_state=0)
    return partial(
        GridSearchCV,
        single,
        GRID,
        cv=KFold(5, shuffle=True, random_state=0),
        scoring=scoring,
        error_score="raise",
        n_jobs=THREADS,
    ), codes


def measure(name: str, options: argparse.Namespace) -> list[Figures]:
    table = pd.read_parquet(FOLDER / f"{name}.parquet")
    X, y, fold = table.drop(columns=["target", "fold"]), table["target"], table["fold"].to_numpy()
    fold = np.random.default_rng(options.shuffle).permutation(fold) if options.shuffle else fold
    kind = "Regressor" if pd.api.types.is_numeric_dtype(y) else "Classifier"
    given = {key: ast.literal_eval(value) for key, value in (pair.split("=") for pair in options.set)}
    ours = getattr(bocage, options.model.title() + kind)
    found = [held_out(lambda: ours(**{"n_jobs": THREADS} | given), X, y, fold)]
    if options.peer:
        found.append(held_out(*peer_for(options.model, kind, X), y, fold))
    return found


def line(name: str, figures: list[Figures]) -> str:
    cells = [f"{one.skill:.4f} | {one.size:.1f} | {one.seconds:.2f} s" for one in figures]
    ratios = [f"{one.seconds / figures[0].seconds:.2f}×" for one in figures[1:]]
    return "| " + " | ".join([name, *cells, *ratios]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=sorted(path.stem for path in FOLDER.glob("*.parquet")))
    parser.add_argument("--model", default="tree")
    parser.add_argument("--set", nargs="*", default=[], metavar="PARAMETER=VALUE")
    parser.add_argument("--peer", action="store_true")
    parser.add_argument("--shuffle", type=int, default=0)
    options = parser.parse_args()
    measure("auto", options)  # Compiles, and starts the peer's workers.
    heads = [
        "Table",
        "Skill",
        "Size",
        "Fit",
        *(["Peer's skill", "Size", "Fit", "Ratio"] if options.peer else []),
    ]
    print("| " + " | ".join(heads) + " |\n" + "| --- " * len(heads) + "|")
    rows = []
    for name in options.tables:
        rows.append(measure(name, options))
        print(line(name, rows[-1]), flush=True)
    means = [
        Figures(statistics.mean(skills), statistics.mean(sizes), statistics.geometric_mean(seconds))
        for skills, sizes, seconds in (zip(*column, strict=True) for column in zip(*rows, strict=True))
    ]
    print(line("Mean", means))


if __name__ == "__main__":
    main()
