"""The folder of results: the split, a plan for each study, and a file for each finished run."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fuserec import files
from fuserec.arrays import Ints, Mask
from fuserec.errors import FuserecError

Json = dict[str, Any]
MARKER = "split.json"


class Result(NamedTuple):
    """A finished run. Every metric at every k, for any group of users, follows from `hits`."""

    facts: Json
    hits: Mask
    """For each scored user and rank, whether the item there is one of their test items."""
    relevant: Ints
    degrees: Ints
    """How many test items and how many training items each has."""


def key_of(identity: Json) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]


def replaced_files(path: Path) -> list[Path]:
    """What a further study in the folder `path` may write over. Any table can take any title."""
    if not (path / MARKER).is_file():
        return []
    return [path / MARKER, path / "plans", path / "report.html", *path.glob("*.csv"), *path.glob("*.svg")]


class Folder:
    def __init__(self, path: Path) -> None:
        if not (path / MARKER).is_file():
            raise FuserecError(f"{path} is not a folder of results: `compare` and `study` make one.")
        self.path, self.split = path, _read(path / MARKER)

    @classmethod
    def for_split(cls, path: Path, split: Json) -> Folder:
        files.check_folder(path, MARKER, "a folder of results")
        if not (path / MARKER).exists():
            _write(path / MARKER, split)
        folder = cls(path)
        if any(folder.split.get(part) != split[part] for part in ("train", "test")):
            raise FuserecError(f"{path} holds results for other data or another split. Choose another name.")
        return folder

    def plans(self) -> list[Json]:
        return [_read(path) for path in sorted(self.path.glob("plans/*.json"))]

    def save_plan(self, plan: Json) -> None:
        _write(self.path / "plans" / f"{plan['title']}.json", plan)

    def keys(self) -> list[str]:
        return sorted(path.stem for path in self.path.glob("runs/*.safetensors"))

    def load(self, key: str) -> Result | None:
        if not self._run(key).exists():
            return None
        try:
            arrays, facts = files.read_arrays(self._run(key))
        except FuserecError as error:
            raise FuserecError(f"{error} Delete it, and that run will be repeated.") from None
        hits = np.unpackbits(arrays["hits"], axis=1).astype(bool)
        return Result(facts, hits, arrays["relevant"], arrays["degrees"])

    def save(self, key: str, result: Result) -> None:
        counts = {"relevant": result.relevant.astype(np.int32), "degrees": result.degrees.astype(np.int32)}
        arrays: Json = {"hits": np.packbits(result.hits, axis=1), **counts}
        files.write_arrays(self._run(key), arrays, result.facts | {"data": self.split}, private=False)

    def _run(self, key: str) -> Path:
        return self.path / "runs" / f"{key}.safetensors"


def _read(path: Path) -> Json:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise FuserecError(f"{path} is damaged: {error}.") from None


def _write(path: Path, content: Json) -> None:
    with files.replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=1) + "\n")
