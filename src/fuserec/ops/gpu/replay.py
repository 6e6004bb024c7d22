"""A training step as one CUDA graph: its kernels are too short to launch one by one."""

from collections.abc import Callable

import torch
from torch import Tensor


class Replay:
    """Runs the first call as usual, which compiles kernels and makes buffers, and records the second.

    Args:
        step: A function of tensors whose shapes never change.
        generator: The one that it draws from.
    """

    def __init__(self, step: Callable[..., Tensor], generator: torch.Generator) -> None:
        self._step = step
        self._generator = generator
        self._stream = torch.cuda.Stream()
        self._inputs: list[Tensor] = []
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, *inputs: Tensor) -> Tensor:
        if not self._inputs:
            self._inputs = [tensor.clone() for tensor in inputs]
            return self._on_own_stream(lambda: self._step(*self._inputs))
        if self._graph is None:
            self._output = self._on_own_stream(self._record)
        for kept, given in zip(self._inputs, inputs, strict=True):
            kept.copy_(given)
        assert self._graph is not None
        self._graph.replay()
        return self._output

    def _record(self) -> Tensor:
        # `torch.cuda.graph` would also collect garbage and empty the cache, which takes longer than an epoch.
        self._graph = torch.cuda.CUDAGraph()
        self._graph.register_generator_state(self._generator)
        self._graph.capture_begin()
        try:
            return self._step(*self._inputs)
        finally:
            self._graph.capture_end()

    def _on_own_stream(self, work: Callable[[], Tensor]) -> Tensor:
        """Recording needs a stream of its own."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            result = work()
        torch.cuda.current_stream().wait_stream(self._stream)
        return result
