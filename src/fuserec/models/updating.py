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

    It trains briefly from the old vectors, with the settings that `fit` chose. The default model also adjusts
    its weights to the new interactions. `rec` is not changed. The options are those of `fit`.
    """
    from fuserec.io.reading import as_log
    from fuserec.ranking import Recommender

    began, name = time.perf_counter(), rec.info.get("model", "")
    if name not in MODELS:
        raise FuserecError(
            f"Cannot update a model of kind {name!r}: import the module that defines it first."
        )
    new = as_log(new, rec.data.reading)
    data, scorer, state = rec.data.merge(new), rec.scorer, rec.state
    info = {**rec.info, "updates": rec.info.get("updates", 0) + 1}
    if len(data) > len(rec.data):
        run = Run(seed_for(Run(seed).seed, info["updates"]), **options)  # each update draws other batches
        model = MODELS[name](**info["settings"]).revised(rec, new, run)
        scorer, state = model.learn(data, run, rec)
        info["settings"] = model.model_dump(mode="json")
    return Recommender(data, scorer, info | {"seconds": time.perf_counter() - began}, state)
