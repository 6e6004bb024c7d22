"""The state of one training on disk. Each process keeps its own columns."""

import hashlib
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from fuserec import files
from fuserec.errors import FuserecError
from fuserec.training.distributed import ProcessGroup
from fuserec.training.run import Run

Arrays = Mapping[str, NDArray[Any]]


class Checkpoints:
    """The files of one training, in a folder that others may share.

    Args:
        folder: Where the files go.
        identity: Names the data and the settings, so that no other training resumes from these files.
        run: The seed, the device and the other options of the fit.
        group: The processes that train together.
    """

    def __init__(self, folder: Path, identity: str, run: Run, group: ProcessGroup) -> None:
        digest = hashlib.sha256(f"{identity} {run.seed} {run.kernels} {group.size}".encode()).hexdigest()
        self._folder = folder
        self._prefix = f"{digest[:16]}-rank{group.rank}-step"
        self._run = run
        self._group = group
        self._saved = time.monotonic()

    def due(self, finished: bool) -> bool:
        """Whether it is time to save.

        Args:
            finished: Whether training is over. It is then kept sooner, because a later stage of the same fit
                may be killed.
        """
        pause = self._run.checkpoint_seconds / (2 if finished else 1)
        return self._group.least(time.monotonic() - self._saved) >= pause

    def save(self, step: int, arrays: Arrays, notes: Mapping[str, Any]) -> None:
        """Write a checkpoint, and delete the earlier ones.

        Args:
            step: The steps taken so far.
            arrays: The parameters and their moments.
            notes: Anything else that JSON can hold.
        """
        files.write_arrays(self._path(step), arrays, notes)
        self._group.barrier()  # the older files go only once every process has written the new one
        for other in self._steps() - {step}:
            self._path(other).unlink()
        self._saved = time.monotonic()

    def load(self) -> tuple[int, Arrays, dict[str, Any]] | None:
        """The latest step that every process has."""
        step = int(self._group.least(max(self._steps(), default=0)))
        if not step:
            return None
        try:
            arrays, notes = files.read_arrays(self._path(step))
        except (FuserecError, OSError) as error:
            raise FuserecError(f"Cannot resume, so run again without --resume. {error}") from None
        return step, arrays, notes

    def _steps(self) -> set[int]:
        return {int(path.stem.removeprefix(self._prefix)) for path in self._folder.glob(f"{self._prefix}*")}

    def _path(self, step: int) -> Path:
        return self._folder / f"{self._prefix}{step}.safetensors"
