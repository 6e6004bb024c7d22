"""One module for each kind of source. A new format is a module that opens a `Table`, and a case here."""

import re
from itertools import chain
from typing import IO

from fuserec.errors import FuserecError
from fuserec.io.formats import columnar, delimited, jsonl, workbook
from fuserec.io.header import Request
from fuserec.io.table import Table
from fuserec.io.text import Block, blocks

ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_PARQUET = b"PAR1\x15"
_WORKBOOK = (*ZIP, b"\xd0\xcf\x11\xe0")


def needs_seeking(start: bytes, request: Request) -> bool:
    """Whether a file with these first bytes has its index at its end."""
    return start.startswith((_PARQUET, *_WORKBOOK)) or request.options.format in ("parquet", "xlsx")


def open_tables(file: IO[bytes], start: bytes, name: str, request: Request) -> list[Table]:
    """The tables in a file, of which a blank one has none.

    Args:
        file: Its content, decompressed.
        start: Its first few bytes.
        name: What messages call it.
        request: The options, and how a header is known.
    """
    kind = request.options.format
    if start.startswith(_PARQUET) or kind == "parquet":
        return [columnar.open_parquet(file, name)]
    if start.startswith(_WORKBOOK) or kind == "xlsx":
        return workbook.open_sheets(file.read(), name, request)

    rest = blocks(file, name, request.options.encoding, request.like.get("encoding"))
    first = next((block for block in rest if not block.text.isspace()), None)
    if first is None:
        return []
    first = _without_comments(first, request)
    text = chain([first], rest)
    if kind == "jsonl" or (kind is None and re.match(rb"\s*(\[\s*)?\{\s*[\"'}]", first.text)):
        return [jsonl.open_table(first, text, name, request.is_log and not request.has_lists)]
    if kind is None and re.match(rb"\s*<(\?xml|!doctype|html)", first.text, re.IGNORECASE):
        raise FuserecError(f"{name} is a web page or XML, not a table.")
    return [delimited.open_table(first, text, name, request)]


def _without_comments(first: Block, request: Request) -> Block:
    """Less the lines at the top that start with % or #, as in KONECT, SNAP and Matrix Market files."""
    top = re.match(rb"(%%MatrixMarket.*\n(%.*\n)*.*\n|[%#][%# \n].*\n|[%#]\n)*", first.text)
    comments = top[0].splitlines() if top else []
    last = comments[-1].lstrip(b"#% ").decode() if comments else ""
    is_header = any(request.named_row([re.split(marks, last)]) is not None for marks in ("[,;|\t]", " +"))
    if not comments or not first.text.split(b"\n", len(comments))[-1].strip():
        return first
    body = first.text.split(b"\n", len(comments) - is_header)[-1]
    return first._replace(text=body.lstrip(b"#% "), line=first.line + len(comments) - is_header)
