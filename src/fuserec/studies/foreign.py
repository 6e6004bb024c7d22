"""Another system's lists as a row of a comparison."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.evaluation import Holdout
from fuserec.evaluation.figures import Hits
from fuserec.evaluation.foreign import ForeignLists
from fuserec.studies.folder import Json, PlannedEntry, Result, key_of
from fuserec.studies.protocol import file_names


class ScoredLists(NamedTuple):
    row: PlannedEntry
    key: str
    result: Result


class System(NamedTuple):
    label: str
    source: Any
    options: Mapping[str, Any]

    def scored(self, train: Interactions, test: Interactions, holdout: Holdout, ks: list[int]) -> ScoredLists:
        """Its row and its one run, at the lengths `ks`, for the `holdout` of the `train` and `test` logs."""
        depth = int(max(ks))
        theirs = ForeignLists.read(self.source, train, test, holdout, depth, **self.options)
        if theirs.longest < min(ks):
            raise FuserecError(
                f"The lists of {self.label} have at most {theirs.longest} items, so a longer list would win "
                f"by its length. Pass -k {theirs.longest}."
            )
        hits = Hits.of(holdout, theirs.lists(np.arange(len(holdout)), depth))
        facts: Json = {"model": self.label, "settings": {"preset": None}, "depth": depth}
        facts |= {"seed": None, "epoch_chosen": None, "hardware": "", "kernels": None}
        facts |= {"longest": theirs.longest, "flaws": theirs.flaws}
        key = key_of(facts | {"hits": hashlib.sha256(b"".join(part.tobytes() for part in hits)).hexdigest()})
        row = PlannedEntry(label=self.label, group="", value=None, method="", runs={"0": key})
        return ScoredLists(row, key, Result(facts, hits))


def systems(lists: Any, options: Mapping[str, Any]) -> list[System]:
    """What `compare` was given as `lists`, each to be read with these `options`."""
    if isinstance(lists, Mapping):
        return [System(str(label), source, options) for label, source in lists.items()]
    sources = lists if isinstance(lists, list | tuple) else [] if lists is None else [lists]
    if options and not sources:
        raise FuserecError("The options for reading lists go with --lists.")
    names = [file_names(source) for source in sources]
    found = []
    for number, (name, source) in enumerate(zip(names, sources, strict=True), 1):
        if name is None:
            name = f"lists {number}" if len(sources) > 1 else "lists"
        elif names.count(name) > 1 and isinstance(source, str | os.PathLike):
            name = os.fspath(source)
        found.append(System(name, source, options))
    return found
