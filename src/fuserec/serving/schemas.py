"""What the API takes and gives, and its limits."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fuserec.data.moments import nanoseconds
from fuserec.ranking.filters import scope_of

MOST_BYTES = 1 << 20  # of a request's body
MOST_K = 1000
MOST_USERS = 1000  # of a batch
MOST_ROWS = 100_000  # a batch's users times k
MOST_ITEMS = 10_000  # of a history
LONGEST_ID = 2000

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


class InQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")  # or a filter would be ignored in silence


class OfUser(InQuery):
    user: Text


class ForUser(OfUser):
    k: Count = 10


class ForList(Scoped, ForUser):
    pass


class ForItem(InQuery):
    item: Text
    k: Count = 10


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


class Filtered(Scoped, Question):
    k: Count = 10
    allow: list[Id] | None = Field(None, description="Recommend only these items.", fail_fast=True)
    deny: list[Id] = Field([], description="Never recommend these.", fail_fast=True)


class ForOne(Filtered):
    user: Id | None = None
    history: History = []


class ForMany(Filtered):
    users: list[Id] = Field(
        max_length=MOST_USERS, description=f"Their number times k is at most {MOST_ROWS}."
    )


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
    fallback: bool = Field(description="Whether the user had no history, and got the popular items.")
    items: list[RankedItem]


class Reported(BaseModel):
    unknown_items: list[str] = Field(description="Items of the request that the model lacks, and ignored.")


class Recommendation(UserList, Reported):
    pass


class Batch(Reported):
    results: list[UserList]


class PastItems(BaseModel):
    items: list[Item]


class SimilarItems(BaseModel):
    items: list[RankedItem]


class SimilarUsers(BaseModel):
    users: list[RankedUser]


class Share(BaseModel):
    reason: str = Field(
        description="Such as past item, recent item, own history, popularity, trend or reranking."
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
