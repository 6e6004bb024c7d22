"""Where the rows of a CSV file end, given that a quoted cell may hold line breaks.

Arrow parses the cells, but it reads a quote that is never closed as one cell that runs on over later rows.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from fuserec.arrays import Ints
from fuserec.errors import FuserecError
from fuserec.io.text import MAX_LINE, Block

_QUOTE, _BREAK = b'"\n'


def whole_rows(blocks: Iterable[Block], separator: bytes, name: str) -> Iterator[Block]:
    """The blocks, cut again so that none ends inside a quoted cell."""
    rest = None
    for block in blocks:
        if rest is not None:
            block, rest = Block(rest.text + block.text, rest.line), None
        if b'"' in block.text:
            lines, ends = row_ends(block, separator, name)
            line, end = (int(lines[-1]) + 1, int(ends[-1]) + 1) if len(ends) else (block.line, 0)
            if end < len(block.text):
                block, rest = Block(block.text[:end], block.line), Block(block.text[end:], line)
        if block.text:
            yield block
        if rest is not None and len(rest.text) > MAX_LINE:
            break
    if rest is not None:
        raise _unclosed(name, rest.line)


def row_ends(block: Block, separator: bytes, name: str) -> tuple[Ints, Ints]:
    """The number of each row's last line, and the offset of the line break that ends it."""
    data = np.frombuffer(block.text, np.uint8)
    breaks = np.flatnonzero(data == _BREAK)
    # Doubled quotes change nothing, so only runs of odd length count. One at the start of a cell opens or
    # closes, and after any other we are outside: it was either a closing quote or an inch mark.
    starts, stops = np.flatnonzero(np.diff(data == _QUOTE, prepend=False)).reshape(-1, 2).T
    odd = (stops - starts) & 1 == 1
    starts, stops = starts[odd], stops[odd]
    toggles = (data[starts - 1] == separator[0]) | (data[starts - 1] == _BREAK)
    runs = np.arange(len(starts))
    inside = np.r_[False, (runs - np.maximum.accumulate(np.where(toggles, -1, runs))) & 1 == 1]
    following = np.searchsorted(starts, breaks)
    quoted = inside[following]
    # A cell that spans lines and goes on after its closing quote has swallowed the rows between.
    spanning = np.flatnonzero(quoted & (following < len(starts)))
    swallowed = ~np.isin(data[stops[following[spanning]]], (separator[0], _BREAK, ord(" ")))
    if swallowed.any():
        raise _unclosed(name, block.line + int(spanning[swallowed][0]))
    return block.line + np.flatnonzero(~quoted), breaks[~quoted]


def _unclosed(name: str, line: int) -> FuserecError:
    return FuserecError(
        f"{name}, line {line}: a quote is not closed. The file may be cut short; "
        "if its quotes are plain text, pass --no-quotes."
    )
