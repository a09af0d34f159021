"""What is a basketball shot worth? A tree finds the three-point line without being told of it.

python examples/shots.py FOLDER [--season FILE]

FILE is a season of NBA.com's shot chart, as CSV or Parquet. The nba_api package fetches one:

    from nba_api.stats.endpoints import ShotChartDetail
    chart = ShotChartDetail(0, 0, season_nullable="2024-25", context_measure_simple="FGA")
    chart.get_data_frames()[0].to_csv("season.csv", index=False)

Without a file, the season is simulated, and its players are invented.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import bocage

FOOT = 0.3048
PLACE = ["distance", "x", "y"]
UNITS = dict.fromkeys(PLACE, "m")


def read_season(path: Path) -> pl.DataFrame:
    """NBA.com gives distances in feet, and positions in tenths of a foot from the basket."""
    season = bocage.read_table(path).rename(str.lower)
    three = pl.col("shot_type") == "3PT Field Goal"
    return season.select(
        "period",
        "minutes_remaining",
        player="player_name",
        distance=pl.col("shot_distance") * FOOT,
        x=pl.col("loc_x") * FOOT / 10,
        y=pl.col("loc_y") * FOOT / 10,
        zone="shot_zone_basic",
        three=three,
        points=pl.col("shot_made_flag") * (2 + three),
    )


def simulate_season(n_shots: int = 40_000) -> pl.DataFrame:
    """The chance of scoring falls with distance, and depends on nothing else."""
    random = np.random.default_rng(0)
    player = random.choice(["The shooter", "The centre", "Others"], n_shots, p=[0.04, 0.02, 0.94])
    kind = np.where(player == "The centre", 0, random.choice(3, n_shots, p=[0.33, 0.27, 0.4]))
    angle = random.uniform(-1.65, 1.65, n_shots)
    line = np.minimum(7.24, 6.71 / np.abs(np.sin(angle)))  # An arc, cut straight along the sidelines.
    under, inside = random.exponential(0.6, n_shots), random.uniform(1.2, line)
    distance = np.choose(kind, [under, inside, line + random.exponential(0.4, n_shots)]).round(2)
    x, y, three = distance * np.sin(angle), distance * np.cos(angle), distance >= line
    made = random.random(n_shots) < 0.46 + 0.36 * np.exp(-distance / 0.8) - 0.013 * distance
    zones = {"Corner 3": three & (y < 2.7), "Arc 3": three, "Rim": distance < 1.2, "Paint": distance < 4}
    return pl.DataFrame(
        {
            "period": random.integers(1, 5, n_shots),
            "minutes_remaining": random.integers(0, 12, n_shots),
            "player": player,
            "distance": distance,
            "x": x.round(2),
            "y": y.round(2),
            "zone": np.select(list(zones.values()), list(zones), "Mid-range"),
            "three": three,
            "points": made * (2 + three),
        }
    )


def main(folder: Path, season: Path | None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shots = read_season(season) if season else simulate_season()
    players = ["Stephen Curry", "Rudy Gobert"] if season else ["The shooter", "The centre"]
    source = f"Data: {season.name}" if season else "Simulated season: no real shots"
    print(source, end="\n\n")

    def show(name: str, result, **options) -> None:
        print(f"== {name} ==", result, sep="\n", end="\n\n")
        result.plot(**options)
        plt.gcf().supxlabel(source, x=0.01, ha="left", size=8, color="grey")
        plt.savefig(folder / f"shots-{name}.png")
        plt.close()

    def court(model, **options):
        options |= {"derived": {"distance": np.hypot}, "limits": {"x": (-7.62, 7.62), "y": (-1.6, 9.5)}}
        return bocage.regions(model, "x", "y", units=UNITS, **options)

    sample = shots.sample(min(22_000, len(shots)), shuffle=True, seed=0).with_columns(
        squared=pl.col("distance") ** 2
    )
    train, test = sample[len(sample) // 4 :], sample[: len(sample) // 4]
    X, y = train[PLACE], train["points"]

    # Three questions deep: a map that a coach can read, and where its second threshold comes from.
    small = bocage.TreeRegressor(max_depth=3, min_samples_leaf=1_500).fit(X, y)
    show("tree", bocage.describe(small, units=UNITS))
    show("court", court(small))
    show("gain", bocage.splits(small, X, y, node=2, units=UNITS), column="distance")

    # Deeper trees learn noise. By default, the tree is refined and cross-validation chooses its size.
    pruned = bocage.TreeRegressor().fit(X, y)
    show("depth", bocage.depth_curve(pruned, X, y, test=test, max_depth=20))
    show("pruning", pruned.pruning_)
    show("pruned-court", court(pruned))

    # One shot is mostly luck, so every R² is small. Judge by whether the zones come out in order.
    models = {
        "tree": pruned,
        "line": "linear",
        "line with distance²": ("linear", [*PLACE, "squared"]),
        "line with three": ("linear", [*PLACE, "three"]),
    }
    show("comparison", bocage.compare(models, train, test=test, by="zone", baselines=["average", "groups"]))

    for player in players:
        own = shots.filter(pl.col("player") == player)
        if len(own):
            tree = bocage.TreeRegressor(max_depth=3, min_samples_leaf=150).fit(own[PLACE], own["points"])
            print(f"{player}: {len(own):,} shots, {own['three'].sum()} threes, {tree.get_n_leaves()} leaves")
            show(player.lower().replace(" ", "-"), court(tree, X=own, names={"points": f"points ({player})"}))

    # Does the moment of the game matter?
    timed = bocage.TreeRegressor().fit(train[[*PLACE, "period", "minutes_remaining"]], y)
    print(bocage.compare({"place": pruned, "place and clock": timed}, train, baselines=[]), end="\n\n")
    show("clock", bocage.importance(timed, train))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where to write the pictures")
    parser.add_argument("--season", type=Path, metavar="FILE", help="by default, a simulated one")
    main(**vars(parser.parse_args()))
