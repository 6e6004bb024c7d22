"""The hot operations of training.

`Plain` defines each in ordinary PyTorch. `Cpu` and `Gpu` compute the same things with tuned kernels, and
the tests hold them to it.
"""

import os
import shutil
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import torch

from fuserec import progress
from fuserec.errors import FuserecError
from fuserec.ops.graph import Graph
from fuserec.ops.plain import Noise, Plain

__all__ = ["Graph", "Noise", "Plain", "choose"]


def choose(device: str = "auto", kernels: str = "tuned") -> Plain:
    """The operations for a device.

    Args:
        device: "cpu", "cuda", "cuda:1" and so on, or "auto" for a GPU if there is one.
        kernels: "tuned", "float32" (tuned, with no bfloat16) or "plain".
    """
    place = _device(device)
    if place.type == "cuda" and not _runs_triton(place):
        return Plain(place)
    if kernels == "plain":
        return Plain(place)
    if place.type == "cuda":
        from fuserec.ops.gpu import Gpu

        return Gpu(place, half=kernels == "tuned")
    from fuserec.ops.cpu import Cpu

    return Cpu(place, half=kernels == "tuned")


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    cards = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if name == "cuda" and cards:
        name = cards[torch.cuda.current_device()]
    if name not in cards:
        raise FuserecError(f"There is no device {name!r} here. Choose from: {', '.join(['cpu', *cards])}.")
    return torch.device(name)


@cache
def _runs_triton(device: torch.device) -> bool:
    """The kernels need an NVIDIA card with bfloat16, and a Triton that can build its launchers."""
    if not find_spec("triton"):
        return False
    if not _triton_builds():
        progress.say("Triton lacks a C compiler or Python's headers, so the GPU uses slower, plain PyTorch.")
        # Newer versions of torch give some products of their own to Triton.
        with suppress(ModuleNotFoundError, AttributeError):
            import_module("torch.backends.python_native").triton.disable()
        return False
    return bool(torch.version.cuda) and torch.cuda.get_device_capability(device)[0] >= 8


def _triton_builds() -> bool:
    # Asked first, because Triton's cache may hold a driver that was built on another machine.
    compilers = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    if not any(shutil.which(name) for name in compilers):
        return False
    from triton.runtime import driver

    try:
        driver.active.get_current_target()  # builds the driver's C module
    except Exception:  # a missing header or library, which each version reports in its own way
        return False
    return True
