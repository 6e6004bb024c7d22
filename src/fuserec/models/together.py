"""Parts that learn from a log whose users are baskets: what is bought together, and what is in baskets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.popularity import RecentPopularity
from fuserec.models.sparse import kept_weights
from fuserec.selection.part import Part

if TYPE_CHECKING:
    from fuserec.arrays import Floats
    from fuserec.data import Interactions
    from fuserec.ranking import Neighbours, Weighting

LARGEST_BASKET = 500  # a larger one is sampled, since its cost grows with its square
SIZE_POWER = 0.3  # a basket of n items counts for n^-SIZE_POWER
SOURCE_POWER, TARGET_POWER = 0.75, 0.5  # of the two items' numbers of baskets
SMOOTHING = 10.0  # added to those, so that one chance meeting of two rare items says little
FAINTEST = 1e-9  # the least that is left of an old basket


class Together(Part):
    """The baskets that two items share, with large baskets and popular items held back."""

    prior_weight = 1.0

    neighbours: int = Field(200, ge=1, le=100_000)
    """The most weights that an item keeps."""

    def table(self, data: Interactions) -> Neighbours:
        from fuserec.models.itemitem.overlap import powers, strongest_products, thinned

        count, worth = len(data.items), self._worth(data)
        baskets = thinned(data.pairs, LARGEST_BASKET)
        masses = baskets.to_scipy(count).T @ worth + SMOOTHING
        return strongest_products(
            baskets.transpose(count),
            baskets,
            worth * powers(baskets, -SIZE_POWER),
            masses**-SOURCE_POWER,
            masses**-TARGET_POWER,
            kept_weights(self.neighbours, data),
        )

    def weightings(self, data: Interactions) -> dict[str, Weighting]:
        from fuserec.ranking.weighting import LAST_BASKET

        return {"": LAST_BASKET}

    def _worth(self, data: Interactions) -> Floats:
        """How much each basket counts, which is 1 on average."""
        import numpy as np

        return np.ones(len(data.users), np.float32)


class RecentlyTogether(Together):
    """The same, with each basket fading with time."""

    needs = ("times",)
    prior_weight = 0.5
    prior_power = 0.25

    lifetime: float = Field(0.1, gt=0)
    """The share of the log's span in which a basket fades by a factor of e."""

    def _worth(self, data: Interactions) -> Floats:
        import numpy as np

        assert data.times is not None
        ages = (data.end - data.times[data.events.rows.indptr[:-1]]) / data.span
        worth = np.maximum(np.exp(-ages / self.lifetime), FAINTEST)
        scaled: Floats = (worth / worth.mean()).astype(np.float32)
        return scaled


class BasketPopularity(RecentPopularity):
    """The logarithm of an item's number of baskets, each of which fades if the log has times."""

    prior_weight = 0.05

    def suits(self, data: Interactions) -> bool:
        return True
