"""Reading a scorecard: a model whose trees are tables of whole points, and whose ensemble is their scale."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from bocage.data.encoding import with_derived
from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import LEAF, Tree
from bocage.engine.predict.walk import find_leaves
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.model import Model
from bocage.model.record import MomentsRecord
from bocage.task.moments import Moments

#: A card has a column of points for each class.
MOST_CARD_CLASSES = 32


def leaves_of(tree: Tree) -> NDArray[np.intp]:
    """The nodes that are a table's lines, in the order in which their observations are kept."""
    return np.flatnonzero(tree.column == LEAF)


def plain_moments(moments: Moments) -> MomentsRecord:
    """JSON has no NaN, so an error or a count of units that is not known is written as -1."""
    rows, weight, value, error, n_units = moments
    error, n_units = (np.nan_to_num(array, nan=-1.0).tolist() for array in (error, n_units))
    return MomentsRecord(
        rows=rows.tolist(), weight=weight.tolist(), value=value.tolist(), error=error, n_units=n_units
    )


def read_moments(record: MomentsRecord) -> Moments:
    error, n_units = (np.array(entries, np.float64) for entries in (record["error"], record["n_units"]))
    error[error < 0] = n_units[n_units < 0] = np.nan
    return Moments(
        np.array(record["rows"]), np.array(record["weight"]), np.array(record["value"]), error, n_units
    )


def score_sign(model: Model) -> int:
    """-1 where the one score is the log-odds of the other class than that which the model follows."""
    return -1 if model.scale.link == "logistic" and model.task.focus() == 0 else 1


def turned_to_focus(model: Model) -> Model:
    """The same card, with more points for a higher chance of the class that it follows."""
    scale = model.scale
    if scale.step * score_sign(model) > 0:
        return model
    trees = tuple(replace(tree, value=tree.value.max() - tree.value) for tree in model.trees)
    most = int(sum(tree.value.max() for tree in model.trees))
    # In decimals, so that the offset stays as short as it was.
    base = float(Decimal(repr(scale.base[0])) + Decimal(repr(scale.step)) * most)
    turned = replace(model, trees=trees, ensemble=replace(scale, base=(base,), step=-scale.step))
    if (card := model.record.get("card")) is None:
        return turned
    card = card | {
        "band_starts": [most + 1 - start for start in reversed(card["band_starts"])],
        "bands": plain_moments(read_moments(card["bands"]).take(range(len(card["band_starts"]), -1, -1))),
    }
    return turned.with_facts(card=card)


def table_names(model: Model) -> list[str]:
    """The columns that each table asks about. A name that comes again is numbered."""
    names: list[str] = []
    for tree in model.trees if model.n_questions else ():
        name = " × ".join(model.schema.names[at] for at in dict.fromkeys(tree.column[tree.splits].tolist()))
        numbered = (f"{name} ({count})" if count > 1 else name for count in range(1, len(names) + 2))
        names.append(next(one for one in numbered if one not in names))
    return names


def nodes_of_rows(model: Model, matrix: Matrix, threads: ThreadBudget) -> NDArray[np.int32]:
    """By table and row, the node of the line that the row takes."""
    matrix = with_derived(matrix, model.schema, model.used_columns)
    return np.array([find_leaves(routes, matrix, threads) for routes in model.routes])


def points_of_rows(model: Model, matrix: Matrix, threads: ThreadBudget) -> NDArray[np.int64]:
    """By row, table and score. A card without questions has no table."""
    nodes = nodes_of_rows(model, matrix, threads)
    points = np.stack([tree.value[own] for tree, own in zip(model.trees, nodes, strict=True)], axis=1)
    return points[:, : len(table_names(model))].astype(np.int64)


def estimates_by_total(model: Model) -> NDArray[np.float64]:
    """For a card with one score: what each total gives, from 0 to the most that the tables allow."""
    most, scale = int(sum(tree.value.max() for tree in model.trees)), model.scale
    return scale.apply_link((np.arange(most + 1) * scale.step + scale.base[0])[:, None])
