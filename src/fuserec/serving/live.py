"""The model being served, which follows the one on disk."""

import asyncio
import logging
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from fuserec.errors import FuserecError
from fuserec.ranking import index, load, storage
from fuserec.serving.answers import Answers

log = logging.getLogger("fuserec.serving")


class LiveModel:
    """A request reads `answers` once, so it sees one whole model however often that is swapped."""

    def __init__(self, folder: Path, approximate: float | None) -> None:
        self.folder, self._approximate, self._tried = folder, approximate, _stamp(folder)
        self.answers = self._load()
        self.saved_at, self.stale, self.reloads = self._tried[0], False, 0

    async def follow(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            await asyncio.to_thread(self.refresh)

    def refresh(self) -> None:
        # Stamped before it is read, so that a model which arrives in between is found next time.
        if (stamp := _stamp(self.folder)) == self._tried:
            return
        self._tried = stamp
        try:
            self.answers = self._load()
        except Exception as error:  # whatever is wrong with it, the old one still works
            self.stale = True
            log.error(
                "Keeping the old model. %s", error, exc_info=not isinstance(error, FuserecError | OSError)
            )
        else:
            self.saved_at, self.stale, self.reloads = stamp[0], False, self.reloads + 1
            log.info("Serving the new model in %s", self.folder)

    def _load(self) -> Answers:
        rec = load(self.folder)
        # NumPy puts its copies on huge pages, where a request's scattered reads are quicker.
        rec = replace(rec, scorer=deepcopy(rec.scorer))
        if self._approximate is not None:
            rec = rec.indexed(self._approximate)
            log.info(index.describe(rec.index))
        return Answers(rec)


def _stamp(folder: Path) -> tuple[float, ...]:
    try:
        file = (folder / storage.FILE).stat()
    except OSError:
        return (0.0,)
    return file.st_mtime, file.st_ctime_ns, file.st_ino, file.st_size
