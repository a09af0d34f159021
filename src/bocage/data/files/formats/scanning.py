"""Counts over the bytes of delimited text, for what Polars does not report about its own parse."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

#: What may stand just before a number, besides the separator.
OPENERS = '\n ,"'
#: Pieces of this size stay in the cache, so each pass over one costs almost nothing.
_PIECE_BYTES = 2**17
_ZERO = ord("0")


def count_character(text: Bytes, character: str) -> int:
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in _pieces(text, overlap=0))


def count_leading_zeros(text: Bytes, separator: str) -> int:
    """How often a zero and another digit follow an opener or the separator."""
    is_opener = np.zeros(256, bool)
    is_opener[list((OPENERS + separator).encode())] = True
    highest_opener = ord(max(OPENERS))
    count = 0
    for piece in _pieces(text, overlap=2):
        before, after = piece[:-2], piece[2:]
        suspects = before <= highest_opener
        if ord(separator) > highest_opener:
            suspects |= before == ord(separator)
        suspects &= piece[1:-1] == _ZERO
        suspects &= after >= _ZERO
        if suspects.any():
            places = np.flatnonzero(suspects)
            count += int(np.count_nonzero(is_opener[before[places]] & (after[places] <= ord("9"))))
    return count


def _pieces(text: Bytes, overlap: int) -> Iterator[Bytes]:
    for start in range(0, len(text), _PIECE_BYTES):
        yield text[start : start + _PIECE_BYTES + overlap]
