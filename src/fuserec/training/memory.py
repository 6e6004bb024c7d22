"""What training will need, from the sizes alone."""

import os

import torch

from fuserec import memory
from fuserec.data import Interactions
from fuserec.ops.tuned import COLUMNS
from fuserec.training.batches import PAIRS_A_ROUND
from fuserec.training.method import Method


def estimate(method: Method, users: int, items: int, pairs: int, processes: int = 1) -> float:
    """The bytes that each process needs on its device, beyond the log itself."""
    width = -(-method.dim // processes // COLUMNS) * COLUMNS
    step = min(method.batch_size * method.batches_per_step, pairs)
    # The table, its gradient, Adam's two moments, and the layers in flight in 16 and in 32 bits.
    tables = (users + items) * width * 4 * 7
    # A step's three nodes a pair and their gradients, twice over where processes exchange them.
    rows = 3 * step * width * 4 * (2 if processes == 1 else 4) * method.views
    # Both directions of the graph, each pair's user, the shuffled order, and a round's samples.
    edges = 16 * pairs + 80 * min(pairs, max(PAIRS_A_ROUND, step))
    return tables + rows + edges + (users + 2 * items) * method.dim * 4


def check(method: Method, data: Interactions, device: torch.device, processes: int) -> None:
    sizes = len(data.users), len(data.items), len(data)
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free, kind = torch.cuda.mem_get_info(device)[0] + cached, "GPU memory"
    else:
        free, kind = memory.available() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), "memory"
    trials = (
        {"dim": dim, "batches_per_step": max(method.batches_per_step // fewer, 1)}
        for dim in (method.dim, *(2**power for power in range(12, 4, -1) if 2**power < method.dim))
        for fewer in (1, 4, 16)
    )
    fitting = next(
        (t for t in trials if estimate(method.model_copy(update=t), *sizes, processes) < free), None
    )
    advice = "No settings fit: shrink the log with --k-core, or use a larger machine or more of them."
    if fitting:
        advice = "It would fit with --dim {dim} --batches-per-step {batches_per_step}.".format(**fitting)
    memory.require("Training", estimate(method, *sizes, processes), free, advice, kind)
