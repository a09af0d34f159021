"""Bytes in any supported encoding -> UTF-8 bytes, which is what Polars parses."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

from bocage.errors import BocageError

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
#: A file is streamed, so only this much of it can be held for the detector.
EXAMINED_BYTES = 2**25


def as_utf8(blocks: Iterable[bytes], encoding: str | None, label: str, notes: list[str]) -> Iterator[bytes]:
    """Recode each block, from the given encoding or else the detected one."""
    blocks = iter(blocks)
    if encoding is None:
        # Every supported encoding reads plain ASCII alike, so detection starts where that ends.
        for block in blocks:
            if not block.isascii() or b"\0" in block:
                break
            yield block
        else:
            return
        examined = _first_blocks(chain([block], blocks))
        encoding = _detect(b"".join(examined), label)
        blocks = chain(examined, blocks)
        if not encoding.lower().startswith("utf-8"):
            notes.append(f"Read the text as {encoding} (--encoding).")
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for block in blocks:
            yield decoder.decode(block).removeprefix("\ufeff").encode()
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise BocageError(
            f"{label} is not valid {encoding} text. Give its encoding with --encoding, or save it as UTF-8."
        ) from error


def _first_blocks(blocks: Iterator[bytes]) -> list[bytes]:
    taken, size = [], 0
    while size < EXAMINED_BYTES and (block := next(blocks, None)) is not None:
        taken.append(block)
        size += len(block)
    return taken


def _detect(content: bytes, label: str) -> str:
    import chardet

    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise BocageError(
            f"{label} is not a CSV, Excel or Parquet file. If it is text, give its encoding with --encoding."
        )
    return "utf-8" if encoding == "ascii" else encoding
