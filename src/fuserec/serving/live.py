"""The model being served, which follows the one on disk."""

import asyncio
import logging
from pathlib import Path
from typing import NamedTuple

from fuserec.errors import FuserecError
from fuserec.ranking import index, load, storage
from fuserec.serving.answers import Answers

MOST_LOOKS_BETWEEN_RETRIES = 60

log = logging.getLogger("fuserec.serving")


class LiveModel:
    """A request reads `answers` once, so it sees one whole model however often that is swapped."""

    def __init__(self, folder: Path, approximate: float | None, reload_seconds: float = 1.0) -> None:
        """
        Args:
            folder: That of a saved model.
            approximate: The recall of an index, or None for exact search.
            reload_seconds: The pause between looks at the folder.
        """
        self.folder = folder
        self.reload_seconds = reload_seconds
        self._approximate = approximate
        self._tried = _stamp(folder)
        self._retry_after = 1  # looks between attempts at a file that failed
        self._looks = 0  # since the last attempt
        self.answers = self._load()
        self.saved_at = self._tried.modified
        self.stale = False
        self.reloads = 0

    async def follow(self) -> None:
        """Refresh until cancelled."""
        while True:
            await asyncio.sleep(self.reload_seconds)
            await asyncio.to_thread(self.refresh)

    def refresh(self) -> None:
        """Load a new file. One that failed is tried again, less and less often, as its cause may pass."""
        # Stamped before it is read, so that a model which arrives in between is found next time.
        stamp = _stamp(self.folder)
        self._looks += 1
        if stamp != self._tried:
            self._retry_after = 1
        elif self.stale and self._looks >= self._retry_after:
            self._retry_after = min(2 * self._retry_after, MOST_LOOKS_BETWEEN_RETRIES)
        else:
            return
        self._tried = stamp
        self._looks = 0
        try:
            self.answers = self._load()
        except Exception as error:  # whatever is wrong with it, the old one still works
            self.stale = True
            unexpected = not isinstance(error, FuserecError | OSError)
            log.error("Keeping the old model. %s", error, exc_info=unexpected)
        else:
            self.saved_at = stamp.modified
            self.stale = False
            self.reloads += 1
            log.info("Serving the new model in %s", self.folder)

    def _load(self) -> Answers:
        rec = load(self.folder)
        if self._approximate is not None:
            rec = rec.indexed(self._approximate)
            log.info(index.describe(rec.index))
        return Answers(rec)


class _Stamp(NamedTuple):
    """What tells one model's file from the next. All zeros stand for no file."""

    modified: float = 0.0
    changed: int = 0
    inode: int = 0
    size: int = 0


def _stamp(folder: Path) -> _Stamp:
    try:
        file = (folder / storage.FILE).stat()
    except OSError:
        return _Stamp()
    return _Stamp(file.st_mtime, file.st_ctime_ns, file.st_ino, file.st_size)
