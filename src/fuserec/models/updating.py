"""Go on from a fitted model when new interactions arrive."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fuserec import progress, registry
from fuserec.errors import FuserecError
from fuserec.io.options import CATALOGUE_OPTIONS
from fuserec.training.run import Run, seed_for

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.models.base import Model
    from fuserec.ranking import Recommender


def update(
    rec: Recommender,
    new: Interactions | Any = (),
    seed: int = 0,
    *,
    accept_new_ids: bool = False,
    **options: Any,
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
        **options: Those of `fit`. With `items` and no new events, only what depends on the catalogue is
            learned again.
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
    of_catalogue = {name: options.pop(name) for name in CATALOGUE_OPTIONS if name in options}
    run = Run(seed, **options)
    new = as_log(new, like=rec.data.reading, **of_catalogue)
    if not len(new) and not (new.rejected or new.returns or new.catalogue):
        return rec
    if not accept_new_ids:
        check_ids(rec.data, new)
    if new.catalogue is not None and rec.data.catalogue is None:
        progress.say(
            "The model was trained with no catalogue. Filters can use this one, but scores will not."
        )
    data = rec.data.merge(new)
    if not len(data):
        raise FuserecError("These returns would leave the model with no events.")
    has_new_events = _counts(data) != _counts(rec.data)
    has_same_catalogue = data.catalogue is None or data.catalogue.equals(rec.data.catalogue)
    if not has_new_events and has_same_catalogue and _same_asides_and_titles(data, rec.data):
        return rec
    updates = rec.info.get("updates", 0) + 1
    info = rec.info | {"updates": updates}
    model: Model = registry.models()[name](**info["settings"])
    if not has_new_events:
        rec = replace(rec, data=data) if has_same_catalogue else _restocked(rec, model, data)
        return replace(rec, info=info | {"seconds": time.perf_counter() - began})
    run = replace(run, seed=seed_for(seed, updates))  # each update draws other batches
    trees = {scope: pipeline.trees for scope, pipeline in rec.pipelines.items()}
    model = model.revised(rec, _added(rec.data, new, data), run)
    return model.build(data, run, info, trees, began, rec)


def _restocked(rec: Recommender, model: Model, data: Interactions) -> Recommender:
    """The model of the same events with another catalogue. What it learned from events alone stays."""
    from fuserec.ranking.scorer import widened_tables, with_tables
    from fuserec.selection.fallback import choose_fallback

    tables = widened_tables(rec.scorer, rec.data.items, data.items) | model.catalogue_tables(data)
    scorers = {scope: rec.pipeline(scope).scorer for scope in ("new", *rec.pipelines)}
    scorers = with_tables(scorers, len(data.items), tables)
    pipelines = {scope: one._replace(scorer=scorers[scope]) for scope, one in rec.pipelines.items()}
    fallback = choose_fallback(data).scores
    return replace(rec, data=data, scorer=scorers["new"], pipelines=pipelines, fallback=fallback)


def _added(old: Interactions, new: Interactions, merged: Interactions) -> Interactions:
    """The new log less its overlap with the old, since events that a model has learned cannot validate it."""
    import numpy as np

    from fuserec.data.joining import not_held

    numbering = merged.users, merged.items, merged.baskets
    events = not_held(old.events_in(*numbering), new.events_in(*numbering))
    return replace(merged, events=events, catalogue=None).select(np.ones(len(events), bool))


def _counts(log: Interactions) -> tuple[int, int]:
    """Its events and its cancelled purchases, since a day may add as many as it takes away."""
    return len(log.events), len(log.cancelled.events) if log.cancelled else 0


def _same_asides_and_titles(merged: Interactions, old: Interactions) -> bool:
    def content(log: Interactions) -> tuple[object, ...]:
        asides = [
            (one.fingerprint, one.events.fingerprint) if one else None for one in (log.rejected, log.returns)
        ]
        return asides, None if log.titles is None else log.titles.to_pylist()

    return content(merged) == content(old)
