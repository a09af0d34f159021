"""A tree's nodes as every picture of it has them: who hangs from whom, by what branch."""

from dataclasses import dataclass

from bocage.study.describe.description import Description, ShownNode
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.palette import FAINT, blend

_THICKEST, _THINNEST = 14, 1.5


@dataclass
class DrawnNode:
    """A node and the branch that leads to it."""

    shown: ShownNode
    #: Places in the description's order.
    parent: int | None
    children: list[int]
    thickness: float
    colour: str
    #: How far from its parent's middle the branch starts, so that two branches share their parent's width.
    offset: float = 0


def drawn_nodes(tree: Description, answers: ColourScale) -> list[DrawnNode]:
    nodes: list[DrawnNode] = []
    path: list[int] = []
    for index, node in enumerate(tree.nodes):
        del path[node.depth :]
        thickness = max(_THICKEST * node.rows / max(tree.nodes[0].rows, 1), _THINNEST)
        colour = blend(answers.colour(node.value), FAINT, 0.4)
        nodes.append(DrawnNode(node, path[-1] if path else None, [], thickness, colour))
        if path:
            nodes[path[-1]].children.append(index)
        path.append(index)
    for first, second in ([nodes[child] for child in node.children] for node in nodes if node.children):
        first.offset, second.offset = -second.thickness / 2, first.thickness / 2
    return nodes
