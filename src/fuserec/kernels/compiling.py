"""The decorators that make a function a kernel."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba

from fuserec.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk. The kernel runs without the interpreter's lock.

    Args:
        function: Code that Numba can compile.
    """
    return compiled(nogil=True)(function)


def threaded_kernel(function: Function) -> Function:
    """A kernel whose `prange` loops run on Numba's threads. No other kernel can call it.

    Args:
        function: Code that Numba can compile.
    """
    return compiled(parallel=True)(function)


def compiled(**options: Any) -> Callable[[Function], Function]:
    """A decorator like `kernel`, or with `parallel=True` like `threaded_kernel`.

    Args:
        options: Those of `numba.njit`.
    """

    def decorate(function: Function) -> Function:
        dispatcher = _dispatcher(function, options)
        if not options.get("parallel"):
            return dispatcher
        serial = _dispatcher(function, options | {"parallel": False, "nogil": True})

        @wraps(function)
        def call(*arguments: Any) -> Any:
            return _pool.run(dispatcher, serial, arguments)

        return cast(Function, call)

    return decorate


def _dispatcher(function: Function, options: dict[str, Any]) -> Function:
    dispatcher = numba.njit(error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder is writable, as in a read-only container
        dispatcher._cache = KernelCache(function, options.get("parallel", False))
    return cast(Function, dispatcher)


class _Pool:
    """Numba's threads, which end the process if they are used in a way that their layer cannot bear."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lost = False

    def run(self, parallel: Callable[..., Any], serial: Callable[..., Any], arguments: Any) -> Any:
        if self._lost:
            return serial(*arguments)
        if _threading_layer() in ("omp", "tbb"):
            return parallel(*arguments)
        with self._lock:  # the workqueue layer takes one caller at a time
            return parallel(*arguments)

    def after_fork(self) -> None:
        self._lock = threading.Lock()  # its holder may have stayed in the parent
        self._lost = _threading_layer() == "omp"  # GNU OpenMP's threads cannot be started again


def _threading_layer() -> str | None:
    try:
        return str(numba.threading_layer())
    except ValueError:  # no threads have been started yet
        return None


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.after_fork)
