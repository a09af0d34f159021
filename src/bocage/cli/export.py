import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from bocage.cli.console import naming_options, working_on
from bocage.cli.options import AS_NAMED, NO_EXTRAS, Display, Extras, Positive, SavedModel
from bocage.errors import BocageError, flag

Format = Literal["sql", "onnx", "python", "json", "dot", "mermaid", "svg", "png", "pdf"]

_SQL, _PICTURES = Parameter(group="SQL"), Parameter(group="Pictures")
#: An option is repeated where Python takes a dictionary.
_SINGULAR = {"columns": "--column", "names": "--name", "units": "--unit"}
_BY_SUFFIX = {
    ".sql": "sql",
    ".onnx": "onnx",
    ".py": "python",
    ".json": "json",
    ".dot": "dot",
    ".gv": "dot",
    ".mmd": "mermaid",
    ".svg": "svg",
    ".png": "png",
    ".pdf": "pdf",
}


def export(
    model: SavedModel,
    /,
    *,
    to: Format | None = None,
    output: Path | None = None,
    dialect: Annotated[str | None, _SQL] = None,
    probability: Annotated[str | None, _SQL] = None,
    leaf: Annotated[bool, _SQL] = False,
    where: Annotated[int | None, _SQL] = None,
    rules: Annotated[bool, _SQL] = False,
    table: Annotated[str | None, _SQL] = None,
    column: Annotated[tuple[str, ...], _SQL, Parameter(metavar="NAME=OTHER")] = (),
    missing_text: Annotated[str | None, Parameter(group="ONNX")] = None,
    max_leaves: Annotated[Positive, _PICTURES] = None,
    extras: Annotated[Extras, Parameter(name="*"), _PICTURES] = NO_EXTRAS,
    dpi: Annotated[Positive, _PICTURES] = None,
    display: Annotated[Display, Parameter(name="*"), _PICTURES] = AS_NAMED,
) -> None:
    """
    Parameters
    ----------
    to
        The format. By default, the one that the name of the output ends in.
    output
        The file to write. By default, standard output.
    dialect
        duckdb (the default), sqlite, postgresql, mysql, sqlserver, bigquery, snowflake or spark.
    probability
        Give this class's probability instead of the prediction.
    leaf
        Give the leaf's number instead.
    where
        Give instead the condition that selects the rows of this node.
    rules
        Give that condition for every leaf.
    table
        Write a whole SELECT from this table.
    column
        The database's name for a column that it names otherwise. Repeatable.
    missing_text
        What stands for a missing value in a text column. By default, empty text.
    max_leaves
        Draw this many leaves, and fold the rest.
    dpi
        The dots per inch of a PNG, 300 by default.
    """
    from bocage.data.atomic import replacing
    from bocage.data.files.writing import refuse_overwrite
    from bocage.interop.export import export as write
    from bocage.interop.export import options_of

    output = None if output == Path("-") else output
    format = to or (output and _BY_SUFFIX.get(output.suffix.lower()))
    if not format:
        raise BocageError(
            "Say what to write, with --to sql, onnx, python, json, dot, mermaid, svg, png or pdf."
        )
    if format in ("onnx", "png", "pdf") and output is None and sys.stdout.isatty():
        raise BocageError(f"{format.upper()} is not text. Write it to a file, with --output model.{format}.")
    if leaf + rules + (where is not None) + (probability is not None) > 1:
        raise BocageError(
            "An export gives one thing. Choose one of --probability, --leaf, --where and --rules."
        )
    refuse_overwrite([output], [model])
    options: dict[str, Any] = {
        "dialect": dialect,
        "probability": probability,
        "leaf": leaf or None,
        "where": where,
        "rules": rules or None,
        "table": table,
        "columns": dict(map(_renaming, column)) or None,
        "missing_text": missing_text,
        "max_leaves": max_leaves,
        "dpi": dpi,
        **{name: asked or None for name, asked in asdict(extras).items()},
    }
    with working_on(model) as fitted:
        plain = AS_NAMED.style(fitted)
        options |= {name: value for name, value in display.style(fitted).items() if value != plain[name]}
        if options.get("lang") == "en" and "lang" not in options_of(format):
            del options["lang"]  # What runs is in English already.
        given = {name: value for name, value in options.items() if value is not None}
        flags = {name: _SINGULAR.get(name) or flag(name) for name in options}
        if foreign := [name for name in given if name not in options_of(format)]:
            raise BocageError(f"{flags[foreign[0]]} does not apply to --to {format}. Leave it out.")
        with naming_options(flags):
            content = _as_bytes(write(fitted, format, **given), ending=";" if table else "")
    if output is None:
        sys.stdout.buffer.write(content)
        return
    with replacing(output) as stream:
        stream.write(content)


def _renaming(pair: str) -> tuple[str, str]:
    name, _, other = pair.rpartition("=")
    if not name:
        raise BocageError(f"--column takes NAME=OTHER, such as age=AGE, not {pair!r}.")
    return name, other


def _as_bytes(exported: bytes | str | dict[int, str], ending: str) -> bytes:
    if isinstance(exported, bytes):
        return exported
    if isinstance(exported, dict):
        return "\n".join(f"-- leaf {leaf}\n{sql}{ending}\n" for leaf, sql in exported.items()).encode()
    return (exported.removesuffix("\n") + f"{ending}\n").encode()
