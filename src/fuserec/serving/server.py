"""The socket and the process."""

import gc
import socket
import sys

import uvicorn
from fastapi import FastAPI

from fuserec.errors import FuserecError
from fuserec.serving.app import LOOPBACK


def listen(host: str, port: int, token: str | None) -> socket.socket:
    if not token and host not in LOOPBACK:
        raise FuserecError(f"Serving on {host!r} needs a token. Set FUSEREC_TOKEN, or use the default host.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        raise FuserecError(f"Cannot listen on {host} port {port}: {error}") from None


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until interrupted. Requests are counted, and not logged: their addresses hold users' ids."""
    gc.freeze()  # a full collection would walk all of Numba, and stall every request for 70 ms
    # A request needs the interpreter briefly between kernels, and by default waits 5 ms each time.
    sys.setswitchinterval(5e-5)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, ws="none")).run([listener])
