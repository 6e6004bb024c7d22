"""A catalogue's columns: which kind each is, and its cells as values of that kind."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Mask
from fuserec.data.arrow import text_scalar, to_arrow, to_numpy
from fuserec.data.catalogue import Column, ColumnKind
from fuserec.data.ids import PADDING, tidy
from fuserec.io.table import BadValue
from fuserec.io.values import as_text, is_missing, refuse

SAMPLE = 5000  # cells, from which a column's kind is told
SHORTEST_VECTOR = 4
NEARLY_ALL = 0.98
LONGEST_LABEL = 40  # the mean characters of a category or a tag
_CODE = re.compile(r"(?i)(^|[\W_])(id|code|no|key|sku|ean|upc|isbn)$|(?-i:[a-z](Id|ID|Code))$")
_LABEL = re.compile(r"(?i)categor|brand|type|group|class|depart|aisle|vendor|seller|colou?r")
_PLURAL = re.compile(r"(?i)(tags|genres?|categories|keywords|labels|attributes|authors|topics|cast)$")
_PROSE = re.compile(r"(?i)title|descr|summary|text|^(item|product)?[\W_]*name$")
_BRACKETED = r"(?s)^\s*[\[{].*[\]}]\s*$"
_DECIMAL = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_RUN = rf"{_DECIMAL}([\s,;|]+{_DECIMAL})"
_NUMBERS = rf"^[\[{{]\s*{_RUN}*\s*[\]}}]$|^{_RUN}{{{SHORTEST_VECTOR - 1},}}$"
_GROUPED = r"^-?\d+([.,]\d{2,3})*([.,]\d{3})([.,]\d+)?$|^-?\d+,\d+$"
_AROUND_AN_AMOUNT = r"[\p{Sc}%\s\x{a0}\x{202f}']"


def kind_of(name: str, cells: pa.Array) -> ColumnKind | None:
    """None for a column with nothing in it, or with values that have no kind, such as bytes."""
    present = cells.drop_null()
    sample = present.take(to_arrow(np.arange(0, len(present), len(present) // SAMPLE + 1)))
    if _is_list(cells):
        return _kind_of_lists(_flattened(sample))
    try:
        text = _text(sample).drop_null()
    except BadValue:
        return None
    if not len(text):
        return None
    if _share(text, _NUMBERS) > 0.5:
        return _kind_of_lists(_split_numbers(text))
    if _share(text, _BRACKETED) > 0.5:
        return _kind_of_lists(_split(text))
    if _is_numeric(cells) or _holds_amounts(text):
        is_whole = _share(text, r"^-?\d+([.,]0)?$") == 1
        is_code = _CODE.search(name) or _LABEL.search(name) or _share(text, r"^0\d")
        return "category" if is_whole and is_code else "number"
    return _kind_of_words(name, text)


def as_column(kind: ColumnKind, cells: pa.Array) -> Column:
    """A `BadValue` names a cell that is not of this kind."""
    readers: dict[ColumnKind, Callable[[pa.Array], pa.Array]] = {
        "text": _text,
        "category": lambda cells: tidy(_text(cells)),
        "tags": _tags,
        "number": _numbers,
        "vector": _vectors,
    }
    return Column(kind, readers[kind](cells))


def _kind_of_lists(lists: pa.Array) -> ColumnKind | None:
    sizes = to_numpy(pc.list_value_length(lists))
    if not sizes.any():
        return None
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        numbers = to_numpy(lists.flatten().cast(pa.float64()))
        sizes = sizes[sizes > 0]
        has_fractions = (numbers % 1).any() and np.median(sizes) > 1
        if has_fractions or (sizes.min() == sizes.max() >= SHORTEST_VECTOR and numbers.min() <= 0):
            return "vector"
        return "tags"
    return "tags" if pa.types.is_string(lists.type.value_type) else None


def _holds_amounts(text: pa.Array) -> bool:
    """Beside prices with their sign, more cells may be words, such as "on request"."""
    least = 0.5 if _share(text, r"\p{Sc}") > 0.5 else 0.9
    return _share(_bare(text).drop_null(), rf"^{_DECIMAL}$|{_GROUPED}") > least


def _bare(text: pa.Array) -> pa.Array:
    """Amounts without their signs and spaces. A spreadsheet's error is missing."""
    bare = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), _AROUND_AN_AMOUNT, "")
    return _null_where(bare, to_numpy(pc.match_substring_regex(bare, r"(?i)^(#[A-Z/0]+[!?]|-?inf(inity)?)$")))


def _kind_of_words(name: str, text: pa.Array) -> ColumnKind:
    if _PROSE.search(name):
        return "text"
    parts = _split(text).flatten()
    is_listed = _share(text, r"\|") > 0.02 or _PLURAL.search(name) or _share(text, r"[;>]") > 0.1
    if len(parts) > len(text) and is_listed and _mean_length(parts) < LONGEST_LABEL:
        return "tags"
    if _LABEL.search(name) or _CODE.search(name):
        return "category"
    has_repeats = len(text.unique()) <= len(text) / 2 or _share(text, r"^[!-~]+$") > NEARLY_ALL
    return "category" if has_repeats and _mean_length(text) < LONGEST_LABEL else "text"


def _text(cells: pa.Array) -> pa.Array:
    """A list is its words."""
    text = pc.binary_join(_tags(cells), text_scalar(" ")) if _is_list(cells) else cells
    text = pc.replace_substring(as_text(text), "\xa0", " ")
    return _null_where(text, is_missing(text))


def _tags(cells: pa.Array) -> pa.Array:
    lists = _flattened(cells) if _is_list(cells) else _split(_text(cells))
    tags = tidy(as_text(lists.flatten()))
    kept = ~is_missing(tags)
    sizes = np.bincount(to_numpy(pc.list_parent_indices(lists))[kept], minlength=len(lists))
    offsets = to_arrow(np.r_[0, sizes.cumsum()].astype(np.int32))
    return pa.ListArray.from_arrays(offsets, tags.filter(to_arrow(kept)), mask=to_arrow(sizes == 0))


def _numbers(cells: pa.Array) -> pa.Array:
    if not _is_numeric(cells):
        cells = _with_decimal_points(_bare(_text(cells)))
        # Words among numbers, such as "on request", say that there is no number.
        cells = _null_where(cells, _unlike(cells, r"\d"))
        refuse(_unlike(cells, rf"^{_DECIMAL}$"), "is not a number")
    values = to_numpy(cells.cast(pa.float64(), safe=False), null=np.nan)
    return to_arrow(values, np.isfinite(values))


def _with_decimal_points(text: pa.Array) -> pa.Array:
    """One column has one way of writing. A comma marks decimals if some cell can be read in no other way."""
    if _share(text, r",(\d{1,2}|\d{4,})$|^-?0,|\.\d{3}[.,]\d") or _has_grouping_points(text):
        return pc.replace_substring(pc.replace_substring_regex(text, r"\.(\d{3})\b", r"\1"), ",", ".")
    return pc.replace_substring(text, ",", "")


def _has_grouping_points(text: pa.Array) -> bool:
    """Whoever writes 12 for twelve would not write 1.500 for one and a half."""
    could_be_whole = _share(text, r"^-?(\d+|[1-9]\d{0,2}(\.\d{3})+)$") == 1
    return could_be_whole and _share(text, r"^-?\d+$") > 0 and _share(text, r"\.\d\d0$") > 0


def _vectors(cells: pa.Array) -> pa.Array:
    lists = _flattened(cells) if _is_list(cells) else _split_numbers(_text(cells))
    sizes = to_numpy(pc.list_value_length(lists))
    width = int(np.bincount(sizes[sizes > 0], minlength=2).argmax()) or 1
    refuse((sizes > 0) & (sizes != width), f"is not a list of {width} numbers, as most are")
    try:
        numbers = to_numpy(lists.flatten().cast(pa.float32(), safe=False), null=np.nan)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        wrong = _unlike(as_text(lists.flatten()), rf"^{_DECIMAL}$")
        raise BadValue(np.flatnonzero(sizes)[wrong.argmax() // width], "is not a list of numbers") from None
    matrix = numbers.reshape(-1, width)
    if not sizes.all():
        matrix = np.full((len(lists), width), np.nan, np.float32)
        matrix[sizes > 0] = numbers.reshape(-1, width)
    missing = to_arrow(~np.isfinite(matrix).all(1))
    return pa.FixedSizeListArray.from_arrays(to_arrow(matrix.ravel()), width, mask=missing)


def _split(text: pa.Array) -> pa.Array:
    """By the one separator that the column uses."""
    if _share(text, _BRACKETED) > 0.5:
        is_quoted = _share(text, r"^\W*[\[{]\s*['\"]") > 0.3
        separator = r"['\"]\]*\s*,?\s+\[*['\"]|['\"]\]*,\[*['\"]" if is_quoted else r"\]*,\s*\[*"
        return pc.split_pattern_regex(pc.utf8_trim(text, "[]{}'\"" + PADDING), separator)
    separator = next((mark for mark in "|;>" if _share(text, re.escape(mark)) > 0.02), ",")
    return pc.split_pattern(text, separator)


def _split_numbers(text: pa.Array) -> pa.Array:
    spaced = pc.ascii_trim_whitespace(pc.replace_substring_regex(text, r"[\[\]{},;|\"]+", " "))
    return pc.ascii_split_whitespace(_null_where(spaced, to_numpy(pc.binary_length(spaced)) == 0))


def _is_numeric(cells: pa.Array) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def _is_list(cells: pa.Array) -> bool:
    return isinstance(cells.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _flattened(lists: pa.Array) -> pa.Array:
    """Plain lists, also from lists of lists such as the paths of a tree of categories."""
    values, owners = lists.flatten(), to_numpy(pc.list_parent_indices(lists.drop_null()))
    owners = np.flatnonzero(to_numpy(lists.is_valid()))[owners]
    while _is_list(values):
        owners = owners.repeat(to_numpy(pc.list_value_length(values)))
        values = values.flatten()
    if pa.types.is_large_string(values.type) or pa.types.is_dictionary(values.type):
        values = as_text(values)
    offsets = np.searchsorted(owners, np.arange(len(lists) + 1))
    return pa.LargeListArray.from_arrays(to_arrow(offsets), values)


def _null_where(text: pa.Array, missing: Mask) -> pa.Array:
    return pc.if_else(to_arrow(missing), pa.nulls(1, text.type)[0], text) if missing.any() else text


def _unlike(text: pa.Array, pattern: str) -> Mask:
    return to_numpy(pc.invert(pc.match_substring_regex(text, pattern)))


def _share(text: pa.Array, pattern: str) -> float:
    """Of the cells that are not null, those that match."""
    return pc.mean(pc.match_substring_regex(text, pattern)).as_py() or 0.0


def _mean_length(text: pa.Array) -> float:
    return pc.mean(pc.utf8_length(text)).as_py() or 0.0
