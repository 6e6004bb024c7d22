"""How many threads to use, and how to share work among them. Nothing here imports Numba."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def thread_count() -> int:
    """The threads that one operation may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("NUMBA_NUM_THREADS", cores))


def in_threads(work: Callable[[int, int], None], count: int, size: int) -> None:
    """Share a range among ordinary threads, because Numba's pool is not safe in a threaded or forking server.

    Args:
        work: Called as `work(first, last)` for each run of the range.
        count: The length of the range.
        size: The length of a run.
    """
    if count <= size:
        return work(0, count)
    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(lambda first: work(first, min(first + size, count)), range(0, count, size)))
