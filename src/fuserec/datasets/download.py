"""Fetch a public benchmark, and check it against the ids that git has for its files."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from fuserec import files, progress
from fuserec.datasets.known import BENCHMARKS
from fuserec.errors import FuserecError

GITHUB = "https://raw.githubusercontent.com"
NAMES = "train.txt", "test.txt"
LARGEST = 64 << 20  # several times the largest benchmark
PATIENCE_SECONDS = 30.0


def download(name: str, folder: Path | str, mirror: str = GITHUB) -> list[Path]:
    """Put a benchmark's training and test files into a folder. A file appears only once it is checked.

    Args:
        mirror: A server that has the files at the same paths.
    """
    known = BENCHMARKS.get(name)
    if known is None:
        raise FuserecError(f"There is no data set {name!r}. Choose from: {', '.join(BENCHMARKS)}.")
    if not mirror.startswith(("http://", "https://")):
        raise FuserecError(f"A mirror starts with http:// or https://, and {mirror!r} does not.")
    files.check_writable(Path(folder))
    wanted = {Path(folder, file): blob for file, blob in zip(NAMES, known.blobs, strict=True)}
    for path, blob in wanted.items():
        if path.exists() and (path.stat().st_size > LARGEST or blob_id(path.read_bytes()) != blob):
            raise FuserecError(f"{path} exists and is not {name}'s. Remove it, or choose another folder.")
    for path, blob in wanted.items():
        if not path.exists():
            url = f"{mirror.rstrip('/')}/{known.folder}/{path.name}"
            content = _fetch(url)
            if blob_id(content) != blob:
                raise FuserecError(f"{url} does not match its checksum, so it was not saved. Try again.")
            with files.replacing(path) as partial:
                partial.write_bytes(content)
    return list(wanted)


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def _fetch(url: str) -> bytes:
    content = bytearray()
    try:
        with (
            urlopen(url, timeout=PATIENCE_SECONDS) as reply,
            progress.bar(Path(url).name, reply.length or 0, "B") as bar,
        ):
            while piece := reply.read(1 << 16):
                content += piece
                bar.update(len(piece))
                if len(content) > LARGEST:
                    raise FuserecError(f"{url} is over {LARGEST:,} bytes, so it is not the benchmark.")
    except (OSError, HTTPException, ValueError) as error:
        raise FuserecError(f"Could not download {url}: {getattr(error, 'reason', error)}.") from None
    return bytes(content)
