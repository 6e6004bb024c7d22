"""Clients that stall, against a real server whose timeouts are shortened."""

import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from tests.ranking.reference import by_bias, log

SERVER = """
import asyncio, sys
from fuserec import serving

serving.server.REQUEST_SECONDS = float(sys.argv[2])
serving.server.SHUTDOWN_SECONDS = 1
app = serving.create_app(sys.argv[1])

@app.get("/slow")
async def slow():
    await asyncio.sleep(2 * serving.server.REQUEST_SECONDS)

listener = serving.listen("127.0.0.1", 0, None)
print(listener.getsockname()[1], flush=True)
serving.run(app, listener)
"""
GET = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = b"POST /batch HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 2\r\n"


@contextmanager
def server(folder, request_seconds):
    by_bias(log("u:x v:a,b")).save(folder)
    command = [sys.executable, "-c", SERVER, folder, str(request_seconds)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, ("127.0.0.1", int(process.stdout.readline()))
        finally:
            process.kill()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with server(tmp_path_factory.mktemp("model"), 0.5) as (_, address):
        yield address


@pytest.fixture
def client(address):
    with socket.create_connection(address, timeout=30) as client:
        yield client


def wait_for_close(client):
    """Raises TimeoutError if the server keeps the connection."""
    with suppress(ConnectionResetError):
        while client.recv(1 << 16):
            pass


@pytest.mark.parametrize(
    "sent", [b"", POST, POST + b"\r\n{", GET + POST + b"\r\n{"], ids=["nothing", "head", "body", "pipelined"]
)
def test_a_client_that_stops_sending_is_dropped(client, sent):
    client.sendall(sent)
    wait_for_close(client)


@pytest.mark.parametrize(
    ("first", "then"),
    [(GET, b"\r\n"), (POST.replace(b"batch", b"absent") + b"\r\n", b"{}")],
    ids=["a blank line", "the body of a refused request"],
)
def test_a_client_that_stops_after_a_response_is_dropped(client, first, then):
    client.sendall(first)
    assert client.recv(1 << 16).startswith(b"HTTP")
    client.sendall(then)
    wait_for_close(client)


def test_a_slow_answer_is_not_cut_off(client):
    client.sendall(GET.replace(b"health", b"slow"))
    assert client.recv(1 << 16).startswith(b"HTTP/1.1 200")


def test_a_stalled_client_does_not_hold_up_shutdown(tmp_path):
    with server(tmp_path, 1000) as (process, address), socket.create_connection(address, 30) as client:
        client.sendall(POST + b"Expect: 100-continue\r\n\r\n")
        assert client.recv(1 << 16).startswith(b"HTTP/1.1 100")
        process.send_signal(signal.SIGTERM)
        _, errors = process.communicate(timeout=30)
    assert "Traceback" not in errors
