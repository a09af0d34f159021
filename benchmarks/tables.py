"""The tables that benchmarks run on: generated ones always, real ones where they are found."""

import gzip
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

SHARED = Path(__file__).parent.parent.parent / "shared" / "data"
_FASHION = Path("/usr/share/datasets/fashion-mnist")


class Table(NamedTuple):
    name: str
    X: pd.DataFrame
    y: pd.Series
    classify: bool

    def numeric(self) -> "Table":
        """Categories as integer codes, so that every library solves the same problem."""
        codes = {name: self.X[name].cat.codes for name in self.X.select_dtypes("category")}
        return self._replace(X=self.X.assign(**codes))

    def split(self) -> tuple["Table", "Table"]:
        """Four fifths to learn from, and a fifth to score on, each in the table's order."""
        parts = train_test_split(np.arange(len(self.y)), test_size=0.2, random_state=0)
        train, test = (
            self._replace(X=self.X.iloc[rows], y=self.y.iloc[rows]) for rows in map(np.sort, parts)
        )
        return train, test

    @property
    def label(self) -> str:
        return f"{self.name} ({len(self.X):,} × {self.X.shape[1]})"


def _table(name: str, X: np.ndarray, y: np.ndarray, classify: bool) -> Table:
    return Table(name, pd.DataFrame(X).add_prefix("x"), pd.Series(y, name="y"), classify)


def generated(n_rows: int, n_columns: int = 20, n_classes: int = 0, seed: int = 0) -> Table:
    """Continuous columns, six of which matter, through a curve, a product and a step."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((n_columns, n_rows)).T
    # Greedy trees find a product of two centred columns only by luck, which would swamp any comparison.
    y = np.sin(2 * X[:, 0]) + X[:, 1] * (X[:, 2] + 1) + (X[:, 3] > 0.5) + X[:, 4] / 2 + np.abs(X[:, 5])
    y += random.normal(scale=0.5, size=n_rows)
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    return _table(f"generated, {n_classes} classes" if n_classes else "generated", X, y, bool(n_classes))


def _clusters(n_rows: int, n_columns: int, n_classes: int) -> Table:
    shape = {"n_informative": min(n_columns - 2, 12), "n_classes": n_classes, "n_clusters_per_class": 1}
    X, y = datasets.make_classification(n_rows, n_columns, class_sep=2, random_state=0, **shape)
    return _table("clusters", X, y, True)


def _friedman(n_rows: int, spoil: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Table:
    X, y = datasets.make_friedman1(n_rows, 12, noise=1, random_state=0)
    return _table("friedman", spoil(X), y, False)


def _mostly_two_values(n_rows: int) -> Table:
    """Like a census extract: five yes-or-no columns, two of a few values, and weeks worked."""
    random = np.random.default_rng(0)
    X = random.integers(0, [2, 2, 2, 20, 20, 15, 4], (n_rows, 7))
    X[:, 3:5] = X[:, 3:5] == 0
    works = random.random(n_rows) < 0.4 + 0.02 * X[:, 5] - 0.15 * X[:, 0] + 0.2 * X[:, 3]
    return _table("two values", X, works * np.minimum(random.integers(1, 90, n_rows), 52), False)


def _in_order(table: Table) -> Table:
    """By the column that matters most."""
    X = table.X.sort_values("x3")
    return table._replace(X=X, y=table.y[X.index])


def _real(file: str, target: str, classify: bool, dropped: Iterable[str] = ()) -> Callable[[], Table]:
    def read() -> Table:
        frame = pd.read_parquet(SHARED / f"{file}.parquet").dropna(subset=target).drop(columns=list(dropped))
        y = frame.pop(target)
        text = frame.select_dtypes(exclude=["number", "bool"])
        frame = frame.assign(**{name: pd.Categorical(text[name].astype("str")) for name in text})
        return Table(
            Path(file).name,
            frame,
            pd.Series(pd.factorize(y, sort=True)[0], y.index, name=target) if classify else y,
            classify,
        )

    return read


def _fashion() -> Table:
    images, labels = (
        np.concatenate(
            [
                np.frombuffer(
                    gzip.decompress((_FASHION / f"{part}-{file}-ubyte.gz").read_bytes()),
                    np.uint8,
                    offset=offset,
                )
                for part in ("train", "t10k")
            ]
        )
        for file, offset in (("images-idx3", 16), ("labels-idx1", 8))
    )
    return _table("fashion_mnist", images.reshape(-1, 784), labels, True)


TABLES: dict[str, Callable[[], Table]] = {
    "digits": lambda: _table("digits", *datasets.load_digits(return_X_y=True), True),
    "small": lambda: generated(2_500),
    "tall": lambda: generated(250_000),
    "tall_binary": lambda: generated(250_000, n_classes=2),
    "tall_classes": lambda: generated(60_000, n_classes=10),
    "wide": lambda: generated(6_000, 500, n_classes=2),
    "spam": _real("tables/spam", "type", True),
    "ames": _real("tables/ames", "price", False, ["Order", "PID"]),
    "letter": _real("tables/letter", "lettr", True),
    "california": _real("tables/california_housing", "median_house_value", False),
    "bank": _real("tables/bank_marketing", "y", True),
    "adult": _real("tables/adult", "income", True),
    "diamonds": _real("tables/diamonds", "price", False),
    "diabetes": _real("tables/diabetes130", "readmitted", True, ["encounter_id", "patient_nbr"]),
    "flights": _real("tables/nycflights13", "arr_delay", False, ["arr_time", "air_time"]),
    "kddcup": _real("tables/kddcup99_10pct", "target", True),
    "fashion": _fashion,
    "soybean": _real("tables/soybean", "Class", True),
    "motor": _real("tables/beMTPL97", "nclaims", False, ["claim", "amount", "average", "id"]),
    "insurance": _real("tables/pg17_insurance", "claim_nb", False),
    "100 rows": lambda: _clusters(125, 8, 2),
    "5,000 columns": lambda: _clusters(1_250, 5_000, 2),
    "200 classes": lambda: _clusters(12_500, 20, 200),
    "90% missing": lambda: _friedman(
        50_000, lambda X: np.where(np.random.default_rng(1).random(X.shape) < 0.9, np.nan, X)
    ),
    "heavy ties": lambda: _friedman(125_000, lambda X: np.floor(3 * X)),
    "two values": lambda: _mostly_two_values(312_500),
    "sorted": lambda: _in_order(_friedman(62_500)),
    "large": lambda: _friedman(625_000),
}


def load(names: Iterable[str]) -> Iterator[Table]:
    for name in names:
        try:
            yield TABLES[name]()._replace(name=name)
        except FileNotFoundError:
            print(f"Skipping {name}, which is not on this machine.")
