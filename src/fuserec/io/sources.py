"""From what the user names to the tables in it: files, folders, archives, pipes and objects."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.escaping import printable
from fuserec.io.formats import columnar, open_text, workbook
from fuserec.io.header import Request
from fuserec.io.table import Parse, Table

# Files are known by their first bytes, since a pipe has no name and a download often has the wrong one.
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
}
_PARQUET, _ZIP, _XLS = b"PAR1\x15", (b"PK\x03\x04", b"PK\x05\x06"), b"\xd0\xcf\x11\xe0"
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException, UnicodeError)


def tables(source: Any, request: Request) -> Iterator[Table]:
    """Each table stays open until the next is asked for."""
    if isinstance(source, list | tuple) and not any(isinstance(part, list | tuple) for part in source):
        for part in source:
            yield from tables(part, request)
    elif not isinstance(source, str | os.PathLike):
        yield columnar.open_object(source)
    elif (path := Path(os.path.expanduser(source))) == Path("-"):  # noqa: PTH111 - Path's way can raise
        yield from _in_file(sys.stdin.buffer, "standard input", request)
    elif os.path.isdir(path):  # noqa: PTH112 - likewise
        parts = [part for part in sorted(path.rglob("*")) if _is_part(part.relative_to(path))]
        parts = [part for part in parts if part.is_file()]
        train = _training_part([part.relative_to(path) for part in parts])
        if train is not None:
            raise FuserecError(f"{path} holds a training part and a test part. Pass {path / train} instead.")
        for part in parts:
            yield from _at_path(part, request, is_part=True)
    else:
        yield from _at_path(path, request, is_part=False)


def _is_part(path: PurePath) -> bool:
    """Not a hidden file, a marker such as Spark's _SUCCESS, Excel's lock file or a read-me."""
    return not any(name.lower().startswith((".", "_", "~$", "readme")) for name in path.parts)


def _training_part(parts: Sequence[PurePath]) -> PurePath | None:
    """The file or folder to learn from, if there is also one to test on."""
    found: dict[str, PurePath] = {}
    for part in parts:
        for place in (part, *part.parents):
            sides = {"train", "test"} & set(re.split(r"ing\b|[^a-z]", place.name.lower()))
            if len(sides) == 1:
                found.setdefault(sides.pop(), place)
                break
    return found["train"] if len(found) == 2 else None


def _at_path(path: Path, request: Request, is_part: bool) -> Iterator[Table]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise FuserecError(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        yield from _in_file(file, printable(str(path)), request, is_part)


def _in_file(file: Any, name: str, request: Request, is_part: bool = False) -> Iterator[Table]:
    with _damage(name):
        file = file if hasattr(file, "peek") else io.BufferedReader(file)
        streamed = (is_part and isinstance(file, zipfile.ZipExtFile)) or not file.seekable()
        for magic, decompress in _COMPRESSIONS.items():
            if re.match(magic, file.peek(8)):
                file, streamed = decompress(file), True
                break
        start, kind = file.peek(8), request.options.format
        if start.startswith((_PARQUET, *_ZIP, _XLS)) or kind in ("parquet", "xlsx"):
            file = io.BytesIO(file.read()) if streamed else file  # their index is at the end
            found = _in_container(file, start, name, request)
        elif table := open_text(file, name, request):
            found = iter([table])
        elif is_part or _may_be_blank(request.like):  # a job that writes parts may leave some empty
            return
        else:
            raise FuserecError(f"{name} is empty.")
        for table in found:
            yield table._replace(load=partial(_load, table))


def _may_be_blank(like: Reading) -> bool:
    """A quiet day leaves a blank file where the log has no header line. Elsewhere an export has failed."""
    return like.get("format") in ("jsonl", "adjacency") or not any(like.get("columns", ["unknown"]))


def _in_container(file: IO[bytes], start: bytes, name: str, request: Request) -> Iterator[Table]:
    if start.startswith(_ZIP):
        archive = zipfile.ZipFile(file)
        if not any(member.startswith("xl/workbook.") for member in archive.namelist()):
            train = _training_part([PurePath(member) for member in archive.namelist()])
            if train is not None:
                raise FuserecError(
                    f"{name} holds a training part and a test part. Unpack it, and pass {train} instead."
                )
            for member in sorted(archive.namelist()):
                if member.lower().endswith(".zip"):
                    raise FuserecError(f"{name} holds another archive, {member!r}: unpack it first.")
                if _is_part(PurePath(member)) and not member.endswith("/"):
                    yield from _in_file(
                        _member(archive, member, name), f"{name}/{printable(member)}", request, True
                    )
            return
    elif start.startswith(_PARQUET) or request.options.format == "parquet":
        yield columnar.open_parquet(file, name)
        return
    file.seek(0)
    yield from workbook.open_sheets(file.read(), name, request)


def _member(archive: zipfile.ZipFile, member: str, name: str) -> IO[bytes]:
    try:
        return archive.open(member)
    except RuntimeError as error:  # a password, or a rare compression method
        raise FuserecError(f"Cannot unpack {name}: {error}.") from None


def _load(table: Table, positions: Sequence[int]) -> Iterator[Parse]:
    with _damage(table.name):
        yield from table.load(positions)


@contextmanager
def _damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise FuserecError(f"{name} is cut short or damaged: {' '.join(str(error).split())}") from None
