"""The hot operations of training.

`Plain` defines each in ordinary PyTorch. `Cpu` and `Gpu` compute the same things with tuned kernels, and
the tests hold them to it.
"""

from importlib.util import find_spec

import torch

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
    if kernels == "plain" or (place.type == "cuda" and not _runs_triton(place)):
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


def _runs_triton(device: torch.device) -> bool:
    """The kernels need Triton, and an NVIDIA card with bfloat16."""
    return bool(
        find_spec("triton") and torch.version.cuda and torch.cuda.get_device_capability(device)[0] >= 8
    )
