"""The check that a command does not write over what it reads."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fuserec.errors import FuserecError


class _FileId(NamedTuple):
    """The same under every name of a file, links included."""

    device: int
    inode: int


def protect(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Refuse to go on if an output is one of the inputs. Call it before any work.

    Args:
        inputs: What the command reads. A folder stands for every file in it, and None for nothing.
        outputs: What it replaces or removes, in the same way.
    """
    written = {_id_of(file.stat()): file for file in _files(outputs)}
    if not written:
        return
    for name, file_id in _sources(inputs):
        if file_id in written:
            raise FuserecError(
                f"Cannot write to {written[file_id]}: this command reads it, as {name}. Choose another name."
            )


def _sources(inputs: Iterable[Path | None]) -> Iterator[tuple[str, _FileId]]:
    for path in filter(None, inputs):
        if path == Path("-"):
            with suppress(OSError, ValueError, AttributeError):  # it need not be a file, or even open
                yield "standard input", _id_of(os.fstat(sys.stdin.fileno()))
        # The reader of logs expands a ~ itself. Path's way of doing so can raise.
        for file in _files({path, Path(os.path.expanduser(path))}):  # noqa: PTH111
            yield str(file), _id_of(file.stat())


def _files(paths: Iterable[Path | None]) -> Iterator[Path]:
    for path in filter(None, paths):
        # Unlike Path's, these tests never raise, which leaves a bad path to its reader's own message.
        yield from filter(os.path.isfile, path.rglob("*") if os.path.isdir(path) else [path])  # noqa: PTH112


def _id_of(status: os.stat_result) -> _FileId:
    return _FileId(status.st_dev, status.st_ino)
