"""An explanation, cut down to the few lines that a person reads."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

PAST_ITEMS = 3  # that are named
HEADLINE = 2
RERANKING = "reranking"

# They say which signal counted and not which way, since a weight may be negative.
WORDS = {
    "own history": "having had it before",
    "own vector": "the customer's own vector",
    "popularity": "its number of customers",
    "trend": "its recent trend",
    "often repeated": "how often it is repeated",
    "new item": "being new",
    RERANKING: "reranking by the trees",
}


class Reason(NamedTuple):
    """A share of a score: that of a signal, or of past items."""

    size: float
    signal: str = ""
    item: str = ""
    """The name of a past item."""
    others: int = 0
    """How many past items it stands for, beside that one."""


class Reasons(NamedTuple):
    lines: list[Reason]
    """They add up to the score, the largest first."""
    headline: list[Reason]
    """The largest that raise it, with all past items as one. The trees raise every item, so are left out."""


def reasons(shares: Iterable[dict[str, Any]], score: float) -> Reasons:
    """
    Args:
        shares: The rows of `Recommender.explain`.
        score: The item's in the list. Under a filter, the trees add another amount than `explain` says.
    """
    by_item: defaultdict[tuple[str, str], float] = defaultdict(float)
    by_signal: defaultdict[str, float] = defaultdict(float)
    for share in shares:
        if share["item_id"] is None or share["reason"] == "own history":
            by_signal[share["reason"]] += share["contribution"]
        else:
            by_item[share["item_id"], share.get("title") or share["item_id"]] += share["contribution"]
    has_trees = by_signal.pop(RERANKING, None) is not None
    past = _largest_first(Reason(size, item=name) for (_, name), size in by_item.items())
    signals = [Reason(size, signal=WORDS.get(name, name)) for name, size in by_signal.items()]

    history = [Reason(_total(past), item=past[0].item, others=len(past) - 1)] if past else []
    headline = [line for line in _largest_first(history + signals)[:HEADLINE] if line.size > 0]

    rest = past[PAST_ITEMS:]
    lines = [*past[:PAST_ITEMS], Reason(_total(rest), others=len(rest)), *signals]
    if has_trees:
        lines.append(Reason(score - _total(lines), signal=WORDS[RERANKING]))
    return Reasons(_largest_first(lines), headline)


def _total(lines: list[Reason]) -> float:
    return sum(line.size for line in lines)


def _largest_first(lines: Iterable[Reason]) -> list[Reason]:
    """Without those that count for nothing."""
    return sorted((line for line in lines if line.size), key=lambda line: -line.size)
