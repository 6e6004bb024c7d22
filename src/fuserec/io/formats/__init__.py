"""One module for each kind of source. Each opens a `Table`."""

import re
from itertools import chain
from typing import IO

from fuserec.errors import FuserecError
from fuserec.io.formats import delimited, jsonl
from fuserec.io.header import Request
from fuserec.io.table import Table
from fuserec.io.text import blocks


def open_text(file: IO[bytes], name: str, request: Request) -> Table | None:
    """The table in a text file, or None if the file is blank."""
    rest = blocks(file, name, request.options.encoding, request.like.get("encoding"))
    first = next((block for block in rest if not block.text.isspace()), None)
    if first is None:
        return None
    kind = request.options.format
    if kind == "jsonl" or (kind is None and re.match(rb"\s*(\[\s*)?\{\s*[\"'}]", first.text)):
        return jsonl.open_table(first, chain([first], rest), name)
    if kind is None and re.match(rb"\s*<(\?xml|!doctype|html)", first.text, re.IGNORECASE):
        raise FuserecError(f"{name} is a web page or XML, not a table.")
    return delimited.open_table(first, chain([first], rest), name, request)
