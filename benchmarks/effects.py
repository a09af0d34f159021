"""EffectTree on simulated experiments, whose true effects are known.

Targets: one leaf in 95% of tables with a constant effect; intervals that cover 92% to 98%; a planted subgroup
found; at most 1 refusal in 1,000 randomised tables; and an error at most half that of causalml's tree, and no
more than that of EconML's, each at its best depth. `effects_peers.py` writes PEERS.

Usage: python benchmarks/effects.py constant|coverage|subgroup|refusals [TABLES_PER_DESIGN]
       python benchmarks/effects.py error PEERS
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl

import bocage
from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.effect.evidence import require_randomised
from bocage.learn.effect.experiment import Experiment

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from experiments import CONSTANT, UNTUNED, VARYING, Design, Trial, simulate, subgroup

FRESH_ROWS = 10_000


def fitted(trial: Trial, seed: int) -> bocage.EffectTree:
    tree = bocage.EffectTree(random_state=seed, n_jobs=1)
    return tree.fit(pl.DataFrame(trial.columns), trial.y, treatment=trial.treated, **trial.roles)


def fresh(design: Design, seed: int) -> tuple[pl.DataFrame, Trial]:
    trial = simulate(design, 10_000 + seed, FRESH_ROWS)
    return pl.DataFrame(trial.columns), trial


def constant(n_tables: int) -> None:
    print(f"{'':22} one leaf  overall interval")
    for name, design in CONSTANT.items():
        trees = [fitted(simulate(design, seed), seed) for seed in range(n_tables)]
        truth = simulate(design, 0).effect[0]
        held = np.mean([tree.effect_.low <= truth <= tree.effect_.high for tree in trees])
        print(
            f"{name:22} {np.mean([tree.get_n_leaves() == 1 for tree in trees]):8.1%} {held:17.1%}", flush=True
        )


def coverage(n_tables: int) -> None:
    """The awkward designs are given an effect that varies, so that their trees have leaves."""
    sizes = {"rare class": (0.05, 12_000), "200 rows": (3.0, 300), "few distinct rows": (0.18, 6_000)}
    for name, design in CONSTANT.items():
        step, n_rows = sizes.get(name, (1.2, design.n_rows))
        design = design._replace(
            effect=lambda x, step=step: step * (0.6 * (x[0] > 0) + subgroup(x)), n_rows=n_rows
        )
        held, n_without = [], 0
        for seed in range(n_tables):
            tree, (table, trial) = fitted(simulate(design, seed), seed), fresh(design, seed)
            leaves, nodes = tree.apply(table), tree.model_.record["experiment"]["nodes"]
            for leaf in np.unique(leaves[leaves > 0]):
                _, low, high = nodes[leaf]["effect"]
                n_without += low is None
                held += [] if low is None else [low <= trial.effect[leaves == leaf].mean() <= high]
        print(
            f"{name:22} {np.mean(held):6.1%} of {len(held):4} leaves; {n_without} have no interval",
            flush=True,
        )


def planted(n_tables: int) -> None:
    """Found: the rows that get over half the subgroup's effect overlap it by 80%, as Jaccard counts."""
    for name, halfway in (("subgroup", 0.95), ("two classes", 0.12)):
        design, found, sizes = VARYING[name], [], []
        for seed in range(n_tables):
            tree, (table, trial) = fitted(simulate(design, seed), seed), fresh(design, seed)
            named, inside = tree.predict(table) > halfway, subgroup(trial.x) > 0
            found.append((named & inside).sum() >= 0.8 * (named | inside).sum())
            sizes.append(tree.get_n_leaves())
        print(f"{name:22} found in {np.mean(found):.0%}, with a median of {np.median(sizes):.0f} leaves")


def refusals(n_tables: int) -> None:
    for name, design in CONSTANT.items():
        refused = 0
        for seed in range(n_tables):
            trial = simulate(design, seed, design.n_rows // 2)
            roles = {"treatment": trial.treated, **trial.roles}
            table = pl.DataFrame(trial.columns)
            data = learn_dataset(table, trial.y, classify=False, threads=ThreadBudget(1), **roles)
            try:
                require_randomised(Experiment.of(data, seed))
            except bocage.BocageError:
                refused += 1
        print(f"{name:22} {refused} of {n_tables:,} refused", flush=True)


def error(path: str) -> None:
    """The root of the mean squared error on fresh rows. A peer has the depth that is best over the tables."""
    peers = json.loads(Path(path).read_text())
    print(f"{'':26} leaves  Bocage causalml  EconML")
    for designs in (VARYING, UNTUNED):
        ratios = []
        for name, design in designs.items():
            errors, sizes = [], []
            for found in peers[name]:
                seed = found["seed"]
                tree, (table, trial) = fitted(simulate(design, seed), seed), fresh(design, seed)
                errors.append(np.mean(np.square(tree.predict(table) - trial.effect)))
                sizes.append(tree.get_n_leaves())
            by_depth = [
                np.mean([one[peer] for one in peers[name]], axis=0) for peer in ("causalml", "econml")
            ]
            own, *others = np.sqrt([np.mean(errors), *np.min(by_depth, axis=1)])
            ratios.append(own / np.array(others))
            print(
                f"{name:26} {np.median(sizes):6.0f} {own:7.3f} {others[0]:8.3f} {others[1]:7.3f}", flush=True
            )
        print(
            "{:41} {:8.2f} {:7.2f}".format("Bocage's over the peer's", *np.exp(np.log(ratios).mean(axis=0)))
        )


if __name__ == "__main__":
    part, *given = sys.argv[1:]
    if part == "error":
        error(*given)
    else:
        parts = {"constant": constant, "coverage": coverage, "subgroup": planted, "refusals": refusals}
        parts[part](int(given[0]) if given else 100)
