"""A tree whose figures leave little room for its questions."""

from collections.abc import Sequence

from bocage.study.describe.description import Description
from bocage.views.language.wording import Wording
from bocage.views.text.description import outline
from bocage.views.text.grid import grid
from bocage.views.text.wrapping import WIDTH, room_beside

Lines = Sequence[Sequence[str]]
_OPEN_STEMS = str.maketrans("├└", "│ ")


def wide_branches(tree: Description, heads: Lines, blocks: Sequence[Lines], words: Wording) -> str:
    """Each node has a block of figures: beside its question, or under it if that is too long."""
    room = room_beside([*heads, *(line for block in blocks for line in block)], least=0)
    rows = [["", *line] for line in heads]
    for node, texts, block in zip(tree.nodes, outline(tree, WIDTH, words), blocks, strict=True):
        # The stems of the branches that are still open run on past the figures.
        stems = texts[0].partition("─")[0].translate(_OPEN_STEMS) if node.depth else "│" * (not node.is_end)
        beside = [stems] * len(block)
        if block and len(texts[-1]) <= room:
            beside[0] = texts.pop()
        rows += [[text] for text in texts]
        rows += [[text, *figures] for text, figures in zip(beside, block, strict=True)]
    aligned = iter(grid([row for row in rows if len(row) > 1]).split("\n"))
    return "\n".join(next(aligned) if len(row) > 1 else row[0] for row in rows)
