"""Bytes in any supported encoding -> UTF-8 bytes, which is what Polars parses."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from bocage.data.files.options import require_text_encoding
from bocage.data.names import listed
from bocage.errors import BocageError, Option

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
ENCODINGS = (*_UNICODE, "cp1252", "cp1251", "cp932", "gb18030")
#: Of confidence. On a few accented words, chardet prefers another script by up to two thirds of this.
_WESTERN_HEAD_START = 0.03
#: A file is streamed, so only this much of it can be held for the detector.
EXAMINED_BYTES = 2**25
OTHER_ENCODINGS = "cp1250 (Central Europe), cp1251 (Cyrillic), cp932 (Japanese) or gb18030 (Chinese)"
_ACCENTED_WORD = re.compile(r"[^\0-\x40]{0,20}[^\0-\x7f][^\0-\x40]{0,20}")


class Recoder:
    """From the given encoding, or else the detected one.

    Text that is not Unicode is in the `trained` encoding, that of a model's training file, if there is one.
    """

    def __init__(self, given: str | None, trained: str | None, label: str, notes: list[str]) -> None:
        #: None until it is known.
        self.encoding = given
        self._trained, self._label, self._notes = trained, label, notes

    @property
    def legacy_encoding(self) -> str | None:
        """The encoding, if it is none of Unicode's."""
        name = codecs.lookup(self.encoding or "utf-8").name
        return None if name.startswith(("utf", "ascii")) else name

    def as_utf8(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        blocks = iter(blocks)
        if self.encoding is None:
            # Every supported encoding reads plain ASCII alike, so detection starts where that ends.
            for block in blocks:
                if not block.isascii() or b"\0" in block:
                    break
                yield block
            else:
                return
            examined = _first_blocks(chain([block], blocks))
            self.encoding = self._chosen(detect_encoding(b"".join(examined), self._label), block)
            blocks = chain(examined, blocks)
        decoder = codecs.getincrementaldecoder(self.encoding)()
        try:
            for block in blocks:
                yield decoder.decode(block).removeprefix("\ufeff").encode()
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            raise BocageError(
                f"{self._label} is not valid {self.encoding} text. Save it as UTF-8, or give its "
                "encoding with ",
                Option("encoding"),
                f", such as {OTHER_ENCODINGS}.",
            ) from error

    def _chosen(self, detected: str, block: bytes) -> str:
        name = codecs.lookup(detected).name
        if self._trained and not name.startswith("utf"):
            require_text_encoding(self._trained)
            self._notes.append(f"Read the text as {self._trained}, as in training (--encoding).")
            return self._trained
        if name.startswith("utf"):
            if not name.startswith("utf-8"):
                self._notes.append(f"Read the text as {detected} (--encoding).")
            return detected
        word = _ACCENTED_WORD.search(block.decode(detected, errors="replace"))
        self._notes.append(
            f"Read the text as {detected}, as in {listed([word[0] if word else ''])}. If that is garbled, "
            f"give --encoding: {OTHER_ENCODINGS}, for example."
        )
        return detected


def _first_blocks(blocks: Iterator[bytes]) -> list[bytes]:
    taken, size = [], 0
    while size < EXAMINED_BYTES and (block := next(blocks, None)) is not None:
        taken.append(block)
        size += len(block)
    return taken


def detect_encoding(content: bytes, label: str) -> str:
    import chardet

    guesses = chardet.detect_all(content, True, max_bytes=len(content) + 1, include_encodings=ENCODINGS)
    encoding = max(
        guesses,
        key=lambda guess: guess["confidence"] + _WESTERN_HEAD_START * (guess["encoding"] == "Windows-1252"),
    )["encoding"]
    if encoding is None:
        raise BocageError(
            f"{label} is not a CSV, Excel or Parquet file. If it is text, give its encoding with ",
            Option("encoding"),
            ".",
        )
    return "utf-8" if encoding == "ascii" else encoding
