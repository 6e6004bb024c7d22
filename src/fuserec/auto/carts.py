"""The settings with which the default model completes carts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from fuserec.models.together import BasketPopularity, RecentlyTogether, Together
from fuserec.selection.blend import Blend
from fuserec.selection.part import Cost, Part
from fuserec.settings import Settings

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.selection.ensembles import Selection
    from fuserec.selection.signals import Signals
    from fuserec.selection.validation import Validation

FITTING_COST = Cost(2.0, 4.0)


class Carts(Settings):
    """What `complete` learns from baskets. It reads the model's other tables too."""

    together: Together = Together()
    together_lately: RecentlyTogether | None = RecentlyTogether()
    in_baskets: BasketPopularity | None = BasketPopularity()
    blend: Blend = Blend()
    """The weights of the lists "cart" and "user cart". With none, validation fits them."""

    @property
    def parts(self) -> dict[str, Part]:
        """The parts that are not None, by name."""
        return {name: value for name, value in self if isinstance(value, Part)}

    def fitted(
        self, name: str, selection: Selection, validation: Validation, data: Interactions, seed: int
    ) -> Self:
        """With weights from held-out baskets, if it has none and there are enough baskets and time.

        Args:
            name: The model's.
            selection: What was chosen for its other lists. The summary is told how the carts scored.
            validation: What that was chosen on.
            data: The whole log.
            seed: Fixes which carts are drawn.
        """
        from fuserec.selection.carts import ModelLists, fit_carts

        if self.blend.weights or FITTING_COST.of(data) > selection.spare_seconds:
            return self
        found = fit_carts(
            self.parts, ModelLists(selection.signals, selection.blend), validation, data, seed, name
        )
        if found is None:
            return self
        selection.summary["carts"] = found.summaries
        return self.with_settings(blend=found.blend)

    def added_to(self, signals: Signals, blend: Blend, data: Interactions) -> tuple[Signals, Blend]:
        """A model's tables and blend, with those for carts if the log has baskets or visits.

        Args:
            signals: What the model has learned from the log.
            blend: The weights of its other lists.
            data: The log.
        """
        from fuserec.data.baskets import Baskets
        from fuserec.selection.carts import ModelLists, basket_signals

        baskets, lists = Baskets.of(data), ModelLists(signals, blend)
        return lists if baskets is None else lists.with_carts(basket_signals(self.parts, baskets), self.blend)
