"""Go on from a fitted model when new interactions arrive."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from fuserec.errors import FuserecError
from fuserec.models.base import MODELS
from fuserec.training.run import Run, seed_for

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender


def update(rec: Recommender, new: Interactions | Any, seed: int = 0, **options: Any) -> Recommender:
    """A new model of the old and the new interactions, which may bring new users and items.

    It keeps the settings that `fit` chose, and trains briefly from the old vectors. `rec` is not changed.
    The options are those of `fit`.
    """
    from fuserec.data import Interactions, read
    from fuserec.ranking import Recommender

    began, name = time.perf_counter(), rec.info.get("model", "")
    if name not in MODELS:
        raise FuserecError(
            f"Cannot update a model of kind {name!r}: import the module that defines it first."
        )
    data = rec.data.merge(new if isinstance(new, Interactions) else read(new))
    updates, scorer, state = rec.info.get("updates", 0) + 1, rec.scorer, rec.state
    if len(data) > len(rec.data):
        run = Run(seed_for(Run(seed).seed, updates), **options)  # each update draws other batches
        scorer, state = MODELS[name](**rec.info["settings"]).learn(data, run, rec)
    info = {**rec.info, "updates": updates, "seconds": time.perf_counter() - began}
    return Recommender(data, scorer, info, state)
