"""The model file: a zip of one JSON document and a few raw arrays. `docs/model-format.md` describes it."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.atomic import replacing
from bocage.data.limits import MAX_HEADER_BYTES, MAX_MODEL_BYTES
from bocage.data.schema import Column, Kind, Schema, Target
from bocage.engine.nodes import LEAF, Tree, left_children
from bocage.errors import BocageError, ModelFileError
from bocage.model.archive import narrowed, read_array, read_member, write_member
from bocage.model.ensemble import Ensemble
from bocage.model.levels import without_data
from bocage.model.model import Model
from bocage.model.quantiles import LeafTargets
from bocage.model.sizes import Scores, Sizes
from bocage.model.validation import check_model, require
from bocage.task.selection import task_for
from bocage.task.task import Task

FORMAT = "bocage"
VERSION = 1
_HEADER = "model.json"

#: Each array's type on disk, and what it has one entry for. The trees follow one another.
_ARRAYS = {
    "column": ("<i4", "nodes"),
    "threshold": ("<f8", "splits"),
    "missing_left": ("u1", "splits"),
    "saw_missing": ("u1", "splits"),
    "unseen_left": ("u1", "splits"),
    "lists_all": ("u1", "splits"),
    "merit": ("<f8", "splits"),
    "n_levels": ("<i4", "splits"),
    "levels": ("<i4", "levels"),
    "level_left": ("u1", "levels"),
    "value": ("<f8", "values"),
    "rows": ("<i8", "nodes"),
    "weight": ("<f8", "nodes"),
    "impurity": ("<f8", "nodes"),
}
#: The arrays that are stored as narrower integers where those hold them exactly.
_COUNTS = {"column", "n_levels", "levels", "rows", "weight"}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    model = without_data(model)
    header = json.dumps(_header(model), allow_nan=False, default=_plain, indent=1).encode()
    arrays = {
        name: np.concatenate([_stored(tree, name, per) for tree in model.trees]).astype(dtype, copy=False)
        for name, (dtype, per) in _ARRAYS.items()
    }
    if model.leaf_targets is not None:
        arrays |= {name: array.astype("<f8") for name, array in model.leaf_targets._asdict().items()}
    n_bytes = len(header) + sum(array.nbytes for array in arrays.values())
    if n_bytes > MAX_MODEL_BYTES or len(header) > MAX_HEADER_BYTES:
        raise BocageError("The model is too large to save. Limit its depth or its number of trees.")
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        write_member(archive, _HEADER, header)
        for name, array in arrays.items():
            write_member(archive, name, (narrowed(array) if name in _COUNTS else array).tobytes())


def _stored(tree: Tree, name: str, per: str) -> NDArray:
    array = np.diff(tree.level_start) if name == "n_levels" else getattr(tree, name)
    return array[tree.splits] if per == "splits" else array.ravel()


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else dict(value)


def _numbers(array: Any) -> list[float | str]:
    """JSON has no NaN or infinity, so those are written as text."""
    return [number if np.isfinite(number) else str(number) for number in map(float, array)]


def _header(model: Model) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "family": model.family,
        "target": asdict(model.target),
        "named": model.schema.named,
        "columns": [
            {item.name: getattr(column, item.name) for item in fields(column)}
            | {"span": column.span and _numbers(column.span)}
            for column in model.schema.columns
        ],
        "trees": [
            {"nodes": tree.n_nodes, "levels": len(tree.levels), "width": tree.value.shape[1]}
            for tree in model.trees
        ],
        "ensemble": model.ensemble and asdict(model.ensemble),
        "settings": {name: _stored_setting(name, value, model) for name, value in model.settings.items()},
        "roles": model.roles,
        "fingerprint": model.fingerprint,
        "sizes": None if model.sizes is None else _stored_sizes(model.sizes),
        "record": model.record,
    }


def _stored_sizes(sizes: Sizes) -> dict[str, Any]:
    def stored(scores: Scores | None) -> dict[str, Any] | None:
        return None if scores is None else {key: _numbers(array) for key, array in scores._asdict().items()}

    return {
        "least_price": sizes.least_price,
        "folds": sizes.folds,
        "validated": stored(sizes.validated),
        "measured": stored(sizes.measured),
    }


def _stored_setting(name: str, value: Any, model: Model) -> Any:
    if name == "cv" and not isinstance(value, int | np.integer):
        # A splitter is code, not data.
        return max(model.sizes.folds.get("count", 5), 2) if model.sizes else 5
    if isinstance(value, Mapping):
        return {"pairs": list(value.items())}  # The keys of `class_weight` need not be text.
    return _numbers([value])[0] if isinstance(value, float) else value


def load_model(path: str | os.PathLike[str]) -> Model:
    with open(path, "rb") as stream:  # noqa: PTH123
        try:
            with zipfile.ZipFile(stream) as archive:
                return _read_model(archive)
        except ModelFileError as error:
            problem = str(error)
        except zipfile.BadZipFile:
            problem = "it is another kind of file, or was cut short or altered"
        except MemoryError:
            problem = "it needs more memory than is free"
        except _MALFORMED as error:
            problem = f"it is damaged ({type(error).__name__}: {str(error)[:80]})"
    raise ModelFileError(f"{os.fspath(path)} cannot be opened as a Bocage model: {problem}.")


_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
    EOFError,
    OSError,
    zlib.error,
)


def _read_model(archive: zipfile.ZipFile) -> Model:
    header = json.loads(read_member(archive, _HEADER, MAX_HEADER_BYTES))
    require(header["format"] == FORMAT, "it is another kind of file")
    require(
        header["version"] == VERSION,
        f"it has format version {header['version']!r}, and this release reads {VERSION}. Upgrade Bocage",
    )
    classes, ensemble = header["target"]["classes"], header["ensemble"]
    target = Target(header["target"]["name"], None if classes is None else tuple(classes))
    settings = {name: _read_setting(value) for name, value in header["settings"].items()}
    task = task_for(target, settings, header["roles"])
    trees = _read_trees(archive, header["trees"])
    if ensemble is not None:
        ensemble = Ensemble(**ensemble | {key: tuple(ensemble[key]) for key in ("base", "first_score")})
    model = Model(
        schema=Schema(tuple(map(_read_column, header["columns"])), header["named"]),
        task=task,
        trees=trees,
        family=header["family"],
        ensemble=ensemble,
        settings=settings,
        roles=header["roles"],
        fingerprint=header["fingerprint"],
        sizes=None if header["sizes"] is None else _read_sizes(header["sizes"], trees[0], task),
        record=header["record"],
        leaf_targets=_read_leaf_targets(archive) if "targets" in archive.namelist() else None,
    )
    check_model(model)
    return model


def _read_setting(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(value["pairs"])
    return np.inf if value == "inf" else value


def _read_leaf_targets(archive: zipfile.ZipFile) -> LeafTargets:
    contents = [read_member(archive, name, MAX_MODEL_BYTES // 2) for name in LeafTargets._fields]
    return LeafTargets(*(np.frombuffer(content, "<f8") for content in contents))


def _read_column(entry: dict[str, Any]) -> Column:
    span = None if entry["span"] is None else tuple(map(float, entry["span"]))
    typed: dict[str, Any] = {"kind": Kind(entry["kind"]), "levels": tuple(entry["levels"]), "span": span}
    return Column(**entry | typed)


def _read_scores(entry: dict[str, Any] | None) -> Scores | None:
    if entry is None:
        return None
    return Scores(**{key: np.array(array, np.float64) for key, array in entry.items()})


def _read_sizes(entry: dict[str, Any], tree: Tree, task: Task) -> Sizes:
    validated, measured = _read_scores(entry["validated"]), _read_scores(entry["measured"])
    return Sizes(tree, task, 0, validated, entry["folds"], measured, float(entry["least_price"]))


def _read_trees(archive: zipfile.ZipFile, entries: list[dict[str, int]]) -> tuple[Tree, ...]:
    require(len(entries) > 0, "it holds no tree")
    require(
        all(type(size) is int and size >= 0 for entry in entries for size in entry.values()),
        "a size is wrong",
    )
    counts = {
        "nodes": [entry["nodes"] for entry in entries],
        "splits": [entry["nodes"] // 2 for entry in entries],
        "levels": [entry["levels"] for entry in entries],
        "values": [entry["nodes"] * entry["width"] for entry in entries],
    }
    n_bytes = sum(sum(counts[per]) * np.dtype(dtype).itemsize for dtype, per in _ARRAYS.values())
    require(n_bytes <= MAX_MODEL_BYTES, "it declares a size beyond the limit")
    parts = {}
    for name, (dtype, per) in _ARRAYS.items():
        array = read_array(archive, name, dtype, sum(counts[per]), may_be_narrow=name in _COUNTS)
        native = array.astype(bool if dtype == "u1" else np.dtype(dtype).newbyteorder("="), copy=False)
        parts[name] = np.split(native, np.cumsum(counts[per])[:-1])
    return tuple(_build_tree({name: parts[name][index] for name in parts}) for index in range(len(entries)))


def _build_tree(arrays: dict[str, NDArray]) -> Tree:
    asks = arrays["column"] != LEAF
    splits = np.flatnonzero(asks)
    require(len(asks) == 2 * len(splits) + 1, "a tree has the wrong number of leaves")
    for name, (_, per) in _ARRAYS.items():
        if per == "splits":
            by_node = np.zeros(len(asks), arrays[name].dtype)
            by_node[splits] = arrays[name]
            arrays[name] = by_node
    arrays["level_start"] = np.concatenate([[0], np.cumsum(arrays.pop("n_levels"), dtype=np.int64)])
    return Tree(**arrays | {"left": left_children(asks), "value": arrays["value"].reshape(len(asks), -1)})
