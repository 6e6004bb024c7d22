"""The decorators that make a function a kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk."""
    return compiled(nogil=True)(function)


def threaded_kernel(function: Function) -> Function:
    """A kernel whose `prange` loops run on all threads."""
    return compiled(parallel=True)(function)


def compiled(**options: Any) -> Callable[[Function], Function]:
    """A kernel with these options of `numba.njit`."""

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # no folder is writable, as in a read-only container
            dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return decorate
