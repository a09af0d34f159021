"""Choosing a question by what can follow it.

At a *price* per leaf, a subtree is worth its merits less the price of each of its questions. Subtrees are
then independent of one another, so a node may take the candidate whose greedy completion is worth most, and
leave its children to do the same. The result is never worth less than the greedy tree.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.refined.cuts import best_cut
from bocage.engine.refined.gather import gather, histogram_size, partition, sum_node
from bocage.engine.refined.state import N_FLAGS, REAL_ROWS, BinCut, OpenNode, SearchScratch, SearchTable
from bocage.engine.runtime.intrinsics import Pointer, as_int, pointers, shift
from bocage.engine.runtime.jit import inner, kernel

NO_COLUMN = -1
_ANY_SHARE = (0.0, 1.0)
#: A shifted cut moves at least this share of the node's weight across its column's best cut.
_SHIFT = 0.15
#: A candidate must lead by this share of the price. Else the one that gains more at once stays, which reads
#: more naturally and prunes better.
_MARGIN = 0.15
_NODE_SIZE = len(OpenNode._fields)


class Breadth(NamedTuple):
    """The candidates at a node: the best cut of so many columns, and of the first few, one to either side."""

    n_columns: int
    n_shifted: int


GREEDY = Breadth(1, 0)


class ChosenCut(NamedTuple):
    """A node's question, and what its subtree is worth."""

    column: int
    goes_left: NDArray[np.uint8]
    merit: float
    worth: float
    children: tuple[OpenNode, OpenNode]


def split_node(
    table: SearchTable, scratch: SearchScratch, node: OpenNode, price: float, breadth: Breadth
) -> ChosenCut | None:
    """Choose a question, if there is any, and partition the node's rows by it."""
    goes_left, candidate = np.zeros((2, N_FLAGS), np.uint8)
    column, merit, worth, children = _split_node(table, scratch, node, price, breadth, candidate, goes_left)
    return None if column == NO_COLUMN else ChosenCut(column, goes_left, merit, worth, children)


@kernel
def _split_node(
    table_arrays: SearchTable,
    scratch_arrays: SearchScratch,
    node: OpenNode,
    price: float,
    breadth: Breadth,
    candidate_array: NDArray,
    chosen_array: NDArray,
) -> tuple:
    table, scratch = pointers(table_arrays), pointers(scratch_arrays)
    candidate, chosen, histogram = pointers(candidate_array), pointers(chosen_array), scratch.histograms
    best_column, best, best_worth = as_int(NO_COLUMN), BinCut(0.0, 0.0, 0.0), -np.inf
    if node.depth >= table.max_depth:
        return best_column, 0.0, 0.0, (node, node)
    gather(table, scratch.rows, node, histogram)
    sum_node(table, histogram, scratch.totals)
    for column in range(table.n_columns):
        scratch.merits[column] = best_cut(
            table, scratch, histogram, node, column, _ANY_SHARE, candidate
        ).merit

    for rank in range(breadth.n_columns):
        column, share = _take_best(scratch.merits, table.n_columns), 0.0
        if column == NO_COLUMN:
            break
        for variant in range(3 if rank < breadth.n_shifted else 1):
            shares = (
                (0.0, share - _SHIFT) if variant == 1 else (share + _SHIFT, 1.0) if variant else _ANY_SHARE
            )
            sum_node(table, histogram, scratch.totals)
            cut = best_cut(table, scratch, histogram, node, column, shares, candidate)
            share = share if variant else cut.left_share
            if cut.merit <= 0:
                continue
            worth = cut.merit - price
            if breadth.n_columns > 1:
                children = partition(table, scratch, node, column, candidate, cut.middle)
                worth += _complete(table, scratch, children, price)
            if worth > best_worth + _MARGIN * price:
                best_column, best, best_worth = column, cut, worth
                for index in range(N_FLAGS):
                    chosen[index] = candidate[index]
    if best_column == NO_COLUMN:
        return best_column, 0.0, 0.0, (node, node)
    return (
        best_column,
        best.merit,
        best_worth,
        partition(table, scratch, node, best_column, chosen, best.middle),
    )


@inner
def _take_best(merits: Pointer, n_columns: int) -> int:
    best, merit = as_int(NO_COLUMN), 0.0
    for column in range(n_columns):
        if merits[column] > merit:
            best, merit = column, merits[column]
    if best != NO_COLUMN:
        merits[best] = 0.0
    return best


@inner
def _complete(table: SearchTable, scratch: SearchScratch, children: tuple, price: float) -> float:
    """What the greedy subtrees of two children are worth. Their parent's histogram is the first."""
    size, top, worth = histogram_size(table), as_int(0), 0.0
    histograms = shift(scratch.histograms, size)
    for index in range(size):
        histograms[index] = scratch.histograms[index]
    while True:
        # The larger child takes its parent's place, and what is left of its histogram.
        left, right = children
        larger, smaller = (
            (left, right) if left.stop - left.start > right.stop - right.start else (right, left)
        )
        parent, child = shift(histograms, top * size), shift(histograms, (top + 1) * size)
        gather(table, scratch.rows, smaller, child)
        for index in range(size):
            parent[index] -= child[index]
        _store(shift(scratch.stack, top * _NODE_SIZE), larger)
        top += 1
        _store(shift(scratch.stack, top * _NODE_SIZE), smaller)

        while True:
            node, histogram = _load(shift(scratch.stack, top * _NODE_SIZE)), shift(histograms, top * size)
            column = _greedy_column(table, scratch, histogram, node, price)
            if column != NO_COLUMN:
                break
            top -= 1
            if top < 0:
                return worth
        cut = best_cut(table, scratch, histogram, node, column, _ANY_SHARE, scratch.goes_left)
        worth += cut.merit - price
        children = partition(table, scratch, node, column, scratch.goes_left, cut.middle)


@inner
def _greedy_column(
    table: SearchTable, scratch: SearchScratch, histogram: Pointer, node: OpenNode, price: float
) -> int:
    """The column of greatest merit, if that is above the price."""
    best, best_merit = as_int(NO_COLUMN), price
    sum_node(table, histogram, scratch.totals)
    if node.depth < table.max_depth and scratch.totals[REAL_ROWS] >= 2 * table.min_rows:
        for column in range(table.n_columns):
            merit = best_cut(table, scratch, histogram, node, column, _ANY_SHARE, scratch.goes_left).merit
            if merit > best_merit:
                best, best_merit = column, merit
    return best


@inner
def _store(entry: Pointer, node: OpenNode) -> None:
    entry[0], entry[1], entry[2], entry[3], entry[4] = node


@inner
def _load(entry: Pointer) -> OpenNode:
    return OpenNode(as_int(entry[0]), as_int(entry[1]), as_int(entry[2]), entry[3], entry[4])
