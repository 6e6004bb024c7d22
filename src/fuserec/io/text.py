"""Text files as blocks of whole lines, which threads can parse side by side."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fuserec.errors import FuserecError

MAX_LINE = 4 << 20
BLOCK = 1 << 20


class Block(NamedTuple):
    """UTF-8 text in which every line ends with a line feed."""

    text: bytes
    line: int
    """The number of the first line."""
    unfinished: bool = False
    """Whether the file stopped here without a line end."""

    def filled_lines(self) -> Iterator[tuple[int, bytes]]:
        return ((n, line) for n, line in enumerate(self.text.split(b"\n"), self.line) if line.strip())

    def count_lines(self) -> int:
        return int(np.count_nonzero(np.frombuffer(self.text, np.uint8) == ord("\n")))  # faster than `count`

    def to_arrow(self) -> pa.Array:
        offsets = pa.py_buffer(np.array([0, len(self.text)], np.int32))
        return pa.StringArray.from_buffers(1, offsets, pa.py_buffer(self.text))


class _LeftOpen:
    def close(self) -> None:
        """The file is its owner's to close. It may be standard input."""


class _Bytes(_LeftOpen, io.BufferedReader): ...


class _Text(_LeftOpen, io.TextIOWrapper): ...


def blocks(file: Any, name: str, encoding: str | None, remembered: str | None) -> Iterator[Block]:
    """The text of a file, with any kind of line end as a line feed.

    Args:
        file: The bytes.
        name: What messages call the file.
        encoding: The one that the user gave.
        remembered: The one that an earlier log had.
    """
    file = _Bytes(file, BLOCK)
    if encoding is None:
        encoding = remembered if remembered and not _is_utf8(file.peek(), remembered) else "utf-8"
    stream = _Text(file, encoding, errors="surrogateescape")
    line = 1
    while True:
        try:
            text = stream.read(BLOCK) + stream.readline(MAX_LINE)
            block = (_checked_start(text, name) if line == 1 else text).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeEncodeError):  # an escaped byte, whose place is known
                line += error.object.count("\n", 0, error.start)
            raise FuserecError(
                f"{name}, line {line}: this is not {encoding} text. Unless the file is binary or damaged, "
                "name its encoding with --encoding, such as latin-1, cp1252 or utf-16."
            ) from None
        if not block:
            return
        unfinished = not block.endswith(b"\n")
        if unfinished:
            block += b"\n"
        breaks = Block(block, line).count_lines()
        if len(block) - block.rfind(b"\n", 0, -1) - 2 > MAX_LINE:  # only the last line can be so long
            last = line + breaks - 1
            raise FuserecError(f"{name}, line {last}: the line is over the limit of {MAX_LINE >> 20} MiB.")
        yield Block(block, line, unfinished)
        line += breaks


def _is_utf8(start: bytes, remembered: str) -> bool:
    """Whether a later file is UTF-8 that the first log's encoding would garble."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(start)
    return not re.search("[\0\ufffd]", text) and text != start.decode(remembered, "replace")


def _checked_start(text: str, name: str) -> str:
    start = text[:4096]
    if len(re.findall(r"[\0-\x08\x0e-\x1a]", start)) > max(2, len(start) / 5):
        raise FuserecError(f"{name} is a binary file. If it is UTF-16 text, pass --encoding utf-16.")
    return text.removeprefix("\ufeff")
