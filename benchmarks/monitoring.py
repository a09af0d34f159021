"""How often `monitor` alerts on tables that have not changed.

    python benchmarks/monitoring.py [--tables 100] [NAME ...]

Every table has its own model, since a model's training rows are half of each comparison. Tables of a million
rows are drawn as counts from the figures of one pool of 300,000 fresh rows.
"""

import argparse
from collections import Counter

import numpy as np
import polars as pl
from sklearn.base import clone

import bocage
from bocage.engine.runtime.threads import ThreadBudget
from bocage.study.base.result import Style
from bocage.study.monitor.counting import CountRequest, count_table
from bocage.study.monitor.monitoring import monitor_counts

POOL, MILLION = 300_000, 1_000_000
#: The model, its target, its roles, and its training rows.
CASES = {
    "refined": (bocage.TreeClassifier(), "event", {}, 1_000),
    "cart": (bocage.TreeClassifier(ccp_alpha="cv"), "event", {}, 1_000),
    "overgrown": (bocage.TreeClassifier(max_depth=7), "event", {}, 1_000),
    "classes": (bocage.TreeClassifier(max_depth=4), "grade", {}, 1_000),
    "skewed": (bocage.TreeRegressor(max_depth=4, min_samples_leaf=5), "amount", {}, 1_000),
    "median": (bocage.TreeRegressor(max_depth=3, criterion="absolute_error"), "amount", {}, 1_000),
    "rates": (bocage.TreeRegressor(max_depth=3, min_samples_leaf=5), "claims", {"exposure": "years"}, 1_000),
    "groups": (bocage.TreeRegressor(max_depth=3), "shared", {"groups": "family"}, 1_000),
    "long": (bocage.TreeClassifier(max_leaf_nodes=20, search="greedy"), "event", {}, 50_000),
    "scorecard": (bocage.ScorecardClassifier(), "event", {}, 1_000),
    "forest": (bocage.ForestClassifier(), "event", {}, 1_000),
    "boosting": (bocage.BoostingClassifier(), "event", {}, 1_000),
}
FEATURES = ["a", "b", "c", "d", "town"]


def table(n_rows, random, family_size=1):
    a, b, d = random.normal(size=(3, n_rows))
    family, town = np.arange(n_rows) // family_size, random.zipf(1.7, n_rows).clip(max=40)
    c, effect = random.normal(size=(2, n_rows))[:, family]
    signal, years = a + 0.7 * (b > 0) + 0.4 * c + 0.5 * (town == 2), random.uniform(0.2, 2, n_rows)
    noisy = signal + random.logistic(size=n_rows)
    return pl.DataFrame(
        {
            "a": a,
            "b": np.where(random.random(n_rows) < 0.1, np.nan, b),
            "c": c,
            "d": d,
            "town": pl.Series(town).cast(pl.String),
            "family": family,
            "month": random.integers(1, 13, n_rows),
            "years": years,
            "event": noisy > 1.5,
            "grade": np.digitize(noisy, [-1, 0.5, 2]),
            "amount": np.exp(0.5 * signal + 0.7 * random.normal(size=n_rows)),
            "claims": random.poisson(years * np.exp(0.5 * signal - 1.5)),
            "shared": signal + effect + 0.5 * random.normal(size=n_rows),
        }
    )


def on_a_million(model, pool, random):
    """Each of the pool's sets of like rows is drawn anew. The pool's own noise only adds alerts."""
    request = CountRequest.of(model.model_, pool.columns, None, None, {})
    counts = count_table(request, pool, ThreadBudget.of(-1))
    sums = counts.cells.sums
    drawn = random.poisson(sums[0] * MILLION / POOL)
    fields = [array[..., drawn > 0] for array in (*counts.cells[:4], sums * drawn / sums[0])]
    columns = [random.poisson(one * MILLION / POOL) for one in counts.columns]
    cells = type(counts.cells)(*fields, counts.cells.step)
    return monitor_counts(request.reference, counts._replace(cells=cells, columns=columns), None, Style())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--tables", type=int, default=100)
    options, random = parser.parse_args(), np.random.default_rng(0)
    for name in options.names:
        estimator, target, roles, n_rows = CASES[name]
        family_size = 10 if "groups" in roles else 1
        pool, alerted, kinds = table(POOL, random, family_size), Counter(), Counter()
        for _ in range(options.tables):
            training, fresh = table(n_rows, random, family_size), table(1_000, random, family_size)
            model = clone(estimator).fit(training[[*FEATURES, target, *roles.values()]], target, **roles)
            results = {
                "1,000 rows": bocage.monitor(model, fresh),
                "by month": bocage.monitor(model, fresh, by="month"),
                "a million": on_a_million(model, pool, random),
            }
            alerted.update({size: bool(result.alerts) for size, result in results.items()})
            kinds.update({alert.kind for result in results.values() for alert in result.alerts})
            kinds.update({"not judged"} if "flattered" in results["a million"].limits else ())
        print(f"{name:10}", *(f"{size}: {int(count)}  " for size, count in alerted.items()), dict(kinds))


if __name__ == "__main__":
    main()
