"""The folder of results: the split, a plan for each study, and a file for each finished run."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np

from fuserec import files
from fuserec.arrays import Ints, Mask
from fuserec.errors import FuserecError

Json = dict[str, Any]
MARKER = "split.json"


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


class Result(NamedTuple):
    """A finished run. Every metric at every k, for any group of users, follows from `hits`."""

    facts: Json
    hits: Mask
    """For each scored user and rank, whether the item there is one of their test items."""
    relevant: Ints
    degrees: Ints
    """How many test items and how many training items each has."""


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
        _write(self.path / "plans" / f"{plan['title']}.json", plan)

    def run_keys(self) -> list[str]:
        return sorted(path.stem for path in self.path.glob("runs/*.safetensors"))

    def load(self, key: str) -> Result | None:
        """The run with this `key`, if it has finished."""
        if not self._run(key).exists():
            return None
        try:
            arrays, facts = files.read_arrays(self._run(key))
        except FuserecError as error:
            raise FuserecError(f"{error} Delete it, and that run will be repeated.") from None
        hits = np.unpackbits(arrays["hits"], axis=1).astype(bool)
        return Result(facts, hits, arrays["relevant"], arrays["degrees"])

    def save(self, key: str, result: Result) -> None:
        """Store a finished run's `result` under its `key`."""
        arrays: Json = {
            "hits": np.packbits(result.hits, axis=1),
            "relevant": result.relevant.astype(np.int32),
            "degrees": result.degrees.astype(np.int32),
        }
        files.write_arrays(self._run(key), arrays, result.facts | {"data": self.split}, private=False)

    def _run(self, key: str) -> Path:
        return self.path / "runs" / f"{key}.safetensors"


def _read(path: Path) -> Any:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise FuserecError(f"{path} is damaged: {error}.") from None


def _write(path: Path, content: Mapping[str, object]) -> None:
    with files.replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=1) + "\n")
