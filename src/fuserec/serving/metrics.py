"""What Prometheus reads."""

import mmap
from bisect import bisect_left
from collections.abc import Awaitable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from time import perf_counter

import numpy as np
import psutil
from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fuserec.serving.live import LiveModel

SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, float("inf"))
OTHER = "other"  # any path that is no route, so that a caller cannot add labels


class RequestTimes(Collector):
    """A histogram by route and status, in memory that forked workers share.

    Each worker writes to a sheet of its own, so none takes a lock, and the counts outlive it.

    Args:
        routes: Their paths.
        sheets: The most workers that there will be at once.
    """

    def __init__(self, routes: Collection[str], sheets: int = 1) -> None:
        self.routes = routes
        self.sheet = 0  # the one that this process writes to
        self._labels = [(route, status.value) for route in (*sorted(routes), OTHER) for status in HTTPStatus]
        self._rows = {labels: row for row, labels in enumerate(self._labels)}
        self._shape = sheets, len(self._labels), len(SECONDS) + 1  # each bucket's count, and then the sum
        self._cells = memoryview(mmap.mmap(-1, 8 * int(np.prod(self._shape)))).cast("d", self._shape)

    def observe(self, route: str, status: int, seconds: float) -> None:
        row = self._rows.get((route, status), self._rows.get((OTHER, status)))
        if row is not None:
            self._cells[self.sheet, row, bisect_left(SECONDS, seconds)] += 1
            self._cells[self.sheet, row, len(SECONDS)] += seconds

    def collect(self) -> Iterator[Metric]:
        about = "Time to answer a request."
        histogram = HistogramMetricFamily("fuserec_request_seconds", about, labels=("route", "status"))
        totals = np.asarray(self._cells).sum(0)
        for row in np.flatnonzero(totals.any(1)):
            route, status = self._labels[row]
            buckets = zip(map(floatToGoString, SECONDS), totals[row, :-1].cumsum(), strict=True)
            histogram.add_metric((route, str(status)), list(buckets), totals[row, -1])
        yield histogram


class ProcessFamily(Collector):
    """The usual metrics of a process, summed over this one and its workers."""

    def __init__(self) -> None:
        self._parent = psutil.Process()

    def collect(self) -> Iterator[Metric]:
        # Workers that have ended count as the parent's children_user and children_system.
        seconds = sum(self._parent.cpu_times()[:4])
        memory = _own_memory(self._parent)
        workers = self._parent.children()
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                seconds += sum(worker.cpu_times()[:2])
                memory += _own_memory(worker)
        started = self._parent.create_time()
        yield CounterMetricFamily("process_cpu_seconds", "Processor time of all processes.", seconds)
        yield GaugeMetricFamily("process_resident_memory_bytes", "Memory of all processes.", memory)
        yield GaugeMetricFamily("process_start_time_seconds", "When the server started.", started)
        yield GaugeMetricFamily("fuserec_workers", "Workers, with any that are retiring.", len(workers))


def _own_memory(process: psutil.Process) -> int:
    """On Linux, a page that several processes share is divided among them."""
    return int(process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss)


class Metrics(Collector):
    """The metrics of one application."""

    def __init__(self, model: LiveModel, routes: Collection[str]) -> None:
        self._model = model
        self.requests = RequestTimes(routes)
        self._processes: Collector = ProcessCollector(registry=None)
        self.registry = CollectorRegistry()
        self.registry.register(self)

    def share(self, sheets: int) -> None:
        """Make them the metrics of the workers that this process will fork, at most `sheets` at once."""
        self.requests = RequestTimes(self.requests.routes, sheets)
        self._processes = ProcessFamily()

    def collect(self) -> Iterator[Metric]:
        model = self._model
        yield CounterMetricFamily("fuserec_model_reloads", "Models swapped in.", model.reloads)
        yield GaugeMetricFamily("fuserec_model_stale", "1 if the model on disk failed to load.", model.stale)
        yield GaugeMetricFamily("fuserec_model_saved_seconds", "When the model was written.", model.saved_at)
        yield from self._processes.collect()
        yield from self.requests.collect()


@dataclass(frozen=True)
class Timed:
    """Middleware that records the time of each request."""

    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start = perf_counter()
        status = 500  # unless a response begins

        def send_noting_status(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            await self.app(scope, receive, send_noting_status)
        finally:
            route = scope["route"].path if "route" in scope else OTHER
            self.metrics.requests.observe(route, status, perf_counter() - start)
