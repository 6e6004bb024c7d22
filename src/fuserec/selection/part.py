"""What selection needs to know about a part of the default model."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from fuserec.settings import Settings, Values

if TYPE_CHECKING:
    from fuserec.arrays import Floats
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender, Table, Weighting
    from fuserec.training.run import Run

Need = Literal["order", "times", "repeats", "catalogue"]
Stage = Literal["trial", "fit", "update"]

DECAYS = 0.3, 0.8, 0.95
LIFETIME = 0.02  # as a share of the log's span


class Cost(NamedTuple):
    """What to expect of two cores, before anything has been measured."""

    seconds: float = 0.0
    seconds_a_million: float = 0.0
    """For each million pairs."""

    def of(self, data: Interactions) -> float:
        return self.seconds + self.seconds_a_million * len(data) / 1e6


class Part(Settings):
    """Learns one table from a log. `Auto` weighs, saves, explains and updates each field that is one."""

    needs: ClassVar[tuple[Need, ...]] = ()
    """A log that lacks one of these goes without the part. Only with "catalogue" does it see new items."""
    cost: ClassVar[Cost | None] = Cost(0.0, 1.0)
    """None for a simple count, which is always learned and is not tried on its own."""
    ladders: ClassVar[Mapping[str, Sequence[Any]]] = {}
    """The values that validation tries for each setting that was not given."""
    reason: ClassVar[str | None] = None
    """What an explanation calls it. By default "past item", "recent item" or "popularity"."""
    rule: ClassVar[str | None] = None
    """The name of the simple rule that its first term is. Such a table is used just as it is."""
    only_past_items: ClassVar[bool] = False
    """Whether it scores nothing but the history's own items."""
    prior_weight: ClassVar[float] = 0.3
    """Its first term's weight before validation, where a strong part has 1."""
    prior_power: ClassVar[float] = 0.0
    """Likewise its entry in `Blend.item_powers`."""
    least_weight: ClassVar[float | None] = None
    """The least that validation may give each of its terms. By default 0, or no limit for an array.

    Terms that cancel one another on the validation's histories would not on shorter or longer ones.
    """

    @abstractmethod
    def table(self, data: Interactions) -> Table:
        """Learn `Factors`, `Neighbours`, or an array with a number for each item.

        Args:
            data: The log. The table is in its numbering of items.
        """

    def weightings(self, data: Interactions) -> dict[str, Weighting]:
        """The ways of weighing a history that are worth trying, by name. Each is a term of the score.

        Args:
            data: The log.
        """
        from fuserec.ranking import Weighting

        found = {"": Weighting()}
        if has(data, "order"):
            found |= {f"decay {decay}": Weighting(decay) for decay in DECAYS}
        if has(data, "times"):
            found["lately"] = Weighting(lifetime=LIFETIME * data.span / 1e9)
        for kind in kinds_of(data):
            found[f"kind {kind}"] = Weighting(DECAYS[1] if data.events.has_order else 1.0, kind=kind)
        return found

    def suits(self, data: Interactions) -> bool:
        """Whether the log has what the part needs.

        Args:
            data: The log.
        """
        return all(has(data, need) for need in self.needs)

    def learnable(self, data: Interactions) -> Interactions:
        """The log as the part's other methods get it.

        Args:
            data: The log, with any catalogue and new items.
        """
        return data if "catalogue" in self.needs else data.warm

    def scales_to(self, data: Interactions) -> bool:
        """Whether it is quick enough for this log to be tried without being asked for.

        Args:
            data: The log, with any new items, for which its table needs rows too.
        """
        return True

    def variants(self, data: Interactions) -> list[Values]:
        """Further sets of settings for validation to try, where none of them was given.

        Args:
            data: The log.
        """
        return []

    def size_for(self, stage: Stage, data: Interactions) -> Values:
        """Settings that trade time for accuracy, where a trial, the last fit and an update differ.

        Args:
            stage: Which of those.
            data: The log.
        """
        return {}

    def caption(self) -> str:
        """A few words on its settings, for the summary of `train`."""
        return self.listed()

    # A part whose learning takes long, or goes on from where it stopped, overrides these.

    def check_feasible(self, data: Interactions, run: Run) -> None:
        """Refuse a fit that could not finish, before any time goes on validation.

        Args:
            data: The log.
            run: The options of `fit`.
        """

    def trial_table(self, data: Interactions, run: Run) -> Table:
        """`table`, for validation. It may raise TimeoutError if it would miss `run.deadline`.

        Args:
            data: The log, less what validation holds out.
            run: The options of `fit`.
        """
        return self.table(data)

    def final_table(
        self, data: Interactions, run: Run, previous: Recommender | None
    ) -> tuple[Table, Mapping[str, Floats]]:
        """`table`, and any arrays to save in `Recommender.state`.

        Args:
            data: The whole log.
            run: The options of `fit`.
            previous: In an update, the model so far.
        """
        return self.table(data), {}

    def previous_table(self, previous: Recommender, run: Run) -> Table:
        """`table` of a fitted model's own log, which an update validates on the new events.

        Args:
            previous: The model so far.
            run: The options of `update`.
        """
        return self.table(self.learnable(previous.data))


def has(data: Interactions, need: Need) -> bool:
    events = data.events
    if need == "catalogue":
        return data.catalogue is not None
    if need == "times":
        return data.span > 0
    if need == "repeats":  # an item that was viewed may be bought next, which is a repeat of a kind
        return events.repeat_count > 0
    return events.has_order and events.step_count > len(data.users)


def kinds_of(data: Interactions) -> list[str]:
    """The kinds of event, if there are several."""
    kinds = data.events.kinds
    return [] if kinds is None or len(kinds.names) < 2 else sorted(kinds.names)
