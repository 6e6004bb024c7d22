"""How many threads to use, and how to share work among them. Nothing here imports Numba.

Importing this module holds the numerical libraries to a container's quota, and makes it safe to fork.
"""

import math
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from fuserec import cgroups

VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")
OPENMP_USERS = ("torch", "lightgbm")


def thread_count() -> int:
    """The threads that one operation may use: the fewest that a variable sets, or else one for each core."""
    return _count_that_is_set() or _cores()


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


def one_blas_thread() -> AbstractContextManager[object]:
    """For many small products. BLAS's threads spin between them, which is ruinous on a busy machine."""
    import scipy.linalg  # noqa: F401 - it has a BLAS of its own, which must be loaded to be limited
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limits


def _count_that_is_set() -> int | None:
    settings = [os.environ.get(name, "") for name in VARIABLES]
    return min((int(setting) for setting in settings if setting.isdecimal()), default=None)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _limit_openmp(count: int) -> None:
    # `thread_count` reads this, and so do torch, BLAS and Arrow when they load.
    os.environ["OMP_NUM_THREADS"] = str(count)
    torch = sys.modules.get("torch")
    if torch is not None and torch.get_num_threads() > count:
        torch.set_num_threads(count)


def _follow_quota() -> None:
    """The libraries count the machine's cores. With more threads than its quota, a container is throttled."""
    quota = cgroups.cpu_quota()
    if quota >= _cores():
        return
    from threadpoolctl import ThreadpoolController

    count = _count_that_is_set() or math.ceil(quota)
    _limit_openmp(count)
    for library in ThreadpoolController().lib_controllers:
        library.set_num_threads(min(library.num_threads, count))
    arrow = sys.modules.get("pyarrow")
    if arrow is not None:
        arrow.set_cpu_count(min(arrow.cpu_count(), count))


def _after_fork() -> None:
    """GNU OpenMP would wait for ever for the parent's threads, which a child does not have."""
    if any(name in sys.modules for name in OPENMP_USERS):
        _limit_openmp(1)


_follow_quota()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
