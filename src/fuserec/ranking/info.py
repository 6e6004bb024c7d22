"""What a fitted model records about itself, as JSON."""

from typing import Any, NotRequired, TypedDict

from fuserec.ranking.histories import CartList, Scope


class TreeSummary(TypedDict):
    """The scores of a list without and with trees, on users whom the trees did not learn from."""

    users: int
    before: float
    after: float
    kept: bool


class ListSummary(TypedDict):
    users: int
    scores: dict[str, float]
    """The first stage's, under the model's name, and each simple rule's."""
    trees: NotRequired[TreeSummary]


class ValidationSummary(TypedDict):
    by: str
    """How events were held out: random, time or last."""
    share: NotRequired[float]
    users: int
    metric: str
    scores: dict[str, float]
    """The model's, popularity's, and any part's alone."""
    lists: NotRequired[dict[Scope, ListSummary]]
    carts: NotRequired[dict[CartList, ListSummary]]
    """Their `users` are held-out baskets."""
    chosen: NotRequired[list[str]]
    """The settings that an update may revise, such as "ridge.penalty"."""


class Info(TypedDict, total=False):
    model: str
    settings: dict[str, Any]
    seed: int
    validation: ValidationSummary | None
    fallback_days: float | None
    """The days in which an event fades from the fallback by a factor of e, or None if it never does."""
    seconds: float
    updates: int
