"""JSON Lines: one object a line."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from fuserec.data.arrow import one_array, text_array
from fuserec.errors import FuserecError
from fuserec.io.table import SAMPLE_ROWS, Parse, Piece, Table, shorten
from fuserec.io.text import Block

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_TYPED = json.JSONDecoder()
_AS_TEXT = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def open_table(first: Block, blocks: Iterable[Block], name: str, is_log: bool) -> Table:
    """As `delimited.open_table`. Outside a log a value may be a list, which comes as its JSON."""
    types: dict[str, set[type]] = {}
    for _, record in islice(_records(first, name, _TYPED), SAMPLE_ROWS):
        for key, value in record.items():
            types.setdefault(key, set()).add(type(value))
    if not types:
        raise FuserecError(f"{name} has only empty objects.")
    header = list(types)

    def load(positions: Sequence[int]) -> Iterator[Parse]:
        keys = [header[n] for n in positions]
        schema = {key: _arrow_type(types[key] - {type(None)}) for key in keys}
        for block in blocks:
            yield partial(_parse, block, name, keys, schema, is_log)

    return Table(name, "JSON Lines", header, [], load, layout={"format": "jsonl"})


def _arrow_type(types: set[type]) -> pa.DataType:
    if types == {int, float}:
        return pa.float64()
    return _TYPES.get(types.pop(), pa.string()) if len(types) == 1 else pa.string()


def _parse(
    block: Block, name: str, keys: Sequence[str], types: dict[str, pa.DataType], is_log: bool
) -> Piece:
    from pyarrow import json as arrow

    def where(row: int) -> str:
        return f"line {[number for number, _ in block.filled_lines()][: row + 1][-1]}"

    # Arrow is quick, but takes one type for each key and names no line when it fails.
    with suppress(pa.ArrowInvalid, UnicodeEncodeError):
        table = arrow.read_json(
            pa.BufferReader(block.text),
            arrow.ReadOptions(use_threads=False, block_size=len(block.text) + 1),
            arrow.ParseOptions(explicit_schema=pa.schema(types), unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
        return Piece([one_array(table[key]) for key in keys], where)
    rows = []
    for number, record in _records(block, name, _AS_TEXT):
        rows.append([record.get(key) for key in keys])
        for key in keys:
            if is_log and isinstance(record.get(key), list | dict):
                raise FuserecError(f"{name}, line {number}: {shorten(key)} holds several values, not one.")
    columns = [[_as_text(row[n]) for row in rows] for n in range(len(keys))]
    return Piece([text_array(column) for column in columns], where)


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def _records(block: Block, name: str, decoder: json.JSONDecoder) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in block.filled_lines():
        record = None
        with suppress(ValueError, RecursionError):
            record = decoder.decode(line.decode())
        if not isinstance(record, dict):
            raise FuserecError(
                f"{name}, line {number}: {shorten(line.decode())} is not a whole JSON object. "
                "JSON Lines has one on each line, with no list around them."
            )
        yield number, record
