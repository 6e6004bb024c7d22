"""Simple rules, which every model has to beat."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from fuserec.errors import FuserecError
from fuserec.models.base import Learned, Model
from fuserec.models.popularity import RecentPopularity
from fuserec.models.repeats import Repeats
from fuserec.models.sequences import Transitions
from fuserec.selection.part import Need, Part
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender

_LACKS = {
    "times": "has no times: name their column",
    "order": "has no order: name the time column, or pass --ordered",
}


class Rule(Model):
    """The first term of one of the default model's parts."""

    needs: ClassVar[tuple[Need, ...]] = ()

    @abstractmethod
    def part(self) -> Part: ...

    def learn(self, data: Interactions, run: Run, previous: Recommender | None = None) -> Learned:
        from fuserec.ranking import Scorer
        from fuserec.selection.signals import Signal

        lacking = {"times": data.times is None, "order": not data.events.has_order}
        for need in self.needs:
            if lacking.get(need):
                raise FuserecError(f"{self.name} cannot learn from a log that {_LACKS[need]}.")
        part = self.part()
        signal = Signal.of(part, data, part.table(data))
        first = next(iter(signal.terms(self.name).values()))
        return Learned(Scorer(len(data.items), **{self.name: signal.table}).with_terms([first]))


class Frequent(Rule):
    """The items that the user has had most often, and then the popular ones."""

    name = "frequent"

    def part(self) -> Part:
        return Repeats()


class Recent(Rule):
    """The items that most users have had lately."""

    name = "recent"
    needs = ("times",)
    ladders = {"lifetime": (0.003, 0.01, 0.05, 0.2, 1.0)}

    lifetime: float = Field(0.05, gt=0)
    """The share of the log's span in which an event fades by a factor of e."""

    def part(self) -> Part:
        return RecentPopularity(lifetime=self.lifetime)


class NextItem(Rule):
    """The items that most often came straight after those of the user's last basket."""

    name = "next"
    needs = ("order",)

    def part(self) -> Part:
        return Transitions()
