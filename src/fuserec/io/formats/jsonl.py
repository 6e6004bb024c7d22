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

Path = tuple[str, ...]

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_TYPED = json.JSONDecoder()
_AS_TEXT = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def open_table(first: Block, blocks: Iterable[Block], name: str, flattens: bool) -> Table:
    """As `delimited.open_table`. A list comes as its JSON, and if it `flattens`, `a.b` is a column too."""
    records = [record for _, record in islice(_records(first, name, _TYPED), SAMPLE_ROWS)]
    paths = list(dict.fromkeys(path for record in records for path in _paths(record, 2 * flattens)))
    if not paths:
        raise FuserecError(f"{name} has only empty objects.")
    sample = [[_as_text(_at(record, path)) for path in paths] for record in records]

    def load(positions: Sequence[int]) -> Iterator[Parse]:
        wanted = [paths[n] for n in positions]
        types = {key: _arrow_type({type(record.get(key)) for record in records}) for key, *_ in wanted}
        for block in blocks:
            yield partial(_parse, block, name, wanted, types)

    header = [".".join(path) for path in paths]
    return Table(name, "JSON Lines", header, sample, load, layout={"format": "jsonl"}, is_text=False)


def _paths(record: dict[str, Any], depth: int) -> Iterator[Path]:
    for key, value in record.items():
        inner = value[0] if isinstance(value, list) and value else value
        if depth and isinstance(inner, dict):
            yield from ((key, *path) for path in _paths(inner, depth - 1))
        elif not (depth and value == []):
            yield (key,)


def _at(value: Any, path: Path) -> Any:
    if isinstance(value, list) and path:
        return [_at(one, path) for one in value if isinstance(one, dict)]
    return _at(value.get(path[0]), path[1:]) if path and isinstance(value, dict) else value


def _arrow_type(types: set[type]) -> pa.DataType:
    types -= {type(None)}
    if types == {int, float}:
        return pa.float64()
    return _TYPES.get(types.pop(), pa.string()) if len(types) == 1 else pa.string()


def _parse(block: Block, name: str, paths: Sequence[Path], types: dict[str, pa.DataType]) -> Piece:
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
        return Piece([one_array(table[key]) for key, *_ in paths], where)
    records = [record for _, record in _records(block, name, _AS_TEXT)]
    columns = [[_as_text(_at(record, path)) for record in records] for path in paths]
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
