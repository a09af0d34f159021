"""Whole processes on the Titanic: `bocage fit` beside a pandas and scikit-learn script.

python benchmarks/start_up.py
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import OURS, Benchmark

import bocage

TITANIC = str(Path(bocage.__file__).parent / "data" / "titanic.csv")
FIT = [sys.executable, "-m", "bocage", "fit", TITANIC, "--target", "survived"]
SCRIPT = f"""
import pandas, sklearn.tree
X = pandas.get_dummies(pandas.read_csv({TITANIC!r}))
y = X.pop("survived")
model = sklearn.tree.DecisionTreeClassifier(max_depth=3).fit(X, y)
print(sklearn.tree.export_text(model, feature_names=list(X)))
"""
run = partial(subprocess.run, check=True, capture_output=True)


def main() -> None:
    benchmark = Benchmark("The whole process")
    benchmark.run(
        "titanic", {OURS: partial(run, FIT), "a script": partial(run, [sys.executable, "-c", SCRIPT])}
    )
    benchmark.finish()


if __name__ == "__main__":
    main()
