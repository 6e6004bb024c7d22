"""What the names of events and the statuses of orders mean."""

import re
import unicodedata
from collections.abc import Sequence

from fuserec.data.ids import PADDING
from fuserec.errors import FuserecError
from fuserec.io.table import shorten

MAX_KINDS = 100

_REJECTED = r"dislik|unlik|thumbs? ?down|down ?vote|not ?interested|\bhide\b"
_CALLED_OFF = r"cancel|refund(?!able)|return(s|ed)?\b|fail|declin|\bvoid|rejected|charge ?back"
_REMOVED = r"remov|delet|\bun(fav|follow|sav|subscri|star|bookmark)"
_ONLY_SHOWN = r"impress|exposure|exposed|\bshown\b|view item list|\bskip"
_QUALIFIED = r"partial|\b(not?|non)\b"
# A checkout is a purchase only in a log that has no surer word for one.
_PURCHASES = (r"purchas|\bbuy|bought|transaction|\border|order(ed)?$|\bpaid\b|\bsales?$", r"check ?out")
_BEFORE_PURCHASE = r"begin|start|init|view|click|abandon|progress|\badd"
_INTEREST = r"view|click|cart|like|fav|wish|save|share|play|watch|listen|read|rat(e|ing)|\bpv\b"


def kind_name(text: str) -> str:
    """A kind of event, as it is compared and saved."""
    return unicodedata.normalize("NFKC", text).strip(PADDING).casefold() or "unknown"


def is_rejection(kind: str) -> bool:
    return _says(_REJECTED, kind)


def is_never_a_like(kind: str) -> bool:
    return any(_says(words, kind) for words in (_REJECTED, _CALLED_OFF, _REMOVED, _ONLY_SHOWN))


def is_called_off(status: str) -> bool:
    """Whether an order with this status was cancelled, failed or was refunded in full."""
    return _says(_CALLED_OFF, status) and not _says(_QUALIFIED, status)


def are_mostly_events(kinds: Sequence[str]) -> bool:
    """Whether these are kinds of event, and not of product or customer."""
    usual = "|".join((*_PURCHASES, _INTEREST))
    return sum(is_never_a_like(kind) or _says(usual, kind) for kind in kinds) > len(kinds) / 2


def choose_targets(kinds: Sequence[str], given: Sequence[str], remembered: Sequence[str]) -> tuple[str, ...]:
    """The kinds that lists predict: those given, or remembered, or the purchases, or else all.

    Args:
        kinds: The kinds in the file that may be likes.
        given: The option `target`.
        remembered: The targets of the first log, which a later file need not have.
    """
    targets = tuple(dict.fromkeys(map(kind_name, given)))
    for target in targets:
        if target not in kinds and target not in remembered:
            fault = "is never a like" if is_never_a_like(target) else "is no kind of event in the log"
            listing = ", ".join(map(shorten, kinds))
            raise FuserecError(f"--target {shorten(target)} {fault}. Choose from {listing}.")
    return targets or tuple(remembered) or _purchases(kinds) or tuple(kinds)


def _purchases(kinds: Sequence[str]) -> tuple[str, ...]:
    for words in _PURCHASES:
        found = tuple(kind for kind in kinds if _says(words, kind) and not _says(_BEFORE_PURCHASE, kind))
        if found:
            return found
    return ()


def _says(words: str, name: str) -> bool:
    return re.search(words, re.sub(r"[\W_]+", " ", name.casefold())) is not None
