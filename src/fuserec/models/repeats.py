"""Parts for what is taken again: a user's own counts, and how often each item is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fuserec.selection.part import Part, has, kinds_of

if TYPE_CHECKING:
    from fuserec.arrays import Floats
    from fuserec.data import Interactions
    from fuserec.ranking import Neighbours, Weighting

DECAY = 0.8
LIFETIMES = {"lately": 0.03, "this season": 0.2}  # as shares of the log's span


class Repeats(Part):
    """Each past item leads to itself, by how often and how lately the user had it."""

    needs = ("repeats",)
    cost = None
    reason = "own history"
    rule = "frequent"
    only_past_items = True
    prior_weight = 1.0
    least_weight = float("-inf")  # in some logs, having had an item counts against it

    def table(self, data: Interactions) -> Neighbours:
        import numpy as np

        from fuserec.arrays import Rows
        from fuserec.ranking import Neighbours

        size = len(data.items)
        identity = Rows(np.arange(size + 1), np.arange(size, dtype=np.int32))
        # This power leaves the amounts as they are.
        return Neighbours(identity, np.ones(size, np.float32), power=0.5)

    def weightings(self, data: Interactions) -> dict[str, Weighting]:
        from fuserec.ranking import Weighting

        found = {"": Weighting(form="count"), "ever": Weighting(form="latest")}
        if has(data, "order"):
            found[f"decay {DECAY}"] = Weighting(DECAY, form="count")
            found["last"] = Weighting(DECAY, form="latest")
        if has(data, "times"):
            for name, share in LIFETIMES.items():
                found[name] = Weighting(lifetime=share * data.span / 1e9, form="count")
        for kind in kinds_of(data):
            found[f"kind {kind}"] = Weighting(kind=kind, form="count")
            if has(data, "order"):
                found[f"last {kind}"] = Weighting(DECAY, kind=kind, form="latest")
        return found


class RepeatRate(Part):
    """The logarithm of an item's events for each of its users."""

    needs = ("repeats",)
    cost = None
    reason = "often repeated"
    prior_weight = 0.0

    def table(self, data: Interactions) -> Floats:
        import numpy as np

        from fuserec.selection.signals import centred_logs

        events = np.bincount(data.events.items, minlength=len(data.items))
        return centred_logs((events + 1) / (data.item_degrees + 1), data)
