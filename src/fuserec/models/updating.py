"""Go on from a fitted model when new interactions arrive."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fuserec import registry
from fuserec.errors import FuserecError
from fuserec.training.run import Run, seed_for

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.models.base import Model
    from fuserec.ranking import Recommender


def update(
    rec: Recommender, new: Interactions | Any, seed: int = 0, *, accept_new_ids: bool = False, **options: Any
) -> Recommender:
    """A new model of the old and the new events, or `rec` itself if the new log adds nothing.

    It trains briefly from the old vectors, with the settings that `fit` chose. The default model also adjusts
    its weights to the new interactions.

    Args:
        rec: The model to go on from. It is not changed.
        new: A log, which may bring new users and items, or anything that `read` takes. That is read as the
            model's own log was.
        seed: Fixes every random choice.
        accept_new_ids: Take the ids as they are, even if the columns seem swapped or leading zeros changed.
        **options: Those of `fit`.
    """
    from fuserec.data.matching import check_ids
    from fuserec.io.reading import as_log

    began = time.perf_counter()
    name = rec.info.get("model", "")
    if name not in registry.models():
        raise FuserecError(
            f"Cannot update a model of kind {name!r}: import the module that defines it first, "
            "or name its module:Class with --kind."
        )
    run = Run(seed, **options)
    new = as_log(new, like=rec.data.reading)
    if not len(new) and not new.rejected:
        return rec
    if not accept_new_ids:
        check_ids(rec.data, new)
    data = rec.data.merge(new)
    has_new_events = len(data.events) > len(rec.data.events)
    if not has_new_events and _same_rejections_and_titles(data, rec.data):
        return rec
    updates = rec.info.get("updates", 0) + 1
    info = rec.info | {"updates": updates}
    if not has_new_events:
        return replace(rec, data=data, info=info | {"seconds": time.perf_counter() - began})
    run = replace(run, seed=seed_for(seed, updates))  # each update draws other batches
    model: Model = registry.models()[name](**info["settings"])
    trees = {scope: pipeline.trees for scope, pipeline in rec.pipelines.items()}
    model = model.revised(rec, _added(rec.data, new, data), run)
    return model.build(data, run, info, trees, began, rec)


def _added(old: Interactions, new: Interactions, merged: Interactions) -> Interactions:
    """The new log less its overlap with the old, since events that a model has learned cannot validate it."""
    import numpy as np

    from fuserec.data.joining import not_held

    numbering = merged.users, merged.items, merged.baskets
    events = not_held(old.events_in(*numbering), new.events_in(*numbering))
    return replace(merged, events=events).select(np.ones(len(events), bool))


def _same_rejections_and_titles(merged: Interactions, old: Interactions) -> bool:
    def content(log: Interactions) -> tuple[object, ...]:
        rejected = log.rejected and (log.rejected.fingerprint, log.rejected.events.fingerprint)
        return rejected or None, None if log.titles is None else log.titles.to_pylist()

    return content(merged) == content(old)
