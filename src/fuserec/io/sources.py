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

from fuserec.data.arrow import text_scalar
from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io import formats
from fuserec.io.escaping import printable
from fuserec.io.formats import columnar
from fuserec.io.header import Request
from fuserec.io.table import Parse, Piece, Table, shorten

# Files are known by their first bytes, since a pipe has no name and a download often has the wrong one.
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException, UnicodeError)


def tables(source: Any, request: Request) -> Iterator[Table]:
    """The tables in a source. Each stays open until the next is asked for.

    Args:
        source: Anything that `fuserec.read` takes.
        request: The options, and how a header is known.
    """
    if isinstance(source, list | tuple) and not any(isinstance(part, list | tuple) for part in source):
        for part in source:
            yield from tables(part, request)
        return
    if not isinstance(source, str | os.PathLike):
        yield columnar.open_object(source)
        return
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's way can raise
    if path == Path("-"):
        yield from _in_file(sys.stdin.buffer, "standard input", request)
    elif os.path.isdir(path):  # noqa: PTH112 - likewise
        yield from _in_folder(path, request)
    else:
        yield from _at_path(path, request, is_part=False)


def _in_folder(folder: Path, request: Request) -> Iterator[Table]:
    files = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    for part in _parts(files, str(folder), lambda train: f"Pass {folder / train} instead."):
        for table in _at_path(folder / part, request, is_part=True):
            yield _with_partition(table, part)


def _in_archive(archive: zipfile.ZipFile, name: str, request: Request) -> Iterator[Table]:
    files = {PurePath(member): member for member in sorted(archive.namelist()) if not member.endswith("/")}
    for part in _parts(list(files), name, lambda train: f"Unpack it, and pass {train}."):
        if part.suffix.lower() == ".zip":
            raise FuserecError(f"{name} holds another archive, {str(part)!r}: unpack it first.")
        try:
            file = archive.open(files[part])
        except RuntimeError as error:  # a password, or a rare compression method
            raise FuserecError(f"Cannot unpack {name}: {error}.") from None
        for table in _in_file(file, f"{name}/{printable(str(part))}", request, is_part=True):
            yield _with_partition(table, part)


def _parts(files: Sequence[PurePath], name: str, advice: Callable[[PurePath], str]) -> list[PurePath]:
    for file in files:
        if found := re.search(r"_delta_log|\.hoodie|[^/]*\.metadata\.json$", file.as_posix()):
            raise FuserecError(
                f"{name} is a Delta, Hudi or Iceberg table, and {shorten(found[0])} says which of its files "
                "count. Export it, or read it in Python: fuserec.read(DeltaTable(path).to_pyarrow_table())."
            )
    parts = list(filter(_is_part, files))
    train = _training_part(parts)
    if train is not None:
        raise FuserecError(f"{name} holds a training part and a test part. {advice(train)}")
    return parts


def _with_partition(table: Table, part: PurePath) -> Table:
    """With a column for each folder such as `date=2024-03-10` above the file."""
    names = [folder.partition("=")[0] for folder in part.parent.parts if "=" in folder]
    names = [name for name in dict.fromkeys(names) if name not in (table.header or ())]
    if not names:
        return table
    from pyarrow import dataset

    hive = dataset.partitioning(pa.schema([(name, pa.string()) for name in names]), flavor="hive")
    found = dataset.get_partition_keys(hive.parse(f"/{part.as_posix()}"))
    values = [found.get(name) or "" for name in names]

    def widened(parse: Parse, positions: Sequence[int]) -> Piece:
        own, where = parse()
        added = [pa.repeat(text_scalar(value), len(own[0])) for value in values]
        read = iter(own)
        return Piece([next(read) if n < table.width else added[n - table.width] for n in positions], where)

    def load(positions: Sequence[int]) -> Iterator[Parse]:
        for parse in table.load([n for n in positions if n < table.width] or [0]):
            yield partial(widened, parse, positions)

    sample = [[*row, *values] for row in table.sample]
    return table._replace(header=table.header and [*table.header, *names], sample=sample, load=load)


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
        file, start = _decompressed(file, request)
        if start.startswith(formats.ZIP):
            archive = zipfile.ZipFile(file)
            if not any(member.startswith("xl/workbook.") for member in archive.namelist()):
                yield from _in_archive(archive, name, request)
                return
            file.seek(0)
        found = formats.open_tables(file, start, name, request)
        # A job that writes parts may leave some empty.
        if not found and not is_part and not _may_be_blank(request.like):
            raise FuserecError(f"{name} is empty.")
        for table in found:
            yield table._replace(load=partial(_load, table))


def _decompressed(file: Any, request: Request) -> tuple[IO[bytes], bytes]:
    """The content, and its first bytes."""
    if not hasattr(file, "peek"):
        file = io.BufferedReader(file)
    can_seek = file.seekable() and not isinstance(file, zipfile.ZipExtFile)
    for magic, decompress in _COMPRESSIONS.items():
        if re.match(magic, file.peek(8)):
            file = decompress(file)
            can_seek = False
            break
    start = file.peek(8)
    if formats.needs_seeking(start, request) and not can_seek:
        file = io.BytesIO(file.read())
    return file, start


def _may_be_blank(like: Reading) -> bool:
    """A quiet day leaves a blank file where the log has no header line. Elsewhere an export has failed."""
    return like.get("format") in ("jsonl", "adjacency") or not any(like.get("columns", ["unknown"]))


def _load(table: Table, positions: Sequence[int]) -> Iterator[Parse]:
    with _damage(table.name):
        yield from table.load(positions)


@contextmanager
def _damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise FuserecError(f"{name} is cut short or damaged: {' '.join(str(error).split())}") from None
