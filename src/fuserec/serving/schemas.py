"""What the API takes and gives, and its limits."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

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
History = Annotated[
    list[Id],
    Field(max_length=MOST_ITEMS, description="Past items. A known user keeps their earlier ones too."),
]


class InQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")  # or a filter would be ignored in silence


class OfUser(InQuery):
    user: Text


class ForUser(OfUser):
    k: Count = 10


class ForItem(InQuery):
    item: Text
    k: Count = 10


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Filtered(Question):
    k: Count = 10
    allow: list[Id] | None = Field(None, description="Recommend only these items.", fail_fast=True)
    deny: list[Id] = Field([], description="Never recommend these.", fail_fast=True)
    include_seen: bool = Field(False, description="Let past items be recommended again.")


class ForOne(Filtered):
    user: Id | None = None
    history: History = []


class ForMany(Filtered):
    users: list[Id] = Field(
        max_length=MOST_USERS, description=f"Their number times k is at most {MOST_ROWS}."
    )


class Why(Question):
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
    reason: Literal["past item", "popularity", "own vector"]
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
