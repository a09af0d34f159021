"""A result's Style: what the model was saved with, under what the call gives."""

from collections.abc import Mapping
from typing import Any

from bocage.data.encoding import level_text, truth_meant
from bocage.data.names import find_column, listed, match_column
from bocage.data.schema import Column, Kind, Schema
from bocage.errors import BocageError
from bocage.model.model import Model, as_model
from bocage.study.base.result import Style
from bocage.task.task import Task

#: The names to display: by column, and by (column, level) for a level or a class.
Names = Mapping[Any, str] | None
Units = Mapping[str, str] | None


def style_for(
    model: Any, lang: str | None = None, names: Names = None, units: Units = None, *, use: str | None = None
) -> Style:
    """Every study starts here, so this is where a task refuses a `use` that has no meaning for it."""
    fitted = as_model(model, use)
    return overridden(saved_style(fitted), fitted.schema, fitted.task, lang, names, units)


def saved_style(model: Model | None) -> Style:
    return Style(**model.record["display"]) if model and "display" in model.record else Style()


def overridden(
    saved: Style, schema: Schema, task: Task, lang: str | None, names: Names, units: Units
) -> Style:
    own, levels = dict(saved.names or {}), {name: dict(known) for name, known in saved.levels.items()}
    for key, text in (names or {}).items():
        if isinstance(key, tuple):
            column, level = _find_level(schema, task, key)
            levels.setdefault(column, {})[level] = text
        else:
            own[key] = text
    return Style(lang or saved.lang, own, {**(saved.units or {}), **(units or {})}, levels, task.target.name)


def with_display(model: Model, lang: str | None, names: Names, units: Units) -> Model:
    """As `with_style`, but a column must be one that the model knows, and may be spelt loosely."""
    known = [*model.schema.names, model.target.name, *filter(None, model.roles.values())]

    def spelt(key: Any) -> Any:
        return (spelt(key[0]), *key[1:]) if isinstance(key, tuple) and key else find_column(str(key), known)

    for key, text in [*(names or {}).items(), *(units or {}).items()]:
        if not isinstance(text, str):
            raise BocageError(
                f"The name or unit of {key!r} must be text, not {text!r}. A level is named as in "
                "names={('sex', 'male'): 'man'}."
            )
    names = {spelt(key): text for key, text in (names or {}).items()}
    return with_style(model, lang, names, {spelt(str(key)): text for key, text in (units or {}).items()})


def with_style(model: Model, lang: str | None, names: Names, units: Units) -> Model:
    """A copy whose results are in this style by default."""
    if not (lang or names or units):
        return model
    style = style_for(model, lang, names, units)
    parts = {part: getattr(style, part) for part in ("lang", "names", "units", "levels")}
    return model.with_facts(display=parts)


def _find_level(schema: Schema, task: Task, key: tuple[Any, ...]) -> tuple[str, str]:
    """A column and one of its levels or classes, spelt as the model does."""
    if len(key) != 2:
        raise BocageError(f"A level is named by its column and itself, as ('sex', 'male'), not {key!r}.")
    name, level = match_column(str(key[0]), [*schema.names, task.target.name]), key[1]
    if name is None:
        return str(key[0]), level_text(level)  # Such as the column whose groups a study compares.
    if name in schema.names:
        return name, _level_of(schema.columns[schema.names.index(name)], level_text(level))
    return name, level_text(task.label(task.focus(level)))


def _level_of(column: Column, text: str) -> str:
    if column.kind == Kind.BOOLEAN and (truth := truth_meant(text)) is not None:
        return level_text(truth)
    if column.kind != Kind.BOOLEAN and not column.kind.has_levels:
        raise BocageError(f"Column {column.name!r} is a {column.kind}, so it has no level {text!r} to name.")
    index = column.level_index.get(text, column.key_index.get(column.level_key(text)))
    if index is None and column.all_levels:
        levels = listed(column.levels or ("true", "false"), 20)
        raise BocageError(f"Column {column.name!r} has no level {text!r}. Its levels are {levels}.")
    return text if index is None else column.levels[index]
