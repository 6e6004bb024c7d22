"""What training will need, from the sizes alone."""

import math
import os
from collections.abc import Iterator
from typing import NamedTuple

import torch

from fuserec import memory
from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.ops.tuned import COLUMNS
from fuserec.training.batches import PAIRS_A_PIECE, PAIRS_A_ROUND, PAIRS_A_SHUFFLE, Step
from fuserec.training.distributed import ProcessGroup
from fuserec.training.method import Method
from fuserec.training.run import Kernels

KERNELS_AND_PIECES = {"cpu": 1.5e8, "cuda": 2e9}  # compiled code, and the loss of one piece of a step


class Size(NamedTuple):
    users: int
    items: int
    pairs: int


class Need(NamedTuple):
    """Bytes for each process, beyond the log itself."""

    host: float
    card: float = 0.0


def estimate(
    method: Method, size: Size, processes: int = 1, device: str = "cpu", kernels: Kernels = "tuned"
) -> Need:
    """The peak memory of a training. `benchmarks/scale.py` prints it beside the measured one.

    Args:
        method: The settings, encoder and loss.
        size: That of the log.
        processes: How many train together.
        device: "cpu" or "cuda".
        kernels: Those that will run.
    """
    users, items, pairs = size
    nodes = users + items
    batches, batch_size, copies = Step.of(method, pairs, processes)
    columns = math.ceil(method.dim / processes)
    padded = math.ceil(columns / COLUMNS) * COLUMNS
    table = 4 * nodes * columns
    layer = 4 * nodes * padded
    # The table and Adam's two moments; two layers in 16 bits, and either a gradient or two exact layers.
    tables = 3 * table + (3 if kernels == "tuned" else 4) * layer
    if columns != padded:  # a padded copy of the table
        tables += layer
    if not method.splits_columns:  # at most, for a loss that reads whole layers
        tables += 5 * layer
    # A step's three nodes a pair and their gradients.
    rows = 3 * batches * batch_size * copies * 4 * padded * method.views * 2
    # The graph both ways, the shuffled order and each pair's user; a round's samples; a node's few numbers.
    graph = 16 * pairs + 80 * copies * min(pairs, max(PAIRS_A_ROUND, batches * batch_size)) + 64 * nodes
    if kernels == "plain":  # every layer is kept, the graph again with values, and a piece's logits
        tables += method.layers * table
        graph += 60 * pairs
        rows += 32 * batch_size * max(batch_size, min(PAIRS_A_PIECE[device], batches * batch_size))
    training = tables + rows + graph + KERNELS_AND_PIECES[device]
    result = 4 * method.dim * (3 * items + (users if method.mix[0] else 0))
    if device == "cpu":
        return Need(training + result + (4 * method.dim * nodes if processes > 1 else 0))
    # A card first indexes the pairs. Later it sorts to shuffle, and a recorded step has buffers of its own.
    card = training + max(8 * pairs, 32 * min(pairs, PAIRS_A_SHUFFLE) + rows + layer)
    return Need(max(16 * pairs, 3 * table + result, 4 * method.dim * nodes + result), card)


def check(method: Method, data: Interactions, group: ProcessGroup, kernels: Kernels) -> None:
    """Say what a large training needs, and refuse one that cannot fit.

    Args:
        method: The settings, encoder and loss.
        data: The log to train on.
        group: The processes that train together.
        kernels: Those that will run.
    """
    size = Size(len(data.users), len(data.items), len(data))
    device = group.device
    step = Step.of(method, size.pairs, group.size)
    if max(size.users + size.items, 3 * step.batches * step.size * step.copies) >= 2**31:
        raise FuserecError("Users plus items, and three times the pairs of a step, must be under 2^31.")
    on_card = 0
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        on_card = torch.cuda.mem_get_info(device)[0] + cached
    on_host = memory.available() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    free = Need(group.least(on_host), group.least(on_card))

    def need(**changes: int) -> Need:
        return estimate(method.model_copy(update=changes), size, group.size, device.type, kernels)

    advice = "No settings fit: shrink the log with --k-core, or use more memory."
    for changes in _smaller(method.dim, step.batches, group.size):
        if all(needed < 0.95 * there for needed, there in zip(need(**changes), free, strict=True) if needed):
            advice = "It would fit with --dim {dim} --batches-per-step {batches_per_step}.".format(**changes)
            break
    work = "Training" if group.size == 1 else f"Each of the {group.size} processes"
    memory.require(work, need().card, free.card, advice, "GPU memory")
    memory.require(work, need().host, free.host, advice)


def _smaller(dim: int, batches: int, processes: int) -> Iterator[dict[str, int]]:
    """Settings to try, the least harmful first: smaller steps cost only time."""
    dims = [dim, *(processes << power for power in range(13, -1, -1) if 16 <= processes << power < dim)]
    for length in dims:
        for fewer in (1, 4, 16):
            count = max(batches // fewer // processes * processes, min(batches, processes))
            yield {"dim": length, "batches_per_step": count}
