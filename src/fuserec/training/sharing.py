"""Under torchrun, what the default model's processes share beside their vectors. One alone needs no torch."""

from typing import Any, TypeVar

from numpy.typing import NDArray

from fuserec.training.run import rank_and_size

T = TypeVar("T")


def from_first(value: T) -> T:
    """The first process's value. Rounding may differ between machines, and all must decide alike."""
    if rank_and_size()[1] == 1:
        return value
    from fuserec.training.distributed import ProcessGroup

    return ProcessGroup.of_hosts().first(value)


def add_up(*arrays: NDArray[Any]) -> None:
    """Replace each array by its sum over the processes."""
    if rank_and_size()[1] == 1:
        return
    import torch

    from fuserec.training.distributed import ProcessGroup

    for array in arrays:
        ProcessGroup.of_hosts().total(torch.from_numpy(array))
