"""Files that are either whole or absent, that show damage, and that have one writer at a time."""

import errno
import json
import os
import shutil
import stat
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from fuserec import packing, progress
from fuserec.errors import FuserecError

MODEL_FILE = "fuserec.safetensors"
CHECKPOINTS = ".checkpoints"  # inside the model's folder, which may be the only place that is writable
_LOCK_FILE = ".lock"
_POLL_SECONDS = 0.1
_held: set[tuple[int, int, Path]] = set()  # the process, thread and folder of each lock


def check_writable(folder: Path) -> None:
    """Say before long work starts that its result could not be saved in `folder`."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise FuserecError(f"Cannot write to {folder}: {existing} is not a writable folder.")


def check_folder(folder: Path, marker: str, what: str) -> None:
    """Refuse to write into a place that is neither new, nor empty, nor of our own making.

    Args:
        folder: The place.
        marker: The name of a file that every such folder holds.
        what: Its kind, for the message.
    """
    empty = folder.is_dir() and all(entry.name.startswith(".") for entry in folder.iterdir())
    if folder.exists() and not empty and not (folder / marker).is_file():
        raise FuserecError(f"{folder} exists and is not {what}. Choose another name.")
    check_writable(folder)


def check_model_folder(folder: Path) -> None:
    """Refuse a `folder` that holds something other than a model, or that cannot be written."""
    check_folder(folder, MODEL_FILE, "a fuserec model")


@contextmanager
def lock(path: str | os.PathLike[str]) -> Iterator[None]:
    """Keep other writers from a model. Hold it from `load` to `save`, so that no other update is lost.

    It waits for its turn, and says so. The thread that holds it may take it again, as `save` does. Readers
    need no lock.

    Args:
        path: The model's folder, which need not exist yet.
    """
    check_model_folder(Path(path))
    folder = Path(path).resolve()
    holder = os.getpid(), threading.get_ident(), folder
    if holder in _held:
        yield
        return
    with _exclusive(folder):
        _held.add(holder)
        try:
            for left in folder.glob(f"{_partial_prefix(MODEL_FILE)}*"):  # by a writer that was killed
                shutil.rmtree(left, ignore_errors=True)
            yield
        finally:
            _held.remove(holder)


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    """The lock file is inside the folder, which may be the only place that is writable."""
    from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

    made = _make_folder(folder, private=True)
    writers = folder.stat().st_mode & 0o022
    mode = 0o600 | writers | writers << 1  # open to those who may replace the model, and to nobody else
    file_lock: BaseFileLock = FileLock(folder / _LOCK_FILE, mode=mode)
    waiting = False
    try:
        while not file_lock.is_locked:
            made = _make_folder(folder, private=True) or made  # a first save that failed takes it away
            try:
                file_lock.acquire(timeout=0)
            except Timeout:  # which is an OSError
                if not waiting:
                    progress.say(f"Waiting for another writer of this model, who holds {file_lock.lock_file}")
                waiting = True
                time.sleep(_POLL_SECONDS)
            except OSError as error:
                # filelock itself falls back on ENOSYS, but NFS and SMB have other ways of lacking flock.
                if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP) or type(file_lock) is SoftFileLock:
                    raise
                file_lock = SoftFileLock(folder / f"{_LOCK_FILE}.soft", mode=0o644)
        _copy_owner(folder.stat(), Path(file_lock.lock_file))  # or one run as root would shut the owner out
        yield
    finally:
        # Beside a model the file stays, so that all who wait for it have the same one.
        if file_lock.is_locked and not (folder / MODEL_FILE).exists():
            with suppress(OSError):
                (folder / _LOCK_FILE).unlink()
        file_lock.release()
        _remove_empty(made)


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once it is complete and on disk.

    Args:
        path: The file. One that exists keeps its mode, and its owner and group where that is allowed.
        private: Close a new file, and a new folder for it, to everyone else.
    """
    made = _make_folder(path.parent, private)
    try:
        # Only its owner can enter a temporary folder, so nobody sees the file before it has its mode.
        with tempfile.TemporaryDirectory(prefix=_partial_prefix(path.name), dir=path.parent) as folder:
            partial = Path(folder, path.name)
            partial.touch(0o600 if private else 0o666)
            before = (path if path.exists() else partial).stat()
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            _copy_owner(before, partial)
            partial.chmod(stat.S_IMODE(before.st_mode))
            partial.replace(path)
    except BaseException:
        _remove_empty(made)
        raise


def _partial_prefix(name: str) -> str:
    return f".partial-{name[:32]}-"


def _make_folder(folder: Path, private: bool) -> list[Path]:
    """Returns the folders that were missing, the innermost first."""
    missing = [place for place in (folder, *folder.parents) if not place.exists()]
    folder.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    return missing


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def _copy_owner(source: os.stat_result, path: Path) -> None:
    """Any member may set the group, but only root the owner. Windows has neither."""
    with suppress(OSError, AttributeError):
        os.chown(path, -1, source.st_gid, follow_symlinks=False)
        os.chown(path, source.st_uid, -1, follow_symlinks=False)


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """For a write to `path` through `replacing`. On a full disk, a library's own error names no file."""
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise FuserecError(f"Could not write {path}, so it is as it was: {error}") from None


def write_arrays(
    path: Path, arrays: Mapping[str, NDArray[Any]], header: Mapping[str, Any], private: bool = True
) -> None:
    """Write a safetensors file with a checksum. Any array that fits in half its bytes is stored so.

    Args:
        path: The file.
        arrays: Its arrays, by name.
        header: Anything that JSON can hold.
        private: As for `replacing`. Models and checkpoints hold what users did, so this is the default.
    """
    contiguous = dict(packing.packed(name, np.ascontiguousarray(array)) for name, array in arrays.items())
    text = json.dumps(header)
    with naming_failures(path), replacing(path, private) as partial:
        save_file(contiguous, partial, {"header": text, "crc32": _checksum(contiguous, text)})


def read_arrays(path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The arrays and the header that `write_arrays` put in `path`."""
    try:
        # Not mapped, because a mapped file that is cut short while it is read kills the process.
        with safe_open(path, "numpy", backend="pread") as file:
            notes = file.metadata() or {}
            stored = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not a dict
    except (SafetensorError, TypeError) as error:
        raise FuserecError(f"{path} is damaged: {error}.") from None
    if notes.get("crc32") != _checksum(stored, notes.get("header", "")):
        raise FuserecError(f"{path} is damaged: its checksum does not match.")
    # NumPy puts its own copies on huge pages, where a request's scattered reads are 8% quicker.
    arrays = dict(packing.unpacked(name, stored.pop(name)) for name in list(stored))
    return arrays, json.loads(notes["header"])


def _checksum(arrays: Mapping[str, NDArray[Any]], header: str) -> str:
    value = zlib.crc32(header.encode())
    for name, array in sorted(arrays.items()):
        value = zlib.crc32(array.data, zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), value))
    return f"{value:08x}"
