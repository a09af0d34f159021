"""Who survived the Titanic? Grow a tree, read it, question it and judge it.

python examples/titanic.py FOLDER
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

import bocage


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    passengers = bocage.example("titanic")
    style = {"names": {"pclass": "class"}, "units": {"age": "years"}}

    small = bocage.TreeClassifier(max_depth=2).fit(passengers, "survived")
    pruned = bocage.TreeClassifier().fit(passengers, "survived")
    models = {"three questions": small, "refined tree": pruned, "forest": "forest"}
    results = {
        "tree": bocage.describe(small, **style),
        "rules": bocage.rules(small, **style),
        "passenger": bocage.explain(small, {"sex": "female", "age": 30, "pclass": 3}, **style),
        "men": bocage.regions(pruned, "age", "pclass", X=passengers, fixed={"sex": "male"}, **style),
        "scores": bocage.evaluate(pruned, passengers, by="pclass", **style),
        "importance": bocage.importance(pruned, passengers, **style),
        "comparison": bocage.compare(models, passengers, **style),
    }
    for name, result in results.items():
        print(result, end="\n\n")
        result.plot()
        plt.savefig(folder / f"titanic-{name}.png")
        plt.close()
    print(bocage.export(small, "sql", probability=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where to write the pictures")
    main(parser.parse_args().folder)
