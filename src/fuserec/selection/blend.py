"""The weights that make one score from several tables."""

from pydantic import Field

from fuserec.settings import Settings

POWERS = ("item_powers", "history_powers", "new_item_powers")


class Blend(Settings):
    """The weights that make one score from several tables. With none, it is yet to be fitted.

    Lengths, degrees and history sizes are relative to typical ones, and item-item weights are scaled so that
    a typical best score is 1. So a blend that was fitted on part of a log suits all of it.
    """

    weights: dict[str, dict[str, float]] = Field(default_factory=dict)
    """For each list (new, any or seen), the weight of each term, such as "ridge" or "ridge decay 0.8"."""
    item_powers: dict[str, float] = Field(default_factory=dict)
    """By part. An item's score is multiplied by this power of its vector's length, or else of its degree."""
    history_powers: dict[str, float] = Field(default_factory=dict)
    """By part. Item-item sums are divided by this power of the number of past items."""
    new_item_powers: dict[str, float] = Field(default_factory=dict)
    """By part, for those that read the catalogue. A new item's score is multiplied by e to this power."""

    @property
    def parts(self) -> set[str]:
        """The names of those that some list reads."""
        return {part_of(term) for weights in self.weights.values() for term in weights}

    @property
    def powers(self) -> dict[str, dict[str, float]]:
        """A copy of each field of powers."""
        return {field: dict(getattr(self, field)) for field in POWERS}

    @property
    def first_weights(self) -> dict[str, float]:
        """Those of the list that settings are chosen on, which stands for the others."""
        return next(iter(self.weights.values()), {})

    def weights_of(self, part: str) -> list[float]:
        """The weight of each of a part's terms in that list."""
        return [weight for term, weight in self.first_weights.items() if part_of(term) == part]


def part_of(term: str) -> str:
    return term.partition(" ")[0]
