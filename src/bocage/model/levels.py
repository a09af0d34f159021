"""Moving a model between schemas that differ in the levels that they know."""

from dataclasses import replace

import numpy as np

from bocage.data.schema import Column, Kind, Schema
from bocage.engine.nodes import Tree
from bocage.model.model import Model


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


def _with_look_alikes(column: Column, named: list[int]) -> tuple[str, ...]:
    """These levels, and any that would be taken for one of them if it were not listed itself."""
    if None in column.key_index.values():
        chosen, keys = set(named), {text: column.level_key(text) for text in column.level_index}
        taken = {keys[text] for text, index in column.level_index.items() if index in chosen}
        named = sorted({index for text, index in column.level_index.items() if keys[text] in taken})
    return tuple(column.levels[index] for index in named)


def without_data(model: Model) -> Model:
    """The model as it is saved: nothing below the chosen tree, and no value that its questions do not use."""
    if model.sizes is not None:
        model = replace(model, sizes=model.sizes.up_to_chosen(model.tree))
    columns = np.concatenate([tree.column[_listing_nodes(tree)] for tree in model.trees])
    levels = np.concatenate([tree.levels for tree in model.trees])
    used = set(model.used_columns)

    def trimmed(position: int, column: Column) -> Column:
        if position not in used:
            kept: tuple[str, ...] = ()
        elif column.kind == Kind.CATEGORY:
            kept = _with_look_alikes(column, np.unique(levels[columns == position]).tolist())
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
