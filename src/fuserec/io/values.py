"""Cells as ids, numbers and answers. Each function takes a column of any type."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fuserec.arrays import Mask
from fuserec.data.arrow import text_array, text_scalar, to_arrow, to_numpy
from fuserec.data.ids import PADDING
from fuserec.io.table import BadValue

MAX_ID = 1024
MISSING = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-"}

Numbers = NDArray[np.float64]

YES = {"true", "t", "yes", "y", "up", "right", "like", "liked", "positive"}
NO = {"false", "f", "no", "n", "down", "left", "dislike", "disliked", "negative"}


def as_text(cells: pa.Array) -> pa.Array:
    """Trimmed text, which is empty where a value is missing."""
    if isinstance(cells.type, pa.UuidType) or not len(cells):
        cells = text_array(str(cell or "") for cell in cells.to_pylist())
    elif pa.types.is_timestamp(cells.type):  # in UTC, or Arrow would need the system's database of zones
        cells = cells.cast(pa.timestamp(cells.type.unit))
    elif pa.types.is_decimal(cells.type):
        cells = pc.replace_substring_regex(cells.cast(pa.string()), r"^(0)E-\d+$|\.0+$", r"\1")
    elif "binary" in str(cells.type) and not pa.types.is_nested(cells.type):
        cells = _bytes(cells.cast(pa.binary()))
    try:
        text = cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise BadValue(0, f"is of type {cells.type}, which cannot be read as text") from None
    text = text.fill_null(text_scalar("")) if text.null_count else text
    # Most columns are all visible ASCII, which takes far less time to see than trimming does.
    data = text.buffers()[2]
    if data is not None and np.frombuffer(data, np.int8).min(initial=127) > ord(" "):
        return text
    return pc.utf8_trim(text, PADDING)


def _bytes(cells: pa.Array) -> pa.Array:
    """Text where they spell some, and otherwise hexadecimal."""
    if not pc.any(pc.match_substring_regex(cells, "[^ -~]")).as_py():
        return cells
    coded = pc.dictionary_encode(cells)
    texts = [(one.decode(errors="surrogateescape"), one.hex()) for one in coded.dictionary.to_pylist()]
    return text_array(text if text.isprintable() else digits for text, digits in texts).take(coded.indices)


def filled(text: pa.Array) -> Mask:
    return to_numpy(pc.binary_length(text)) > 0


def is_missing(text: pa.Array) -> Mask:
    """Which cells are empty, or say so in a usual way."""
    return to_numpy(pc.is_in(pc.ascii_lower(text), value_set=text_array(MISSING)))


def refuse(wrong: Mask, problem: str) -> None:
    """Stop at the first wrong cell, if there is one."""
    if wrong.any():
        raise BadValue(wrong.argmax(), problem)


def as_ids(cells: pa.Array) -> tuple[pa.Array, bool]:
    """Ids as text, and whether they were integers."""
    if pa.types.is_floating(cells.type):
        numbers = to_numpy(cells, null=np.nan)
        exact_below = 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
        refuse(
            np.abs(numbers) >= exact_below, "is too large for a float to keep its digits: store ids as text"
        )
        known = ~np.isnan(numbers)
        numbers = np.where(known, numbers, 0)
        cells = to_arrow(numbers if (numbers % 1).any() else numbers.astype(np.int64), known)
    text = as_text(cells)
    refuse(to_numpy(pc.binary_length(text)) > MAX_ID, f"is over the limit of {MAX_ID:,} bytes for an id")
    return text, pa.types.is_integer(cells.type)


def as_numbers(cells: pa.Array, is_rating: bool = False) -> Numbers:
    """Numbers, with NaN where one is missing. Yes is 1 and no is 0."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return to_numpy(cells.cast(pa.float64(), safe=False), null=np.nan)
    return each_distinct(as_text(cells), lambda text: _number(text, is_rating), np.float64)


def each_distinct(text: pa.Array, parse: Callable[[str], object], dtype: type) -> NDArray[Any]:
    """Apply a slow parser once for each distinct text. Its ValueError says what is wrong."""
    coded = pc.dictionary_encode(text)
    codes = to_numpy(coded.indices)
    results = []
    for code, value in enumerate(coded.dictionary.to_pylist()):
        try:
            results.append(parse(value))
        except ValueError as error:
            raise BadValue((codes == code).argmax(), str(error)) from None
    return np.array(results, dtype).take(codes, axis=0)


def _number(text: str, is_rating: bool) -> float:
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-")
    if text in MISSING:
        return np.nan
    if text in YES | NO:
        return float(text in YES)
    accounting = re.fullmatch(r"\((.*)\)|(.*)-", text)
    if accounting:
        text = f"-{accounting[1] or accounting[2]}"
    text = re.sub(r"[$£€¥%]", "", text).strip()
    if is_rating and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError("has a comma that could mark thousands or decimals")
    if not re.fullmatch(r"[-+]?(0[.,]|\d*\.)\d*", text):
        text = re.sub(r"(?<=\d)[,.' ](?=\d{3}\b)", "", text)
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number") from None
