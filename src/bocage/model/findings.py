"""Findings as a model keeps them. Each names two splits, and lasts for as long as the tree has both."""

from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from bocage.engine.nodes import Tree

FindingKind = Literal["reversal", "one_sided"]


class SplitMark(TypedDict):
    """A split, known by more than its number, which pruning changes."""

    #: The turns from the root, such as "LR".
    path: Annotated[str, Meta(pattern="^[LR]*$")]
    column: int
    left_rows: int


class FindingRecord(TypedDict):
    """What passed its test, with the figures observed in four sets of training rows.

    For a reversal, those are the sides of the first split, then of the second. For a one-sided effect, they
    are the second question's sides on the left of the first question, then on its right.
    """

    kind: FindingKind
    output: Annotated[int, Meta(ge=0)]
    splits: Annotated[list[SplitMark], Meta(min_length=2, max_length=2)]
    #: Both questions were put to every row, rather than to those of the first split.
    among_all: bool
    values: Annotated[list[float], Meta(min_length=4, max_length=4)]
    rows: Annotated[list[int], Meta(min_length=4, max_length=4)]


def mark_of(tree: Tree, node: int) -> SplitMark:
    path, at = "", node
    while at:
        path, at = ("L" if at % 2 else "R") + path, int(tree.parent[at])
    return SplitMark(path=path, column=int(tree.column[node]), left_rows=int(tree.rows[tree.left[node]]))


def renumbered_findings(findings: list[FindingRecord], kept: list[int]) -> list[FindingRecord]:
    """Those that are about the `kept` columns, which are numbered anew from 0."""
    return [
        finding | {"splits": [mark | {"column": kept.index(mark["column"])} for mark in finding["splits"]]}
        for finding in findings
        if all(mark["column"] in kept for mark in finding["splits"])
    ]


def findings_about(findings: list[FindingRecord], output: int) -> list[FindingRecord]:
    """The same findings in the rates of one of two classes."""
    return [
        finding
        if finding["output"] == output
        else finding | {"output": output, "values": [1 - rate for rate in finding["values"]]}
        for finding in findings
    ]


def splits_of(tree: Tree, finding: FindingRecord) -> list[int]:
    """The nodes of a finding's two splits. Empty if the tree lacks either."""
    nodes = []
    for mark in finding["splits"]:
        node = 0
        for turn in mark["path"]:
            node = int(tree.left[node]) + (turn == "R")
        if not tree.left[node] or mark_of(tree, node) != mark:
            return []
        nodes.append(node)
    return nodes
