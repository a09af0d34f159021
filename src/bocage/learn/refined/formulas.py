"""Formulas of two columns in a guide: proposing them from its labels, and adding them to its columns."""

from dataclasses import replace

import numpy as np

from bocage.data.encoding import with_derived
from bocage.data.formulas import Formula
from bocage.data.schema import Schema
from bocage.engine.boosting.binning import write_bins
from bocage.learn.pairs.proposal import LabelledRows, ProposalSize, propose_formulas
from bocage.learn.refined.guide import Guide, bin_columns
from bocage.learn.refined.teacher import outcome_matrix
from bocage.learn.tree.grower import TreeGrower, with_ties_restored

#: A teacher has smoothed away all but this share of what a question gains by chance.
_TAUGHT_CHANCE = 0.15


def formulas_of_guide(
    guide: Guide, grower: TreeGrower, noise: float, n_training_rows: int, size: ProposalSize
) -> list[Formula]:
    """`noise` is the share of the outcomes' variance that a tree leaves."""
    data, is_free = guide.data, (guide.direction == 0) & (guide.positions < len(grower.schema.inputs.columns))
    rows = LabelledRows(
        data.schema, data.matrix, outcome_matrix(data), data.weights, guide.usefulness, is_free
    )
    if guide.taught:
        chance = _TAUGHT_CHANCE * noise * rows.variance * float(np.mean(np.square(data.weights)))
        rows = replace(
            rows, matrix=guide.matrix, labels=guide.labels, weight=guide.weight, chance=chance, real=rows
        )
    return propose_formulas(rows, grower, n_training_rows, size)


def with_formulas(guide: Guide, formulas: list[Formula], schema: Schema, n_bins: int) -> Guide:
    """The guide with more formulas of its columns. `schema` is the whole table's, which has them."""
    real, names = guide.data.with_formulas(formulas), guide.data.schema.names
    added = np.arange(len(names), len(names) + len(formulas))
    binnings, _ = bin_columns(replace(real, matrix=with_ties_restored(real)).select(added), n_bins)
    matrix = with_derived(guide.matrix, real.schema)
    bins = np.empty((len(formulas), matrix.n_rows), np.uint8)
    for position, binning, written in zip(added.tolist(), binnings, bins, strict=True):
        write_bins(matrix, position, binning, written)
    return replace(
        guide,
        data=real,
        positions=np.append(guide.positions, [schema.names.index(formula.text()) for formula in formulas]),
        usefulness=np.pad(guide.usefulness, (0, len(formulas))),
        direction=np.pad(guide.direction, (0, len(formulas))),
        binnings=[*guide.binnings, *binnings],
        bins=np.vstack([guide.bins, bins]),
        matrix=matrix,
    )
