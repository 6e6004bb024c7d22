"""Send results to a file, a pipe or a terminal."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from rich.cells import cell_len

from fuserec.io import results
from fuserec.io.escaping import printable

Records = Sequence[Mapping[str, Any]]


def write(tables: Iterable[pa.Table], path: Path | None) -> None:
    """Stream tables to a file, or to standard output: aligned on a terminal, and as CSV otherwise.

    Args:
        tables: All with one schema.
        path: The file, or None for standard output.
    """
    if path is not None:
        results.write(tables, path)
    elif sys.stdout.isatty():
        _print_aligned(batch.to_pylist() for batch in results.batches(tables))
    else:
        sys.stdout.flush()
        results.write_csv(tables, sys.stdout.buffer)
        sys.stdout.flush()


def show(rows: Records) -> None:
    """Print a few `rows` with the same keys as an aligned table."""
    _print_aligned([rows])


# Not rich's Table, with which `recommend --all` to a terminal takes 3.6 times as long on MovieLens 100K.
def _print_aligned(pages: Iterable[Records]) -> None:
    """Text to the left and numbers to the right. Columns widen if a later page needs it."""
    widths: dict[str, int] = {}
    encoding = sys.stdout.encoding or "utf-8"
    for number, rows in enumerate(filter(None, pages)):
        columns = []
        for name in rows[0]:
            values = [row.get(name) for row in rows]
            cells = _cells([name, *values] if number == 0 else values)
            widths[name] = max(widths.get(name, 0), *map(cell_len, cells))
            is_text = any(isinstance(value, str) for value in values)
            columns.append([_padded(cell, widths[name], is_text) for cell in cells])
        text = "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
        print(text.encode(encoding, "backslashreplace").decode(encoding))


def _padded(cell: str, width: int, is_text: bool) -> str:
    gap = " " * (width - cell_len(cell))
    return cell + gap if is_text else gap + cell


def _cells(values: Sequence[Any]) -> list[str]:
    """Numbers get four decimals, or as many as show three digits of the largest."""
    largest = max((abs(value) for value in values if isinstance(value, float)), default=0)
    places = 2 - math.floor(math.log10(largest)) if 0 < largest < 0.01 else 4
    return [_cell(value, places) for value in values]


def _cell(value: object, places: int) -> str:
    if isinstance(value, float):
        return f"{value:.{places}f}"
    return "" if value is None else printable(str(value))
