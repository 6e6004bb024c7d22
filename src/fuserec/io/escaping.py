"""Keep ids and titles inert in a terminal or a spreadsheet."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from fuserec.data.arrow import text_array, to_arrow, to_numpy

# Unicode has a visible picture for each ASCII control character.
_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"} | {0x7F: 0x2421}
_LITERAL = "\u2426"  # marks a picture that was in the text already
_ESCAPES = {chr(code): chr(picture) for code, picture in _PICTURES.items()}
_ESCAPES |= {picture: _LITERAL + picture for picture in (*_ESCAPES.values(), _LITERAL)}
_ORIGINALS = {escape: original for original, escape in _ESCAPES.items()}
_FORMULA = r"'*(?:[=+@]|-.*[^0-9])"  # a negative whole number is harmless


def printable(text: str) -> str:
    """The text on one line, with escapes for whatever a terminal would act on."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def escape_cells(cells: pa.Array) -> pa.Array:
    """Text for a CSV file: an apostrophe before each formula, and pictures for control characters."""
    cells = _translate(cells, _ESCAPES)
    if pc.any(pc.match_substring_regex(cells, f"(?s)^{_FORMULA}")).as_py():
        return pc.replace_substring_regex(cells, f"(?s)^({_FORMULA})", r"'\1")
    return cells


def unescape_cells(cells: pa.Array) -> pa.Array:
    """The inverse of `escape_cells`."""
    return _translate(pc.replace_substring_regex(cells, f"(?s)^'({_FORMULA})", r"\1"), _ORIGINALS)


def _translate(cells: pa.Array, table: dict[str, str]) -> pa.Array:
    pattern = "".join(sorted({f"\\x{{{ord(key[0]):x}}}" for key in table}))
    found = to_arrow(to_numpy(pc.match_substring_regex(cells, f"[{pattern}]")))
    keys = re.compile("|".join(table))
    changed = text_array(keys.sub(lambda key: table[key[0]], c) for c in cells.filter(found).to_pylist())
    return pc.replace_with_mask(cells, found, changed.cast(cells.type)) if len(changed) else cells
