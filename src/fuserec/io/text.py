"""Text files as blocks of whole lines."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from fuserec.errors import FuserecError

MAX_LINE = 4 << 20
BLOCK = 1 << 20  # under the limit however it decodes, so only a line that spans blocks can be too long


class Block(NamedTuple):
    """UTF-8 text in which every line ends with a line feed."""

    text: bytes
    line: int
    """The number of the first line."""
    unfinished: bool = False
    """Whether the file stopped here without a line end."""

    def filled_lines(self) -> Iterator[tuple[int, bytes]]:
        return ((n, line) for n, line in enumerate(self.text.split(b"\n"), self.line) if line.strip())

    def to_arrow(self) -> pa.Array:
        offsets = pa.py_buffer(np.array([0, len(self.text)], np.int32))
        return pa.StringArray.from_buffers(1, offsets, pa.py_buffer(self.text))


def blocks(file: IO[bytes], name: str, encoding: str | None, remembered: str | None) -> Iterator[Block]:
    line, rest, ahead = 1, b"", file.read(BLOCK)
    encoding = encoding or (remembered if remembered and not _is_utf8(ahead, remembered) else "utf-8")
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    while ahead:
        chunk, ahead = ahead, file.read(BLOCK)
        try:
            decoded = decoder.decode(chunk, final=not ahead)
            text = rest + (decoded if line > 1 or rest else _check_start(decoded, name)).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise FuserecError(
                f"{name}, line {line}: this is not {encoding} text. Unless the file is binary or damaged, "
                "name its encoding with --encoding, such as latin-1, cp1252 or utf-16."
            ) from None
        end = text.rfind(b"\n") + 1
        if (text.find(b"\n") if end else len(text)) > MAX_LINE:
            raise FuserecError(f"{name}, line {line}: the line is over the limit of {MAX_LINE >> 20} MiB.")
        if not ahead and end < len(text):
            yield Block(text + b"\n", line, unfinished=True)
        elif end:
            yield Block(text[:end], line)
        line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
        rest = text[end:]


def _is_utf8(start: bytes, remembered: str) -> bool:
    """Whether a later file is UTF-8 that the first log's encoding would garble."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(start)
    return not re.search("[\0\ufffd]", text) and text != start.decode(remembered, "replace")


def _check_start(text: str, name: str) -> str:
    start = text[:4096]
    if len(re.findall(r"[\0-\x08\x0e-\x1a]", start)) > max(2, len(start) / 5):
        raise FuserecError(f"{name} is a binary file. If it is UTF-16 text, pass --encoding utf-16.")
    return text.removeprefix("\ufeff")
