"""What the names of columns say.

A name is read as words: any qualifier, the thing that it is about, and a last word such as `id` or `date`.
They are sought in its plain form, since `showTime` may as well be saved as `SHOWTIME` or `show_time`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

Role = Literal["user", "item", "time", "basket", "label", "event", "status", "rating", "quantity", "title"]
ROLES: tuple[Role, ...] = get_args(Role)
ID_ROLES: tuple[Role, ...] = ("user", "item")
Tiers = Mapping[Role, Sequence[str]]

ID = "(id|code|no|nr|num|number|key|uuid|guid|idx|ref|hash|sku)"
_SCALE = "utc|gmt|local|unix|epoch|ms|millis|micros|secs?"
WHEN = rf"(time|stamp|date?|dt|(?<![aeiouncs])ts|day|period|ed(at|on))({_SCALE})?"
ANONYMOUS = rf".*(visitor|anon|anonymous|pseudo|cookie|device|client){ID}"
SESSION = rf".*(session|visit){ID}?"
_UNDONE = "cancell?ed|refund(?:ed)?|return(?:ed)?|voided|deleted|removed|disliked|skipped|hidden"
UNDONE = rf"(?:is|was|has|order|item)?({_UNDONE})(at|on|date|flag)?"
_USERS = "user|customer|cust|client|member|reviewer|buyer|shopper|account|reader|listener|player"
_PEOPLE = "person|household|consumer|subscriber|patron|student|learner|viewer|profile|borrower|guest"
_ITEMS = "item|product|movie|film|book|article|song|track|artist|video|game|anime|business|recipe|stock"
_THINGS = "content|venue|place|poi|listing|news|course|post|app|hotel|restaurant|episode|album|goods|prod"
_EVENTS = "event|invoice|order|purchase|transaction|interaction|review|rating|click|view|visit|created"
_DONE = "purchased|ordered|rated|viewed|played"
_ACTIONS = "event|action|behavior|behaviour|interaction|activity"
_LIKES = "like|click|purchas|bought|recommend|thumb|vote|interest|enjoy|relevan|positive|feedback|label"

# For each role, patterns from the surest down. These names are believed whatever their columns hold.
SURE: Tiers = {
    "user": [
        rf"(id)?(?P<thing>{_USERS}|u(?=id)){ID}?",
        rf"visitor{ID}?",
        rf"(?P<thing>({_USERS})(name|email))",
    ],
    "item": [
        "parentasin",  # in Amazon's 2023 files, `asin` is a size or colour of this
        rf"(id)?(?P<thing>{_ITEMS}|sku|asin|isbn|i(?=id)){ID}?",
        rf"(?P<thing>({_ITEMS})(name|title))",
    ],
    "time": [
        "(?P<thing>timestamp|datetime|unix(review)?time|ts|timestampms|epoch)",
        rf"(?P<thing>{_EVENTS}|{_DONE}|(?=date)|(?=time$)|t(?=dat$))(timestamp|datetime|date?|time|at)",
    ],
    "basket": [
        rf"({thing}){ID}?" for thing in ("basket", "order", "invoice|receipt", "transaction|cart(?=.)")
    ],
    "label": ["(?P<thing>label|(is)?(click|like)|clicked|liked|purchased|bought|converted|interacted)"],
    "event": [rf"({_ACTIONS}|feedback|transaction)(type|kind)", "eventname", _ACTIONS],
    "status": ["(order|financial|payment|transaction|invoice)?status"],
    "rating": ["(?P<thing>(star|book|user)?ratings?|overall|stars)", "score"],
    "quantity": ["(?P<thing>quantity|qty|units|count|plays|playcount|clicks|views|purchases)", "weight"],
    "title": [rf"({_ITEMS})(title|name)", "title", "description"],
}
# These are believed only where the values agree.
LIKELY: Tiers = {
    "user": [
        rf"(?P<thing>{_PEOPLE}){ID}?",
        rf"(?!.*(anon|pseudo))(?P<thing>.*({_USERS}|{_PEOPLE})){ID}",
        r"(?P<thing>.*email(address)?)",
        ANONYMOUS,
        SESSION,
    ],
    "item": [
        rf"(?P<thing>{_THINGS}){ID}?|.*sku|isbn1[03]|ean|gtin|upc",
        rf"(?!(order|line|cart|basket)item)(?P<thing>.*({_ITEMS}|{_THINGS})){ID}",
        rf"(?P<thing>.*({_ITEMS}|{_THINGS}))(name|title)",
    ],
    "time": [
        rf"(?P<thing>.*({_EVENTS}|{_DONE}|start|sale|sold|watch|play).*)",
        rf"(?P<thing>.*){WHEN}",
        "(?P<thing>.*)",
    ],
    "basket": [rf".*(order|transaction){ID}"],
    "label": [rf"(?P<thing>(?!.*(dis|un|not|down)).*({_LIKES})\w{{0,4}})"],
    "event": [".*"],
    "status": [".*"],
    "rating": ["(?P<thing>.*(rating|stars)|reviewscore)"],
    "quantity": [
        "(?!.*(return|refund|stock|inventory))(?P<thing>.*(qty|quantity)(ordered|sold|purchased)?)",
        "(?P<thing>(play|listen|view|click|purchase|unit)s?(count|cnt|sold)|amount)",
    ],
    "title": [rf".*({_ITEMS}|{_THINGS})(title|name)"],
}


@dataclass(frozen=True)
class Names:
    """The plain names that fit a pattern."""

    pattern: str

    def __contains__(self, name: str) -> bool:
        return re.fullmatch(self.pattern, name) is not None

    def __or__(self, more: "Names | set[str]") -> "Names":
        return Names("|".join([self.pattern, *([more.pattern] if isinstance(more, Names) else sorted(more))]))


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name without case, spacing, punctuation or RecBole's type: `User-ID:token` is `userid`."""
    return re.sub(r":(token|float)(_seq)?\s*$|[\W_]", "", name.casefold())


def plain_names(*choices: str | int | None) -> set[str]:
    """The plain names among some options for columns, which may also be positions or not given."""
    texts = [
        text for choice in choices if choice is not None for text in (str(choice), *str(choice).split(","))
    ]
    return {plain(text) for text in texts if not text.isdecimal()} - {""}


def all_names(role: Role) -> Names:
    return Names("|".join([*SURE[role], *LIKELY[role]]).replace("?P<thing>", ""))


def matches(role: Role, names: Sequence[str], tiers: Tiers = SURE) -> list[int]:
    """The positions of the plain names that have the best claim to a role, one for each thing.

    So `user_id` wins over `user`, and `user_id` beside `customer_id` is a choice for the caller.
    """
    for pattern in tiers[role]:
        best: dict[str, str] = {}
        for name in sorted(filter(None, names), key=_spelling):
            if found := re.fullmatch(pattern, name):
                best.setdefault(found.groupdict().get("thing") or "", name)
        if best:
            return [position for position, name in enumerate(names) if name in best.values()]
    return []


@lru_cache(maxsize=4096)
def _spelling(name: str) -> list[bool]:
    return [not re.search(last, name) for last in ("id$", f"{ID}$", "stamp$|datetime$", "date$")]
