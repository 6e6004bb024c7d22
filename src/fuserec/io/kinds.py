"""What the names of events and the statuses of orders mean."""

import re
import unicodedata
from collections.abc import Sequence

from fuserec.data.ids import PADDING
from fuserec.errors import FuserecError
from fuserec.io.names import UNDONE, plain
from fuserec.io.table import shorten
from fuserec.io.values import MISSING, NO

MAX_KINDS = 100
FINE = "fine"  # any status that calls nothing off

_REJECTED = (
    r"dislik|unlik|thumbs? ?down|down ?vote|not ?(interest|relevant)|\b(hide|block(ed)?)\b|swipe ?left"
)
_RETURNED = r"cancel|refund(?!able)|return(s|ed)?\b|\bvoid|charge ?back"
_NO_RETURN = r"request|reject|denied|fail|like|fav|follow|cart|wish|view|subscri"
_CALLED_OFF = rf"{_RETURNED}|fail|declin|rejected|\btrash"
_REMOVED = r"remov|delet|dismiss|\bun ?(fav|follow|sav|subscri|star|bookmark|wish|watch|pin|install|cart)"
_ONLY_SHOWN = (
    r"impress|expos(e|ure)|\b(shown|displayed|served|imp|ignored?)\b|view item list|list viewed|\bskip"
)
_QUALIFIED = r"partial|\b(not?|non)\b"
# A checkout is a purchase only in a log that has no surer word for one.
_PURCHASES = (r"purchas|\bbuy|bought|transaction|\border|order(ed)?$|\bpaid\b|\bsales?$", r"check ?out")
_BEFORE_PURCHASE = r"begin|start|init|view|click|abandon|progress|\badd"
_ACTS = (
    "view|click|cart|basket|like|fav(ou?rite)?|wish(list)?|save|share|play|watch|listen|read|rate|rating|pv|star"
    "|bookmark|follow|comment|download|stream|purchase|buy|bought|transaction|order|checkout|impression|skip"
)
_EVENT = rf"(add(ed)?|remove|to|from|page|item|product|detail|video|content|begin|un|dis|{_ACTS}|e?d|ing|s)*"


def kind_name(text: str) -> str:
    """A kind of event, as it is compared and saved."""
    return unicodedata.normalize("NFKC", text).strip(PADDING).casefold() or "unknown"


def is_rejection(kind: str) -> bool:
    return _says(_REJECTED, kind)


def is_never_a_like(kind: str) -> bool:
    return any(_says(words, kind) for words in (_REJECTED, _CALLED_OFF, _REMOVED, _ONLY_SHOWN))


def is_return(name: str) -> bool:
    """Whether a kind of event or a status says that a purchase was undone, and not only that it failed."""
    return _says(_RETURNED, name) and not _says(rf"{_QUALIFIED}|{_NO_RETURN}", name)


def is_purchase(kind: str) -> bool:
    """A checkout is none here, as a library's loans are checked out and returned."""
    return _says(_PURCHASES[0], kind) and not _says(_BEFORE_PURCHASE, kind) and not is_never_a_like(kind)


def status_of(names: Sequence[str], cells: Sequence[str]) -> str:
    """What calls an order off, or FINE, or nothing where every cell is blank.

    Args:
        names: The plain names of the columns of statuses. Under `cancelledat`, any value but no calls it off.
        cells: What a row has in them.
    """
    statuses = [kind_name(cell) if cell.casefold() not in MISSING else "" for cell in cells]
    for name, status in zip(names, statuses, strict=True):
        if _says(_CALLED_OFF, status) and not _says(_QUALIFIED, status):
            return status
        flag = re.fullmatch(UNDONE, name)
        if flag and status not in NO and re.search(r"[^0. :-]", status):
            return flag[1]
    return FINE if any(statuses) else ""


def are_mostly_events(kinds: Sequence[str]) -> bool:
    """Whether these are kinds of event, and not of product or customer."""
    names = [plain(kind)[:40] for kind in kinds]
    usual = [re.fullmatch(_EVENT, name) and re.search(_ACTS, name) for name in names]
    count = sum(bool(is_usual) or is_never_a_like(kind) for kind, is_usual in zip(kinds, usual, strict=True))
    return any(usual) and count > len(kinds) / 2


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
