"""The model file: a zip of one JSON document and a few raw arrays. `docs/model-format.md` describes it."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from bocage.data.atomic import replacing
from bocage.data.limits import MAX_HEADER_BYTES, MAX_MODEL_BYTES
from bocage.data.parameters import plain_setting
from bocage.engine.nodes import LEAF, left_children
from bocage.errors import BocageError, ModelFileError
from bocage.model.archive import narrowed, read_array, read_member, write_member
from bocage.model.levels import without_data
from bocage.model.model import Model
from bocage.model.plain import FORMAT, Plain, check_version, to_builtins, to_plain
from bocage.model.quantiles import LeafTargets
from bocage.model.validation import checked_model, require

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
#: The same for a single tree's observations, whose members are named "observed_" and so on.
_OBSERVED = {
    "rows": ("<i8", "nodes"),
    "weight": ("<f8", "nodes"),
    "value": ("<f8", "values"),
    "error": ("<f8", "values"),
    "n_units": ("<f8", "nodes"),
}
_TREE_SIZES = list[dict[str, Annotated[int, msgspec.Meta(ge=0)]]]


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    plain = to_plain(without_data(model, keep_common=True))
    del plain["out_of_bag"]
    trees, targets = plain["trees"], plain.pop("leaf_targets") or {}
    arrays = {
        name: np.concatenate([_stored(tree, name, per) for tree in trees]).astype(dtype, copy=False)
        for name, (dtype, per) in _ARRAYS.items()
    }
    arrays |= {name: array.astype("<f8") for name, array in targets.items()}
    if (observed := plain["observed"]) is not None:
        moments = observed["moments"] or {}
        arrays |= {f"observed_{name}": array.astype(_OBSERVED[name][0]) for name, array in moments.items()}
        plain["observed"] = observed | {"moments": bool(moments)}
    header = json.dumps(_header(plain), allow_nan=False, default=to_builtins, indent=1).encode()
    n_bytes = len(header) + sum(array.nbytes for array in arrays.values())
    if n_bytes > MAX_MODEL_BYTES or len(header) > MAX_HEADER_BYTES:
        raise BocageError("The model is too large to save. Limit its depth or its number of trees.")
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        write_member(archive, _HEADER, header)
        for name, array in arrays.items():
            write_member(archive, name, (narrowed(array) if name in _COUNTS else array).tobytes())


def _stored(tree: dict[str, NDArray], name: str, per: str) -> NDArray:
    array = np.diff(tree["level_start"]) if name == "n_levels" else tree[name]
    return array[tree["column"] != LEAF] if per == "splits" else array.ravel()


def _header(plain: Plain) -> Plain:
    """The plain model as JSON can hold it, with the sizes of its trees in place of their arrays."""
    settings, sizes = plain["settings"], plain["sizes"]
    n_folds = (sizes or plain["record"]).get("folds", {}).get("count", 5)
    return plain | {
        "columns": [column | {"span": _spelt(column["span"])} for column in plain["columns"]],
        "trees": [
            {"nodes": len(tree["column"]), "levels": len(tree["levels"]), "width": tree["value"].shape[1]}
            for tree in plain["trees"]
        ],
        "settings": {name: _stored_setting(name, value, n_folds) for name, value in settings.items()},
        "sizes": _spelt(to_builtins(sizes)),
    }


def _spelt(value: Any) -> Any:
    """JSON has no NaN or infinity, so those are written as text."""
    if isinstance(value, dict):
        return {key: _spelt(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_spelt, value))
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def _stored_setting(name: str, value: Any, n_folds: int) -> Any:
    if name == "cv" and not isinstance(value, int | np.integer):
        return max(n_folds, 2)  # A splitter is code, not data.
    value = plain_setting(name, value)
    if isinstance(value, Mapping):
        return {"pairs": _spelt(list(value.items()))}  # The keys of `class_weight` need not be text.
    return _spelt(value)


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
    msgspec.ValidationError,
    EOFError,
    OSError,
    zlib.error,
)


def _read_model(archive: zipfile.ZipFile) -> Model:
    header = json.loads(read_member(archive, _HEADER, MAX_HEADER_BYTES))
    require(header["format"] == FORMAT, "it is another kind of file")
    check_version(header["version"])
    for column in header["columns"]:
        column["span"] = column["span"] and list(map(float, column["span"]))
    trees = _read_trees(archive, msgspec.convert(header["trees"], _TREE_SIZES))
    if observed := header.get("observed"):
        observed["moments"] = _read_moments(archive, trees[0]["value"].shape) if observed["moments"] else None
    return checked_model(
        header
        | {
            "trees": trees,
            "settings": {name: _read_setting(name, value) for name, value in header["settings"].items()},
            "leaf_targets": _read_leaf_targets(archive) if "targets" in archive.namelist() else None,
            "out_of_bag": None,
        }
    )


def _read_setting(name: str, value: Any) -> Any:
    if isinstance(value, dict) and "pairs" in value:
        return {tuple(key) if name == "costs" else key: item for key, item in value["pairs"]}
    if isinstance(value, dict):  # Format 1 wrote a pandas Series so, and its fit had read it by position.
        return list(value.values())
    return np.inf if value == "inf" and name != "categorical_features" else value


def _read_moments(archive: zipfile.ZipFile, shape: tuple[int, ...]) -> dict[str, NDArray]:
    shapes = {"nodes": shape[:1], "values": shape}

    def read(name: str, dtype: str, per: str) -> NDArray:
        array = read_array(archive, f"observed_{name}", dtype, math.prod(shapes[per]), may_be_narrow=False)
        return array.reshape(shapes[per])

    return {name: read(name, *kind) for name, kind in _OBSERVED.items()}


def _read_leaf_targets(archive: zipfile.ZipFile) -> dict[str, NDArray]:
    most_bytes = MAX_MODEL_BYTES // 2
    return {
        name: np.frombuffer(read_member(archive, name, most_bytes), "<f8") for name in LeafTargets._fields
    }


def _read_trees(archive: zipfile.ZipFile, entries: list[dict[str, int]]) -> list[dict[str, NDArray]]:
    require(len(entries) > 0, "it holds no tree")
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
    return [_by_node({name: parts[name][index] for name in parts}) for index in range(len(entries))]


def _by_node(arrays: dict[str, NDArray]) -> dict[str, NDArray]:
    """A tree's arrays as `Tree` has them."""
    asks = arrays["column"] != LEAF
    splits = np.flatnonzero(asks)
    require(len(asks) == 2 * len(splits) + 1, "a tree has the wrong number of leaves")
    for name, (_, per) in _ARRAYS.items():
        if per == "splits":
            by_node = np.zeros(len(asks), arrays[name].dtype)
            by_node[splits] = arrays[name]
            arrays[name] = by_node
    arrays["level_start"] = np.concatenate([[0], np.cumsum(arrays.pop("n_levels"), dtype=np.int64)])
    return arrays | {"left": left_children(asks), "value": arrays["value"].reshape(len(asks), -1)}
