"""What every format is turned into: columns, delivered in pieces."""

from collections.abc import Callable, Iterable, Sequence
from types import MappingProxyType
from typing import NamedTuple, SupportsInt

import pyarrow as pa

from fuserec.data.interactions import Reading

METADATA_KEY = b"fuserec"
SAMPLE_ROWS = 1000
PIECE_ROWS = 1 << 17


class Piece(NamedTuple):
    """Some columns of a run of rows."""

    columns: Sequence[pa.Array]
    where: Callable[[int], str]
    """A row's place in its source, such as "line 12". It may be slow, as only errors need it."""


Parse = Callable[[], Piece]


class Saved(NamedTuple):
    """What a log that `fuserec split` wrote says of itself."""

    reading: Reading
    """How to read this file."""
    origin: Reading
    """How the log that it came from was read."""


class Table(NamedTuple):
    name: str
    kind: str
    header: Sequence[str] | None
    sample: Sequence[Sequence[str]]
    """The first rows, as text."""
    load: Callable[[Sequence[int]], Iterable[Parse]]
    """The pieces of the columns at these positions, each yet to be parsed, so that threads can share them."""
    skipped: int = 0
    """The number of title rows."""
    layout: Reading = MappingProxyType({})
    """The options that would open a file like this one."""
    saved: Saved | None = None
    is_text: bool = True
    """Whether the header, if any, is a row like the others."""

    @property
    def width(self) -> int:
        return len(self.header or self.sample[0])


class BadValue(Exception):
    """A cell that cannot be read. Whoever knows the file and the column words the error."""

    def __init__(self, row: SupportsInt, problem: str) -> None:
        self.row, self.problem = int(row), problem


def shorten(text: str, length: int = 60) -> str:
    """Text from a file, quoted and safe to put in a message."""
    return repr(text if len(text) <= length else text[:length] + "...")
