"""`export`: a model in a form that another program runs or draws."""

import inspect
from importlib import import_module
from typing import Any

from bocage.errors import BocageError
from bocage.model.levels import without_data
from bocage.model.model import as_model

#: Each format's module. It holds `to_<format>(model, **options)`, and loads only when asked for.
_WRITERS = {
    "sql": "sql.query",
    "onnx": "onnx_graph",
    "python": "python_module",
    "json": "json_document",
    "dot": "diagrams",
    "mermaid": "diagrams",
    "svg": "diagrams",
    "png": "figures",
    "pdf": "figures",
}
#: The writers of these take a description of the model.
_PICTURES = ("dot", "mermaid", "svg", "png", "pdf")


def export(model: Any, format: str, **options: Any) -> Any:
    """Write a model for another program. What runs there routes each row exactly as `predict` does.

    Parameters
    ----------
    model
        Any fitted model. The last five formats draw a single tree, and the last three a scorecard too.
    format : "sql", "onnx", "python", "json", "dot", "mermaid", "svg", "png" or "pdf"
        What to write.
    **options
        For "sql": `dialect`, `probability`, `leaf`, `where`, `rules`, `table` and `columns`.
        For "onnx": `missing_text`. For the pictures, as in `describe`: `max_leaves`, `counts`, `intervals`,
        `leaf_numbers`, `lang`, `names` and `units`. For "png" also `dpi`, 300 by default.

    Returns
    -------
    str
        But bytes for "onnx", "png" and "pdf", and a dictionary from leaf to SQL with `rules=True`.

    Examples
    --------
    >>> export(model, "sql", dialect="postgresql", table="clients")  # doctest: +SKIP
    """
    known = options_of(format)
    for name in options:
        if name not in known:
            raise BocageError(
                f"The {format} export has no option {name!r}. It takes {', '.join(known) or 'none'}."
            )
    source: Any = without_data(as_model(model, format))
    if format in ("dot", "mermaid") and source.family == "scorecard":
        raise BocageError(f"The {format} export draws a single tree. Draw a scorecard as svg, png or pdf.")
    if format in _PICTURES:
        shown = {name: options.pop(name) for name in _options(_pictured()) if name in options}
        source = _pictured()(source, **shown)
    return _writer(format)(source, **options)


def options_of(format: str) -> list[str]:
    return (_options(_pictured()) if format in _PICTURES else []) + _options(_writer(format))


def _options(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters)[1:]


def _pictured() -> Any:
    return import_module("bocage.interop.diagrams").pictured


def _writer(format: str) -> Any:
    if format not in _WRITERS:
        raise BocageError(f"There is no format {format!r}. Choose one of {', '.join(_WRITERS)}.")
    return getattr(import_module(f"bocage.interop.{_WRITERS[format]}"), f"to_{format}")
