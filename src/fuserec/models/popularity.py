"""Parts that give each item one number: how many have it, and how many lately."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pydantic import Field

from fuserec.selection.part import Part, has

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from fuserec.arrays import Floats
    from fuserec.data import Interactions

RECENT = 0.1  # the share of a log that counts as its latest


class Popularity(Part):
    """The logarithm of an item's number of users."""

    cost = None
    prior_weight = 0.05
    least_weight = 1e-3  # so that items with no other signal are in its order, and never in that of their ids

    def table(self, data: Interactions) -> Floats:
        from fuserec.selection.signals import centred_logs

        return centred_logs(data.item_degrees, data)


class Trend(Part):
    """The logarithm of how much of an item's popularity is in the latest tenth of the log."""

    needs = ("times",)
    cost = None
    reason = "trend"
    prior_weight = 0.0

    def table(self, data: Interactions) -> Floats:
        import numpy as np

        times = data.events.latest_times
        recent = data.pairs.indices[times >= np.quantile(times, 1 - RECENT, method="lower")]
        counts = np.bincount(recent, minlength=len(data.items))
        return np.log((counts + 1) / (RECENT * data.item_degrees + 1), dtype=np.float32)


class RecentPopularity(Part):
    """The logarithm of an item's number of users, each of whom fades with time."""

    needs = ("times",)
    cost = None
    reason = "trend"
    rule = "recent"
    prior_weight = 0.0

    lifetime: float = Field(0.05, gt=0)
    """The share of the log's span in which an event fades by a factor of e."""

    def table(self, data: Interactions) -> Floats:
        from fuserec.ranking.popularity import user_counts

        lifetime = self.lifetime * max(data.span, 1) / 1e9
        return _count_logs(user_counts(data.events, len(data.items), lifetime), data)


class LatestPopularity(Part):
    """Recent popularity with an order and no times: an event fades with each later basket of its user."""

    needs = ("order",)
    cost = None
    reason = "trend"
    rule = "recent"
    prior_weight = 0.0

    decay: float = Field(0.5, ge=0, lt=1)
    """What is left of an event with each later basket."""

    def suits(self, data: Interactions) -> bool:
        return super().suits(data) and not has(data, "times")

    def table(self, data: Interactions) -> Floats:
        import numpy as np

        events = data.events
        last_steps = events.steps[events.rows.indptr[1:] - 1].repeat(events.rows.sizes)
        amounts = self.decay ** (last_steps - events.steps)
        return _count_logs(np.bincount(events.items, amounts, len(data.items)), data)


def _count_logs(counts: NDArray[Any], data: Interactions) -> Floats:
    """Items that nobody has had lately go by their users of all time."""
    from fuserec.selection.signals import centred_logs

    return centred_logs(counts + 0.5 + 0.01 * data.item_degrees / data.item_degrees.max(), data)
