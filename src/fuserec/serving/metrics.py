"""What Prometheus reads."""

from collections.abc import Awaitable, Iterator
from dataclasses import dataclass
from functools import cache
from time import perf_counter

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fuserec.serving.live import LiveModel

SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics(Collector):
    """The metrics of one application."""

    def __init__(self, model: LiveModel) -> None:
        self._model = model
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        seconds = Histogram(
            "fuserec_request_seconds",
            "Time to answer a request.",
            labelnames=("route", "status"),
            buckets=SECONDS,
            registry=self.registry,
        )
        self.requests = cache(seconds.labels)  # `labels` takes a lock and checks its arguments each time

    def collect(self) -> Iterator[Metric]:
        model = self._model
        yield CounterMetricFamily("fuserec_model_reloads", "Models swapped in.", model.reloads)
        yield GaugeMetricFamily("fuserec_model_stale", "1 if the model on disk failed to load.", model.stale)
        yield GaugeMetricFamily("fuserec_model_saved_seconds", "When the model was written.", model.saved_at)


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
            # The route and not the path, so that a caller cannot add labels.
            route = scope["route"].path if "route" in scope else "other"
            self.metrics.requests(route, status).observe(perf_counter() - start)
