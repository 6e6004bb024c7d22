"""The socket and the process."""

import asyncio
import gc
import os
import socket
import sys

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from fuserec.errors import FuserecError
from fuserec.serving.app import LOOPBACK
from fuserec.serving.guard import clean_token
from fuserec.serving.workers import supervise

MOST_WORKERS = 256
REQUEST_SECONDS = 30.0  # for a client to send the whole of a request
SHUTDOWN_SECONDS = 5  # for the requests in flight, which is within the 10 that `docker stop` allows


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """A listening socket, for `run`.

    Args:
        host: The address. Any but loopback needs a token.
        port: 0 takes a free one.
        token: The one that the application asks for, if any.
    """
    if clean_token(token) is None and host not in LOOPBACK:
        raise FuserecError(f"Serving on {host!r} needs a token. Set FUSEREC_TOKEN, or use the default host.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        raise FuserecError(f"Cannot listen on {host} port {port}: {error}") from None


def run(app: FastAPI, listener: socket.socket, workers: int = 1) -> None:
    """Serve until interrupted.

    Args:
        app: From `create_app`.
        listener: From `listen`.
        workers: How many processes answer. They share the model's memory, and one set of metrics.
    """
    check_workers(workers)
    gc.freeze()  # a full collection would walk all of Numba, and stall every request for 70 ms
    # A request needs the interpreter briefly between kernels, and by default waits 5 ms each time.
    sys.setswitchinterval(5e-5)
    config = uvicorn.Config(
        app,
        http=_ProtocolWithTimeouts,
        ws="none",
        timeout_graceful_shutdown=SHUTDOWN_SECONDS + 1,
        log_level="warning",
        access_log=False,  # the addresses hold users' ids
    )
    if workers == 1:
        uvicorn.Server(config).run([listener])
    else:
        supervise(config, listener, workers, app.state.model, app.state.metrics)


def check_workers(workers: int) -> None:
    if not 1 <= workers <= MOST_WORKERS:
        raise FuserecError(f"The number of workers must be from 1 to {MOST_WORKERS}, not {workers}.")
    if workers > 1 and not hasattr(os, "fork"):
        raise FuserecError("This system cannot fork, so it has one worker. Start several servers instead.")


class _ProtocolWithTimeouts(HttpToolsProtocol):
    """uvicorn times out only a connection that is idle after a response, and waits for ever for a request."""

    _request_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:  # type: ignore[override]
        self._start_timer()  # a blank line begins no request, yet it stops uvicorn's own timer
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._start_timer()  # one read may end a request and begin the next
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._stop_timer()
        super().on_message_complete()
        if self.cycle.response_complete:  # it was refused early, so no response will start uvicorn's timer
            self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        # Otherwise uvicorn would cancel a stalled request, and print a traceback for it.
        self.loop.call_later(SHUTDOWN_SECONDS, self.transport.abort)
        super().shutdown()

    def _start_timer(self) -> None:
        if self._request_timer is None:
            self._request_timer = self.loop.call_later(REQUEST_SECONDS, self.transport.abort)

    def _stop_timer(self) -> None:
        if self._request_timer is not None:
            self._request_timer.cancel()
            self._request_timer = None
