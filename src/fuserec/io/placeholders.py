"""Ids that stand for nobody, such as the `guest` of everyone who was not signed in."""

import re
import shlex

import numpy as np
import pyarrow.compute as pc

from fuserec.arrays import Ints
from fuserec.data.arrow import take
from fuserec.data.ids import Ids
from fuserec.errors import FuserecError
from fuserec.io.evidence import Column
from fuserec.io.table import shorten

_BLANK = r"#?n/?a|null|none|nil|nan|\\n|undefined|total"
_GUEST = r"(anon|anonymous|guest|walk.?in|unknown)(@.*|.?(user|customer))?"
NOBODY = rf"(?i)^\W?({_BLANK}|{_GUEST}|-1|0[0.-]*|-|\?|not.?set)\W?$"
_DOUBTFUL = {
    rf"(?i)^({_BLANK})$": "only an empty cell is missing",
    r"^\d\.\d+[eE]\+\d+$": "a spreadsheet may have rounded several ids to it",
}


def refuse_placeholder(role: str, column: Column, ids: Ids, rows: Ints, is_later: bool) -> None:
    """Stop at an id that is named like a placeholder and has many rows, or at a user who has most.

    Args:
        role: "user" or "item".
        column: The one that holds the ids.
        ids: The distinct ids.
        rows: The number of each row's.
        is_later: Whether the file follows a first log. In a day's rows a real user may well stand out.
    """
    counts = np.bincount(rows[:: len(rows) // 100_000 + 1])
    top = np.argsort(-counts, kind="stable")[:100]
    shares = dict(zip(take(ids.text, top).to_pylist(), (counts[top] / counts.sum()).tolist(), strict=True))
    # Among ids that count from it, 0 is as real as the others.
    is_counted = role == "item" or ids.text[min(1, len(ids) - 1)].as_py().lstrip("0") in ("1", "2", "3")
    odd = [name for name in shares if re.match(NOBODY, name) and not (is_counted and set(name) == {"0"})]
    real = [share for name, share in shares.items() if name not in odd]
    least, usual = 2 / counts.sum(), np.median(counts[counts > 0]) / counts.sum()

    def is_heavy(name: str) -> bool:
        """NA and 0 may be real ids, so they must also stand out from the usual one."""
        floor = 3 * usual if re.fullmatch(rf"(?i)0|{_BLANK}", name) else 0
        return bool(shares[name] > max(least, min(max(real, default=1), max(0.01, floor))))

    found = list(filter(is_heavy, odd))
    first, share = next(iter(shares.items()))
    if not found and role == "user" and not is_later and len(real) > 4 and share * counts.sum() >= 10:
        is_ranked = list(shares)[1] == "1"  # as where ids are numbered from the most active down
        found = [first] if share > max(4 * real[1], 0.02 if first == "0" and not is_ranked else 0.5) else []
    if found and len(real) > 1:
        names, share = " or ".join(map(shorten, found)), sum(shares[name] for name in found)
        condition = shlex.quote(f"{column.option}={','.join(found)}")
        raise FuserecError(
            f"The {role} {names} has {share:.0%} of the rows of {column.table.name}, and seems to stand for "
            f"every {role} that is not known.\nFor the likeliest reading, pass --drop {condition}\n"
            f"If it is a real {role}, pass --trust-ids."
        )


def notes_on(role: str, ids: Ids) -> list[str]:
    """On ids that are read as they are, but look like a blank or a rounded number."""
    found = {
        doubt: ids.text.filter(pc.match_substring_regex(ids.text, one)) for one, doubt in _DOUBTFUL.items()
    }
    return [
        f"{some[0].as_py()!r} is read as a real {role}: {doubt}."
        for doubt, some in found.items()
        if len(some)
    ]
