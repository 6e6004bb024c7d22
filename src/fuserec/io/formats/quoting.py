"""Where the rows of a CSV file end, given that a quoted cell may hold line breaks.

Arrow parses the cells, but it reads a quote that is never closed as one cell that runs on over later rows.
"""

import re
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from fuserec.errors import FuserecError
from fuserec.io.text import MAX_LINE, Block


def row_pattern(separator: bytes) -> bytes:
    """A regular expression for one row, with its line end.

    Args:
        separator: The byte between cells.
    """
    between = rb"\x%02x" % ord(separator)
    quoted = rb'"[^"]*(?:""[^"]*)*" *'
    # Text may follow the closing quote only within one line. Otherwise the cell has swallowed some rows.
    partly_quoted = rb'"[^"\n]*(?:""[^"\n]*)*"(?:[^" %b\n]| +[^ %b\n])[^%b\n]*' % (between, between, between)
    plain = rb'[^"%b\n][^%b\n]*' % (between, between)
    cell = rb"(?:%b|%b|%b)?" % (quoted, partly_quoted, plain)
    return rb"(?:%b%b)*%b\n" % (cell, between, cell)


def whole_rows(blocks: Iterable[Block], separator: bytes, name: str) -> Iterator[Block]:
    """The blocks, cut again so that none ends inside a quoted cell.

    Args:
        blocks: The text below the header.
        separator: The byte between cells.
        name: What messages call the file.
    """
    rest = None
    for block in blocks:
        if rest is not None:
            block = Block(rest.text + block.text, rest.line)
        end = _end_of_whole_rows(block, row_pattern(separator))
        if end:
            yield Block(block.text[:end], block.line)
        rest = None
        if end < len(block.text):
            rest = Block(block.text[end:], block.line + block.text.count(b"\n", 0, end))
            if len(rest.text) > MAX_LINE:
                break
    if rest is not None:
        raise FuserecError(
            f"{name}, line {rest.line}: a quote is not closed. The file may be cut short; "
            "if its quotes are plain text, pass --no-quotes."
        )


def refuse_swallowed_rows(block: Block, separator: bytes, width: int, name: str) -> None:
    """Stop at a quoted cell whose lines would each be a whole row, were its quotes plain text."""
    between = rb"\x%02x" % ord(separator)
    whole_line = rb"(?:[^%b\n]*%b){%d}[^%b\n]*\n" % (between, between, min(width - 1, 999), between)
    opens = rb'(?m)(?:^|%b)"[^"\n]*\n+' % between
    if not pc.match_substring_regex(block.to_arrow().view(pa.binary()), opens + whole_line)[0].as_py():
        return
    cell = rb'(?:"(?:[^"]++|"")*+"?)?[^%b\n]*+' % between
    for row in re.finditer(rb"%b(?:%b%b)*+" % (cell, between, cell), block.text):
        lines = row[0].split(b"\n")
        is_prose = separator != b"\t" and separator + b" " in row[0]
        if any(lines[1:]) and not is_prose and all(one.count(separator) == width - 1 for one in lines if one):
            number = block.line + block.text.count(b"\n", 0, row.start())
            raise FuserecError(
                f"{name}, line {number}: a quote is not closed on its line, so its cell takes in the rows "
                "below.\nFor the likeliest reading, pass --no-quotes\nIf they are one cell, pass --quotes."
            )


def _end_of_whole_rows(block: Block, row: bytes) -> int:
    if b'"' not in block.text:
        return len(block.text)
    text, rows = block.to_arrow().view(pa.binary()), rb"\A(?:%b)*" % row
    if pc.match_substring_regex(text, rows + rb"\z")[0].as_py():  # which is quicker than finding where
        return len(block.text)
    rest = pc.replace_substring_regex(text, rows, b"")
    return len(block.text) - len(rest[0].as_py())
