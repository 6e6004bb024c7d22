"""The time and peak memory of one run among many in a process."""

import ctypes
import gc
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

import psutil
import torch

SAMPLE_SECONDS = 0.01


class Meter:
    """Memory is the rise over what was held at the start: sampled on the host, and exact on a GPU."""

    def __init__(self, device: torch.device) -> None:
        self._card = device if device.type == "cuda" else None
        self._process = psutil.Process()
        self._done = threading.Event()
        self._counting = False
        self.seconds = 0.0
        self._host_peak = 0
        self._card_peak = 0

    def __enter__(self) -> Self:
        gc.collect()
        if self._card:
            torch.cuda.empty_cache()
        self._resume()
        self._card_start = torch.cuda.memory_allocated(self._card) if self._card else 0
        self._host_start = self._process.memory_info().rss
        self._sampler = threading.Thread(target=self._sample, daemon=True)
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()
        self._pause()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For work that only observes the run."""
        self._pause()
        yield
        self._resume()

    def readings(self) -> dict[str, float | None]:
        return {
            "seconds": self.seconds,
            "memory_mb": max(self._host_peak - self._host_start, 0) / 1e6,
            "gpu_memory_mb": (self._card_peak - self._card_start) / 1e6 if self._card else None,
        }

    def _resume(self) -> None:
        with suppress(OSError, AttributeError):  # glibc keeps freed pages, which a run would then get unseen
            ctypes.CDLL("libc.so.6").malloc_trim(0)
        if self._card:
            torch.cuda.reset_peak_memory_stats(self._card)
        self._counting = True
        self._since = time.perf_counter()

    def _pause(self) -> None:
        self.seconds += time.perf_counter() - self._since
        self._counting = False
        self._host_peak = max(self._host_peak, self._process.memory_info().rss)
        if self._card:
            self._card_peak = max(self._card_peak, torch.cuda.max_memory_allocated(self._card))

    def _sample(self) -> None:
        while not self._done.wait(SAMPLE_SECONDS):
            if self._counting:
                self._host_peak = max(self._process.memory_info().rss, self._host_peak)


def hardware(device: torch.device) -> str:
    """The name of the `device`, for a table's notes."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads = torch.get_num_threads()
    return f"{platform.machine()} CPU, {threads} thread{'s' * (threads > 1)}"
