"""Several processes on one socket.

The parent loads the model and forks, so the workers share its memory. For a new model it forks a new team,
and the old one retires. Workers that each loaded the model would each hold a copy.
"""

import logging
import mmap
import multiprocessing
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from multiprocessing.process import BaseProcess

import uvicorn
from threadpoolctl import threadpool_limits

from fuserec.serving.live import LiveModel
from fuserec.serving.metrics import Metrics

RETIRING_SECONDS = 35  # for the clients of an old worker to leave. One may take 30 to send its request.

log = logging.getLogger("fuserec.serving")


def supervise(
    config: uvicorn.Config, listener: socket.socket, count: int, model: LiveModel, metrics: Metrics
) -> None:
    """Keep `count` workers serving the latest model, until interrupted.

    Args:
        config: Each worker's.
        listener: The socket that they all accept from.
        count: How many.
        model: What the application answers from.
        metrics: The application's.
    """
    config.lifespan = "off"  # it would have each worker follow the model
    config.load()  # so that what it imports is shared too
    metrics.share(2 * count)
    current = _Team(config, listener, metrics, range(count))
    former = _Team(config, listener, metrics, range(count, 2 * count))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        while True:
            current.fill()
            time.sleep(model.reload_seconds)
            if former.is_working():  # so that there are never three models in memory
                continue
            before = model.stale, model.reloads
            model.refresh()
            if (model.stale, model.reloads) != before:
                former.fill()
                current.retire()
                current, former = former, current
    finally:
        listener.close()
        workers = [*current.workers.values(), *former.workers.values()]
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


class _Team:
    """Workers that were forked with one model. Each has a sheet of the metrics."""

    def __init__(
        self, config: uvicorn.Config, listener: socket.socket, metrics: Metrics, sheets: range
    ) -> None:
        self.workers: dict[int, BaseProcess] = {}
        self._config = config
        self._listener = listener
        self._metrics = metrics
        self._sheets = sheets
        self._retired = mmap.mmap(-1, 1)  # a flag that they share, with no lock for a killed one to hold

    def fill(self) -> None:
        """Start a worker wherever there is none."""
        self._retired[0] = False
        for sheet in self._sheets:
            worker = self.workers.get(sheet)
            if worker is not None and worker.is_alive():
                continue
            if worker is not None:
                log.error("A worker ended with status %s. Starting another.", worker.exitcode)
            worker = multiprocessing.get_context("fork").Process(target=self._work, args=(sheet, os.getpid()))
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # until the worker drops our handler
            try:
                worker.start()
                self.workers[sheet] = worker
            finally:
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    def retire(self) -> None:
        self._retired[0] = True

    def is_working(self) -> bool:
        """Whether any is still there. Those that have ended are forgotten."""
        self.workers = {sheet: worker for sheet, worker in self.workers.items() if worker.is_alive()}
        return bool(self.workers)

    def _work(self, sheet: int, parent: int) -> None:
        # The parent's handler would raise in the middle of starting up.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        self._metrics.requests.sheet = sheet
        threadpool_limits(1)  # an index's OpenMP would wait for ever for the parent's threads
        with suppress(KeyboardInterrupt):  # Ctrl+C reaches every process
            _Worker(self._config, self._retired, parent).run([self._listener])


class _Worker(uvicorn.Server):
    """A server that retires when it is told to, or when its parent has gone.

    uvicorn's own shutdown closes idle connections at once, which loses any request that is on its way.
    """

    def __init__(self, config: uvicorn.Config, retired: mmap.mmap, parent: int) -> None:
        super().__init__(config)
        self._retired = retired
        self._parent = parent
        self._deadline: float | None = None

    async def on_tick(self, counter: int) -> bool:
        if self._deadline is not None:
            self.should_exit |= not self.server_state.connections or time.monotonic() > self._deadline
        elif self._retired[0] or os.getppid() != self._parent:
            self._deadline = time.monotonic() + RETIRING_SECONDS
            for server in self.servers:
                server.close()
            # Each client's next answer is its last from here. An idle connection times out as usual.
            self.config.encoded_headers.append((b"connection", b"close"))
            counter = 0  # at which the headers are taken up
        return await super().on_tick(counter)
