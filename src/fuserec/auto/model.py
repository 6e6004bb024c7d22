"""The default model is this list of parts. A new signal is one more line."""

from fuserec.auto.ensemble import Ensemble
from fuserec.models.content import ContentVectors, NewItems, SharedWords
from fuserec.models.hfgcl import HFGCL
from fuserec.models.popularity import LatestPopularity, Popularity, RecentPopularity, Trend
from fuserec.models.repeats import RepeatRate, Repeats
from fuserec.models.sequences import Forward, Nearby, Transitions
from fuserec.models.sparse import Ridge
from fuserec.models.spectral import NearbyVectors, Spectral
from fuserec.models.walk import Walk


class Auto(Ensemble):
    """Learns tastes, order, trends, repeats and content, with validated weights and trees.

    Validation leaves alone whatever is given. A part that is None is left out, and so is one that the log
    cannot feed. The parts are tried in this order, which is roughly that of their cost.
    """

    name = "auto"

    popularity: Popularity | None = Popularity()
    trend: Trend | None = Trend()
    recent_short: RecentPopularity | None = RecentPopularity(lifetime=0.01)
    recent_medium: RecentPopularity | None = RecentPopularity(lifetime=0.05)
    recent_long: RecentPopularity | None = RecentPopularity(lifetime=0.2)
    recent_baskets: LatestPopularity | None = LatestPopularity()
    repeats: Repeats | None = Repeats()
    repeat_rate: RepeatRate | None = RepeatRate()
    new_items: NewItems | None = NewItems()
    transitions: Transitions | None = Transitions()
    walk: Walk | None = Walk()
    nearby: Nearby | None = Nearby()
    nearby_vectors: NearbyVectors | None = NearbyVectors()
    ridge: Ridge | None = Ridge()
    forward: Forward | None = Forward()
    spectral: Spectral | None = Spectral()
    shared_words: SharedWords | None = SharedWords()
    content_vectors: ContentVectors | None = ContentVectors()
    hfgcl: HFGCL | None = HFGCL(preset="fast")
