"""A model as versioned plain data: builtins and NumPy arrays. Model files and pickles both hold this.

A field added to `Tree`, `Column`, `Ensemble` or `Record` is written and read with no change here. Raise
`VERSION`, and add a step to `_UPGRADES` that gives older models the field. Files also need the type on
disk of a new array of `Tree`, which `file.py` lists.
"""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from bocage.data.schema import Column, Schema, Target
from bocage.engine.nodes import Tree
from bocage.errors import ModelFileError
from bocage.model.ensemble import Ensemble
from bocage.model.model import Model
from bocage.model.observations import ObservedTree, from_nodes
from bocage.model.quantiles import LeafTargets
from bocage.model.sizes import Scores, Sizes
from bocage.task.decision import Decision
from bocage.task.moments import Moments
from bocage.task.selection import task_of_fit
from bocage.task.task import Task

Plain = dict[str, Any]

FORMAT = "bocage"
VERSION = 2


def _from_version_1(plain: Plain) -> Plain:
    columns = [{"coverage": None, "left_out": False, "formula": None} | column for column in plain["columns"]]
    target = {"label": None, "order": None, "arms": None, "counted": None} | plain["target"]
    ensemble = plain["ensemble"] and {"step": 1.0} | plain["ensemble"]
    added = {"columns": columns, "target": target, "ensemble": ensemble, "observed": None, "decision": None}
    return plain | added | {"numbered": False} | _observed_in_version_1(plain)


def _observed_in_version_1(plain: Plain) -> Plain:
    """Version 1 had one value per node, which is an observation only where nothing can have moved it."""
    if plain["family"] != "tree" or "distilled" in plain["record"]:
        return {}
    schema, sizes = Schema(msgspec.convert(plain["columns"], tuple[Column, ...])), plain["sizes"]

    def observed(arrays: Plain) -> Plain | None:
        return _plain_observed(from_nodes(Tree(**arrays), schema, plain["settings"], plain["roles"]))

    if sizes and "largest" in sizes:
        sizes = sizes | {"observed": observed(sizes["largest"])}
    return {"observed": observed(plain["trees"][0]), "sizes": sizes}


#: By version, the step that turns a model of that version into one of the next.
_UPGRADES: dict[int, Callable[[Plain], Plain]] = {1: _from_version_1}


def to_builtins(value: Any) -> Any:
    """Without dataclasses, enumerations or NumPy's types."""
    return msgspec.to_builtins(value, enc_hook=_builtin)


def _builtin(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else dict(value)


def to_plain(model: Model) -> Plain:
    """All that the model holds. No array is copied, and the settings stay as the user gave them."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "family": model.family,
        "target": to_builtins(model.target),
        "decision": to_builtins(model.task.decision),
        "named": model.schema.named,
        "numbered": model.schema.numbered,
        "columns": to_builtins(model.schema.columns),
        "trees": [tree.arrays() for tree in model.trees],
        "observed": _plain_observed(model.trees[0]),
        "ensemble": to_builtins(model.ensemble),
        "settings": dict(model.settings),
        "roles": dict(model.roles),
        "fingerprint": model.fingerprint,
        "sizes": None if model.sizes is None else _plain_sizes(model.sizes, model.tree),
        "record": to_builtins(model.whole_record),
        "leaf_targets": model.leaf_targets and model.leaf_targets._asdict(),
        "out_of_bag": model.out_of_bag,
    }


def _plain_observed(tree: Tree) -> Plain | None:
    if not isinstance(tree, ObservedTree):
        return None
    return {"n_values": list(tree.n_values), "moments": tree.moments and tree.moments._asdict()}


def _tree(arrays: Plain, observed: Plain | None) -> Tree:
    if observed is None:
        return Tree(**arrays)
    moments = Moments(**observed["moments"]) if observed["moments"] else None
    return ObservedTree(**arrays, n_values=tuple(observed["n_values"]), moments=moments)


def _plain_sizes(sizes: Sizes, tree: Tree) -> Plain:
    larger: Plain = {}
    if (largest := sizes.largest) is not tree:
        larger = {"largest": largest.arrays(), "observed": _plain_observed(largest), "chosen": sizes.chosen}
    return {
        "least_price": sizes.least_price,
        "folds": sizes.folds,
        "validated": sizes.validated and sizes.validated._asdict(),
        "measured": sizes.measured and sizes.measured._asdict(),
        **larger,
    }


def check_version(version: Any) -> None:
    if version not in range(1, VERSION + 1):
        raise ModelFileError(
            f"it has format version {version!r}, and this release reads {VERSION}. Upgrade Bocage"
        )


def upgraded(plain: Plain) -> Plain:
    """The same model as this release describes it."""
    check_version(plain["version"])
    for version in range(plain["version"], VERSION):
        plain = _UPGRADES[version](plain) | {"version": version + 1}
    return plain


def from_plain(plain: Plain) -> Model:
    """The model that was described, by this release or an earlier one. `checked_model` also checks it."""
    plain = upgraded(plain)
    task = task_of_fit(msgspec.convert(plain["target"], Target), plain["settings"], plain["roles"])
    task = task.deciding(msgspec.convert(plain["decision"], Decision | None))
    trees = tuple(_tree(arrays, plain["observed"]) for arrays in plain["trees"])
    return Model(
        schema=Schema(
            msgspec.convert(plain["columns"], tuple[Column, ...]), plain["named"], plain["numbered"]
        ),
        task=task,
        trees=trees,
        family=plain["family"],
        ensemble=msgspec.convert(plain["ensemble"], Ensemble | None),
        settings=plain["settings"],
        roles=plain["roles"],
        fingerprint=plain["fingerprint"],
        sizes=None if plain["sizes"] is None else _sizes(plain["sizes"], trees[0], task),
        record=plain["record"],
        leaf_targets=plain["leaf_targets"] and LeafTargets(**plain["leaf_targets"]),
        out_of_bag=plain["out_of_bag"],
    )


def _sizes(plain: Plain, tree: Tree, task: Task) -> Sizes:
    def scores(arrays: Plain | None) -> Scores | None:
        if arrays is None:
            return None
        return Scores(**{name: np.asarray(array, np.float64) for name, array in arrays.items()})

    return Sizes(
        _tree(plain["largest"], plain["observed"]) if "largest" in plain else tree,
        task,
        chosen=plain.get("chosen", 0),
        validated=scores(plain["validated"]),
        folds=plain["folds"],
        measured=scores(plain["measured"]),
        least_price=float(plain["least_price"]),
    )


def from_first_pickle(fields: dict[str, Any]) -> Model:
    """Version 0.1 pickled a Model's own fields, with a target in place of the task."""
    task = task_of_fit(fields.pop("target"), fields["settings"], fields["roles"])
    return from_plain(to_plain(Model(task=task, **fields)) | {"version": 1})
