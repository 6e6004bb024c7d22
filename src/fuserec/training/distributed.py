"""Several processes, each owning some columns of every vector.

Propagation treats columns independently, so only a step's rows are ever exchanged. With one process, every
exchange is the identity.
"""

import atexit
import hashlib
import os
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from fuserec.arrays import Floats
from fuserec.errors import FuserecError
from fuserec.training.run import rank_and_size

TIMEOUT = timedelta(minutes=30)  # for a process that has gone silent; one that has died is seen at once
ROWS_A_MESSAGE = 1 << 16
T = TypeVar("T")


def own_device(device: str) -> str:
    """Under torchrun, each process takes the card of its local rank.

    Args:
        device: The name that the user gave.
    """
    _, processes = rank_and_size()
    any_card = device == "cuda" or (device == "auto" and torch.cuda.is_available())
    if processes > 1 and any_card:
        return f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    return device


class ProcessGroup:
    """The processes that train one model, and the exchanges between them.

    Args:
        device: This process's own.
        half: Whether a step's rows travel in bfloat16, as the layers that they come from are kept.
    """

    def __init__(self, device: torch.device, half: bool = False) -> None:
        self.device = device
        self._wire_type = torch.bfloat16 if half else torch.float32
        self.rank, self.size = rank_and_size()
        if self.size > 1 and not dist.is_initialized():
            try:
                has_nccl = torch.cuda.is_available() and dist.is_nccl_available()
                dist.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo", timeout=TIMEOUT)
            except (RuntimeError, ValueError) as error:
                raise FuserecError(
                    f"WORLD_SIZE is {self.size}, but process {self.rank} could not join the others. "
                    f"Start them with torchrun, or unset WORLD_SIZE and RANK to train alone. ({error})"
                ) from None
            atexit.register(dist.destroy_process_group)

    @classmethod
    def of_hosts(cls) -> "ProcessGroup":
        """For exchanges between the processes' main memories."""
        return cls(torch.device("cpu"))

    def columns(self, dim: int) -> slice:
        """The columns that this process owns.

        Args:
            dim: The length of a whole vector.
        """
        if dim % self.size:
            raise FuserecError(f"{self.size} processes cannot share {dim} columns equally: change dim.")
        return slice(self.rank * dim // self.size, (self.rank + 1) * dim // self.size)

    def to_rows(self, columns: Tensor) -> Tensor:
        """From our columns of each process's rows, stacked, to all columns of our own rows.

        Args:
            columns: Shape (processes, ..., own columns).
        """
        if self.size == 1:
            return columns[0]
        rows = columns.new_empty(*columns.shape[1:-1], self.size, columns.shape[-1])
        rows.movedim(-2, 0).copy_(self._all_to_all(columns))
        return rows.flatten(-2)

    def to_columns(self, rows: Tensor) -> Tensor:
        """The inverse of `to_rows`, in the type that it travelled in.

        Args:
            rows: Shape (..., dim).
        """
        columns = rows.unflatten(-1, (self.size, -1)).movedim(-2, 0)
        return columns if self.size == 1 else self._all_to_all(columns)

    def collect(self, columns: Tensor) -> Floats:
        """Everyone's columns side by side on the host. They come in blocks, so no device holds the whole.

        Args:
            columns: Shape (rows, own columns).
        """
        if self.size == 1:
            return columns.detach().cpu().contiguous().numpy()
        whole = np.empty((len(columns), columns.shape[1] * self.size), np.float32)
        blocks = torch.from_numpy(whole).split(ROWS_A_MESSAGE)
        for rows, out in zip(columns.split(ROWS_A_MESSAGE), blocks, strict=True):
            out.copy_(self._all_gather(rows.detach()))
        return whole

    def total(self, values: Tensor) -> Tensor:
        """The sum over processes, in place.

        Args:
            values: This process's own.
        """
        if self.size > 1:
            self._call(dist.all_reduce, values)
        return values

    def least(self, value: float) -> float:
        """The smallest of everyone's values, so that all decide alike.

        Args:
            value: This process's own.
        """
        if self.size == 1:
            return value
        own = torch.tensor([value], dtype=torch.float64, device=self.device)
        return float(self._all_gather(own).min())

    def first(self, value: T) -> T:
        """The first process's value.

        Args:
            value: This process's own.
        """
        values = [value]
        self._call(partial(dist.broadcast_object_list, src=0, device=self.device), values)
        return values[0]

    def barrier(self) -> None:
        """Wait until every process has come here."""
        self.least(0)

    def agree(self, text: str) -> bool:
        """Whether everyone has the same text.

        Args:
            text: This process's own.
        """
        number = int.from_bytes(hashlib.sha256(text.encode()).digest()[:6])
        return self.least(number) == -self.least(-number)

    def _all_gather(self, columns: Tensor) -> Tensor:
        """Everyone's columns side by side."""
        if self.size == 1:
            return columns
        parts = [columns.new_empty(columns.shape) for _ in range(self.size)]
        self._call(dist.all_gather, parts, columns.contiguous())
        return torch.cat(parts, -1)

    def _all_to_all(self, parts: Tensor) -> Tensor:
        sent, received = parts.new_empty(2, *parts.shape, dtype=self._wire_type).unbind()
        self._call(dist.all_to_all_single, received, sent.copy_(parts))
        return received

    def _call(self, collective: Callable[..., Any], *tensors: Any) -> None:
        try:
            collective(*tensors)
        except RuntimeError as error:
            raise FuserecError(
                f"Process {self.rank} lost contact with another of the {self.size}, so the job has ended. "
                f"Run it again with --resume to go on from its last checkpoint. ({error})"
            ) from None
