"""The folder of results: the split, a plan for each study, and a file for each finished run."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from fuserec import files
from fuserec.errors import FuserecError
from fuserec.evaluation.figures import Hits

Json = dict[str, Any]
MARKER = "split.json"
TABLE_FILES = (".csv", ".svg", ".curves.csv")


class SplitRecord(TypedDict):
    """The data of every run in a folder."""

    train: str
    test: str
    """The fingerprints of the two logs."""
    split: str
    """How the test log was made, in words."""
    users: int
    items: int
    train_pairs: int
    test_pairs: int
    benchmark: str | None
    """Its name, if this is a known benchmark's split."""
    name: NotRequired[str | None]
    """What the user calls the data."""
    dates: NotRequired[str | None]
    """The days that the two logs cover, in words."""


class PlannedEntry(TypedDict):
    """A row of a study, and where its runs are stored."""

    label: str
    group: str
    value: float | None
    method: str
    """The name under which its published figures are listed."""
    runs: dict[str, str]
    """The key of each seed's run."""


class Plan(TypedDict):
    """All that a study's table needs, besides its runs."""

    study: str
    title: str
    ks: list[int]
    entries: list[PlannedEntry]
    include_seen: NotRequired[bool]
    earlier: NotRequired[int]
    """For a table that has given up its title to a later one: 1 for the first to do so, and so on."""


class Result(NamedTuple):
    """A finished run. Every metric at every k, for any group of users, follows from `hits`."""

    facts: Json
    hits: Hits


def key_of(identity: Json) -> str:
    """The name of the run whose model, data and seed are in `identity`."""
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]


def replaced_files(path: Path) -> list[Path]:
    """What a further study in the folder `path` may write over. Any table can take any title."""
    if not (path / MARKER).is_file():
        return []
    return [path / MARKER, path / "plans", path / "report.html", *path.glob("*.csv"), *path.glob("*.svg")]


class Folder:
    """An existing folder of results."""

    def __init__(self, path: Path) -> None:
        if not (path / MARKER).is_file():
            raise FuserecError(f"{path} is not a folder of results: `compare` and `study` make one.")
        self.path = path
        self.split: SplitRecord = _read(path / MARKER)

    @classmethod
    def for_split(cls, path: Path, split: SplitRecord) -> Folder:
        """Open or make the folder `path`, which may hold only results for this `split`."""
        files.check_folder(path, MARKER, "a folder of results")
        if not (path / MARKER).exists():
            _write(path / MARKER, split)
        folder = cls(path)
        if folder.split.get("train") != split["train"] or folder.split.get("test") != split["test"]:
            raise FuserecError(f"{path} holds results for other data or another split. Choose another name.")
        return folder

    def plans(self) -> list[Plan]:
        return [_read(path) for path in sorted(self.path.glob("plans/*.json"))]

    def save_plan(self, plan: Plan) -> None:
        """Store a `plan` under its title. Another table with that title is kept, under a numbered one."""
        plans = {one["title"]: one for one in self.plans()}
        for one in plans.values():
            if one.get("earlier") and one["title"].startswith(plan["title"]) and _same_table(one, plan):
                self._move_table(one["title"], None)  # it is the latest again
        last = plans.get(plan["title"])
        if last and not _same_table(last, plan) and self._has_runs(last):
            age = 1 + max(one.get("earlier", 0) for one in plans.values())
            titles = (f"{plan['title']}-{number}" for number in count(1))
            title = next(title for title in titles if title not in plans)
            _write(self._plan(title), last | {"title": title, "earlier": age})
            self._move_table(plan["title"], title)
        _write(self._plan(plan["title"]), plan)

    def _move_table(self, title: str, new_title: str | None) -> None:
        """Free a title, and give the table's files another or remove them."""
        for ending in TABLE_FILES:
            path = self.path / f"{title}{ending}"
            if new_title and path.exists():
                path.replace(self.path / f"{new_title}{ending}")
            path.unlink(missing_ok=True)
        self._plan(title).unlink()

    def _has_runs(self, plan: Plan) -> bool:
        return any(self.has(key) for entry in plan["entries"] for key in entry["runs"].values())

    def _plan(self, title: str) -> Path:
        return self.path / "plans" / f"{title}.json"

    def has(self, key: str) -> bool:
        return self._run(key).exists()

    def run_keys(self) -> list[str]:
        return sorted(path.stem for path in self.path.glob("runs/*.safetensors"))

    def load(self, key: str) -> Result | None:
        """The run with this `key`, if it has finished."""
        if not self.has(key):
            return None
        try:
            arrays, facts = files.read_arrays(self._run(key))
        except FuserecError as error:
            raise FuserecError(f"{error} Delete it, and that run will be repeated.") from None
        found, relevant = np.unpackbits(arrays["hits"], axis=1).astype(bool), arrays["relevant"]
        new_found = np.unpackbits(arrays.get("new_hits", 0 * arrays["hits"]), axis=1).astype(bool)
        new_relevant = arrays.get("new_relevant", 0 * relevant)
        return Result(facts, Hits(found, relevant, new_found, new_relevant, arrays["degrees"]))

    def save(self, key: str, result: Result) -> None:
        """Store a finished run's `result` under its `key`."""
        hits = result.hits
        arrays: Json = {
            "hits": np.packbits(hits.found, axis=1),
            "relevant": hits.relevant.astype(np.int32),
            "new_hits": np.packbits(hits.new_found, axis=1),
            "new_relevant": hits.new_relevant.astype(np.int32),
            "degrees": hits.degrees.astype(np.int32),
        }
        files.write_arrays(self._run(key), arrays, result.facts | {"data": self.split}, private=False)

    def _run(self, key: str) -> Path:
        return self.path / "runs" / f"{key}.safetensors"


def _same_table(first: Plan, second: Plan) -> bool:
    return (first["study"], first["ks"], first["entries"]) == (
        second["study"],
        second["ks"],
        second["entries"],
    )


def _read(path: Path) -> Any:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise FuserecError(f"{path} is damaged: {error}.") from None


def _write(path: Path, content: Mapping[str, object]) -> None:
    with files.replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=1) + "\n")
