"""What the API takes and gives, and its limits."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fuserec.data.moments import nanoseconds
from fuserec.ranking.filters import Filters, scope_of
from fuserec.ranking.histories import Scope

MOST_BYTES = 1 << 20  # of a request's body
MOST_K = 1000
MOST_LISTS = 1000  # of a batch
MOST_ROWS = 100_000  # a batch's lists times k
MOST_ITEMS = 10_000  # of a history or a cart
MOST_PAIRS = 50_000
MOST_CONDITIONS = 1000
MOST_LIMITS = 10  # columns in `max_per`
LONGEST_ID = 2000

_ALLOW = "List only these items."
_DENY = "Never list these."
_WHERE = "Conditions on the catalogue, such as brand=Acme and price<20. Several values of a column mean or."
_MAX_PER = "The most items in a list that share a value of a column"
_ROWS = f"Their number times k is at most {MOST_ROWS}."

Text = Annotated[str, Field(max_length=LONGEST_ID)]
Id = Annotated[
    Text,
    BeforeValidator(lambda one: str(one) if type(one) is int else one, json_schema_input_type=Text | int),
]
Count = Annotated[int, Field(ge=1, le=MOST_K, description="How many to list.")]


def _checked_time(time: str | float) -> str | float:
    nanoseconds(time)
    return time


class Scoped(BaseModel):
    include_seen: bool = Field(
        False, description="What they will take next, whether or not they have had it."
    )
    only_seen: bool = Field(False, description="Only what they have had, to buy again.")

    @model_validator(mode="after")
    def _check_scope(self) -> Self:
        scope_of(self.include_seen, self.only_seen)
        return self

    @property
    def scope(self) -> Scope:
        return scope_of(self.include_seen, self.only_seen)


class InQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")  # or a filter would be ignored in silence


class FilteredQuery(InQuery):
    """A filter of several values is given once for each. They are tuples, so that requests can be grouped."""

    k: Count = 10
    allow: tuple[Text, ...] = Field((), description=_ALLOW)
    deny: tuple[Text, ...] = Field((), description=_DENY)
    where: tuple[Text, ...] = Field((), max_length=MOST_CONDITIONS, description=_WHERE)
    max_per: tuple[Text, ...] = Field((), max_length=MOST_LIMITS, description=f"{_MAX_PER}, such as brand=2.")

    @property
    def filters(self) -> Filters:
        return Filters(
            allow=self.allow or None, deny=self.deny or None, where=self.where, max_per=self.max_per
        )


class OfUser(InQuery):
    user: Text


class ForUser(OfUser):
    k: Count = 10


class ForList(Scoped, FilteredQuery, OfUser):
    pass


class SimilarQuery(FilteredQuery):
    item: Text


class CartQuery(Scoped, FilteredQuery):
    item: tuple[Text, ...] = Field(max_length=MOST_ITEMS, description="Once for each item of the cart.")
    user: Text | None = None


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Event(Question):
    item: Id
    time: Annotated[Text | float, AfterValidator(_checked_time)] | None = Field(
        None, description="ISO 8601, or Unix seconds. By default, after every event before it."
    )
    kind: Text | None = Field(None, description="One of the log's kinds, or dislike. By default, a target.")


History = Annotated[
    list[Id | Event],
    Field(
        max_length=MOST_ITEMS,
        description="Fresh events, the earliest first. A known user keeps their earlier ones too.",
    ),
]


Pairs = Annotated[
    list[Annotated[list[Id], Field(min_length=2, max_length=2)]],
    Field(max_length=MOST_PAIRS, fail_fast=True, examples=[[["ann", "sku1"], ["bob", "sku4"]]]),
]


class Filtered(Question):
    k: Count = 10
    allow: list[Id] | None = Field(None, description=_ALLOW, fail_fast=True)
    deny: list[Id] = Field([], description=_DENY, fail_fast=True)
    where: list[Text] = Field([], max_length=MOST_CONDITIONS, description=_WHERE)
    max_per: dict[Text, Count] = Field({}, max_length=MOST_LIMITS, description=f"{_MAX_PER}, by column.")

    @property
    def filters(self) -> Filters:
        return Filters(allow=self.allow, deny=self.deny or None, where=self.where, max_per=self.max_per)


class Personal(Filtered):
    deny_pairs: Pairs = Field([], description="Each is a user, and an item to keep from them.")

    @property
    def filters(self) -> Filters:
        return replace(super().filters, deny_pairs=self.deny_pairs or None)


class ForOne(Scoped, Personal):
    user: Id | None = None
    history: History = []


class ForMany(Scoped, Personal):
    users: list[Id] = Field(max_length=MOST_LISTS, description=_ROWS)


class ForItem(Filtered):
    item: Id


class ForItems(Filtered):
    items: list[Id] = Field(max_length=MOST_LISTS, description=_ROWS)


class Cart(Question):
    items: list[Id] = Field(max_length=MOST_ITEMS, fail_fast=True)
    user: Id | None = Field(None, description="Whose history counts too.")


class ForCart(Scoped, Personal, Cart):
    pass


class ForCarts(Scoped, Personal):
    baskets: list[Cart] = Field(max_length=MOST_LISTS, description=_ROWS)


class ForPairs(Scoped, Question):
    pairs: Pairs = Field(description="Each is a user and an item.")


class Why(Scoped, Question):
    item: Id
    user: Id | None = None
    history: History = []


class Item(BaseModel):
    item_id: str
    title: str | None = None


class RankedItem(Item):
    score: float
    rank: int


class RankedUser(BaseModel):
    user_id: str
    score: float
    rank: int


class UserList(BaseModel):
    user_id: str | None
    fallback: bool = Field(description="Whether, with nothing to go on, the list is of the popular items.")
    items: list[RankedItem]


class Reported(BaseModel):
    unknown_items: list[str] = Field(description="Items of the request that the model lacks, and ignored.")


class Recommendation(UserList, Reported):
    pass


class Batch(Reported):
    results: list[UserList]


class PastItems(BaseModel):
    items: list[Item]


class SimilarItems(Reported):
    items: list[RankedItem]


class ItemList(BaseModel):
    source_id: str
    items: list[RankedItem]


class SimilarBatch(Reported):
    results: list[ItemList]


class ScoredPair(BaseModel):
    user_id: str
    item_id: str
    score: float | None = Field(description="Null for an item that the model lacks.")


class Scores(Reported):
    results: list[ScoredPair]
    unknown_users: list[str] = Field(description="Users whom the model lacks. They get popularity's scores.")


class SimilarUsers(BaseModel):
    users: list[RankedUser]


class Share(BaseModel):
    reason: str = Field(
        description="Such as past item, similar content, own history, popularity, trend or reranking."
    )
    item_id: str | None
    contribution: float
    title: str | None = None


class Explanation(Reported):
    score: float
    contributions: list[Share]


class Health(BaseModel):
    status: Literal["ok", "stale"] = Field(
        description="Stale: the model on disk is newer, and failed to load."
    )
    saved_at: float = Field(description="When the served model was written, in seconds since 1970.")


class Problem(BaseModel):
    detail: str
