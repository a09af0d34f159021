"""Moving a model between schemas that differ in the levels or the formulas that they know."""

from dataclasses import replace
from functools import partial

import numpy as np

from bocage.data.schema import Column, Kind, Schema
from bocage.engine.nodes import LEAF, Tree
from bocage.model.findings import renumbered_findings
from bocage.model.model import Model
from bocage.model.observations import ObservedTree
from bocage.model.record import FEWEST_ROWS

#: A column of more levels may name people, each with up to so many rows.
_FEW_LEVELS, _MOST_ROWS_OF_AN_IDENTIFIER = 50, 30
_COMMON_SHARE = 0.01


def _listing_nodes(tree: Tree) -> np.ndarray:
    return np.repeat(np.arange(tree.n_nodes), np.diff(tree.level_start))


def with_schema(model: Model, schema: Schema) -> Model:
    """The same model under a schema that holds at least the levels that its questions name."""
    pairs = list(zip(model.schema.columns, schema.columns, strict=True))
    if all(old.levels == new.levels for old, new in pairs):
        return replace(model, schema=schema)
    starts = np.cumsum([0, *(len(old.levels) for old, _ in pairs)])
    moves = np.array([new.level_index.get(level, -1) for old, new in pairs for level in old.levels], np.int32)

    def moved(tree: Tree) -> Tree:
        nodes = _listing_nodes(tree)
        levels = moves[starts[tree.column[nodes]] + tree.levels]
        order = np.lexsort((levels, nodes))
        return replace(tree, levels=levels[order], level_left=tree.level_left[order])

    return replace(model.with_each_tree(moved), schema=schema)


def _with_look_alikes(column: Column, named: set[int]) -> set[int]:
    """These levels, and any that would be taken for one of them if it were not listed itself."""
    if None not in column.key_index.values():
        return named
    keys = {text: column.level_key(text) for text in column.level_index}
    taken = {keys[text] for text, index in column.level_index.items() if index in named}
    return {index for text, index in column.level_index.items() if keys[text] in taken}


def without_idle_formulas(model: Model) -> Model:
    """Keep only the derived columns that the model asks about, at this size or a larger one."""
    if not model.schema.derived:
        return model
    columns, largest = model.schema.columns, [model.sizes.largest] if model.sizes else []
    asked = {position for tree in (*model.trees, *largest) for position in tree.column[tree.splits].tolist()}
    kept = [at for at, column in enumerate(columns) if column.formula is None or at in asked]
    schema = replace(model.schema, columns=tuple(columns[at] for at in kept))
    if findings := model.record.get("findings"):
        model = model.with_facts(findings=renumbered_findings(findings, kept))
    return replace(model.with_each_tree(partial(renumbered, old=model.schema, new=schema)), schema=schema)


def renumbered(tree: Tree, old: Schema, new: Schema) -> Tree:
    """The same tree under a schema that holds at least the columns that it asks about."""
    places = {name: at for at, name in enumerate(new.names)}
    # The last entry serves leaves, whose column is -1.
    moves = np.array([*(places.get(name, LEAF) for name in old.names), LEAF], np.int32)
    if isinstance(tree, ObservedTree):
        counts = dict(zip(old.names, tree.n_values, strict=True))
        tree = replace(tree, n_values=tuple(counts.get(name, 0) for name in new.names))
    return replace(tree, column=moves[tree.column])


def _common_levels(column: Column) -> set[int]:
    """Those that stand for a kind of row, and not for somebody. Among many, that takes more rows."""
    if (coverage := column.coverage) is None or not coverage.level_rows:
        return set()
    fewest: float = FEWEST_ROWS
    if len(column.levels) > _FEW_LEVELS:
        fewest = max(_MOST_ROWS_OF_AN_IDENTIFIER + 1, _COMMON_SHARE * coverage.n_rows)
    return {at for at, level in enumerate(column.levels) if coverage.level_rows.get(level, 0) >= fewest}


def without_data(model: Model, *, keep_common: bool = False) -> Model:
    """Nothing below the chosen tree, and no value that its questions do not use.

    `keep_common` also keeps the common levels of the asked columns, so that a new one is noticed.
    """
    if model.sizes is not None:
        model = replace(model, sizes=model.sizes.up_to_chosen(model.tree))
    model = without_idle_formulas(model)
    columns = np.concatenate([tree.column[_listing_nodes(tree)] for tree in model.trees])
    levels = np.concatenate([tree.levels for tree in model.trees])
    used = {*model.used_columns, *model.used_inputs}

    def trimmed(position: int, column: Column) -> Column:
        if position not in used:
            kept: tuple[str, ...] = ()
        elif column.kind == Kind.CATEGORY:
            listed = set(levels[columns == position].tolist())
            # Empty text is nobody's data, and an export must know that it is not a missing value.
            listed |= {column.level_index[""]} if "" in column.level_index else set()
            needed = _with_look_alikes(column, listed)
            common = _common_levels(column) if keep_common else set()
            kept = tuple(column.levels[index] for index in sorted(needed | common))
        else:
            return column
        named = set(kept)
        spellings = {spelling: level for spelling, level in column.spellings.items() if level in named}
        whole_list = column.all_levels and len(kept) == len(column.levels)
        coverage = column.coverage.listing(named) if column.coverage and position in used else None
        return replace(
            column, levels=kept, all_levels=whole_list, spellings=spellings, span=None, coverage=coverage
        )

    schema = replace(
        model.schema, columns=tuple(trimmed(*entry) for entry in enumerate(model.schema.columns))
    )
    return with_schema(model, schema)
