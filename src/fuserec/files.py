"""Files that are either whole or absent, and that show damage."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from fuserec.errors import FuserecError


def check_writable(folder: Path) -> None:
    """Say before long work starts that its result could not be saved."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise FuserecError(f"Cannot write to {folder}: {existing} is not a writable folder.")


def check_folder(folder: Path, marker: str, what: str) -> None:
    """Refuse to write into a place that is neither new, nor empty, nor known by its `marker` file."""
    empty = folder.is_dir() and all(entry.name.startswith(".") for entry in folder.iterdir())
    if folder.exists() and not empty and not (folder / marker).is_file():
        raise FuserecError(f"{folder} exists and is not {what}. Choose another name.")
    check_writable(folder)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once it is complete and on disk."""
    import shutil
    import tempfile

    import psutil

    path.parent.mkdir(parents=True, exist_ok=True)
    for left in path.parent.glob(".partial-[0-9]*-*"):  # by a writer that was killed
        with suppress(ValueError):
            if not psutil.pid_exists(int(left.name.split("-")[1])):
                shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f".partial-{os.getpid()}-", dir=path.parent) as folder:
        partial = Path(folder, path.name)
        partial.touch()
        mode = (path if path.exists() else partial).stat().st_mode
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.chmod(mode)
        partial.replace(path)


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """For a write through `replacing`. On a full disk, a library's own error names no file."""
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise FuserecError(f"Could not write {path}, so it is as it was: {error}") from None


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], header: Mapping[str, Any]) -> None:
    """Write a safetensors file with a JSON header and a checksum."""
    whole, text = {name: np.ascontiguousarray(a) for name, a in arrays.items()}, json.dumps(header)
    with naming_failures(path), replacing(path) as partial:
        save_file(whole, partial, {"header": text, "crc32": _checksum(whole, text)})


def read_arrays(path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    try:
        # Not mapped, because a mapped file that is cut short while it is read kills the process.
        with safe_open(path, "numpy", backend="pread") as file:
            notes = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not a dict
    except (SafetensorError, TypeError) as error:
        raise FuserecError(f"{path} is damaged: {error}.") from None
    if notes.get("crc32") != _checksum(arrays, notes.get("header", "")):
        raise FuserecError(f"{path} is damaged: its checksum does not match.")
    return arrays, json.loads(notes["header"])


def _checksum(arrays: Mapping[str, NDArray[Any]], header: str) -> str:
    value = zlib.crc32(header.encode())
    for name, array in sorted(arrays.items()):
        value = zlib.crc32(array.data, zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), value))
    return f"{value:08x}"
