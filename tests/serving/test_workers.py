"""Several workers, as real processes."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from fuserec.ranking import storage
from tests.serving.running import serving, wait_until
from tests.serving.test_reload import NEW, OLD


class Server:
    def __init__(self, folder, process, url):
        self.folder, self.process, self.address = folder, process, url.removeprefix("http://")

    def connect(self):
        """This client never sends a request twice, so a dropped one shows."""
        return closing(HTTPConnection(self.address, timeout=60))

    def get(self, path):
        with self.connect() as connection:
            connection.request("GET", path)
            return connection.getresponse().read().decode()

    def listed(self):
        with self.connect() as connection:
            return listed(connection)

    def metric(self, name, **labels):
        samples = (
            s for family in text_string_to_metric_families(self.get("/metrics")) for s in family.samples
        )
        return sum(s.value for s in samples if s.name == name and s.labels == labels)

    def lists_counted(self):
        return self.metric("fuserec_request_seconds_count", route="/recommend", status="200")

    def workers(self):
        return psutil.Process(self.process.pid).children()


def listed(connection):
    connection.request("GET", "/recommend?user=u")
    return "".join(row["item_id"] for row in json.load(connection.getresponse())["items"])


@pytest.fixture(scope="module")
def server(start_server, tmp_path_factory):
    OLD.save(folder := tmp_path_factory.mktemp("model"))
    server = Server(folder, *start_server(folder, "--workers", "2"))
    wait_until(lambda: server.metric("fuserec_workers") == 2)
    return server


def test_each_worker_reports_the_requests_of_all(server):
    before = server.lists_counted()
    for paused in server.workers():
        paused.suspend()  # so that the other one answers
        wait_until(lambda paused=paused: paused.status() == psutil.STATUS_STOPPED)
        server.listed()
        counted = server.lists_counted()
        paused.resume()
    assert counted == before + 2


def test_a_swap_drops_no_request_and_loses_no_count(server):
    def ask():
        answers = []
        with server.connect() as connection:
            while answers[-1:] != ["edc"]:
                answers.append(listed(connection))
        return answers

    before, old_workers = server.lists_counted(), server.workers()
    with ThreadPoolExecutor() as pool:
        askers = [pool.submit(ask) for _ in range(3)]
        wait_until(lambda: server.lists_counted() > before + 10)
        NEW.save(server.folder)
        answers = [answer for asker in askers for answer in asker.result()]
    assert set(answers) == {"ab", "edc"}
    wait_until(lambda: not any(worker.is_running() for worker in old_workers))
    assert server.lists_counted() == before + len(answers)
    assert server.metric("fuserec_model_reloads_total") >= 1


def test_a_damaged_model_is_reported_and_the_last_one_serves(server):
    (server.folder / storage.FILE).write_bytes(b"damaged")
    wait_until(lambda: json.loads(server.get("/health"))["status"] == "stale")
    assert server.listed() in ("ab", "edc")


def test_a_worker_that_dies_is_replaced(server):
    wait_until(lambda: len(server.workers()) == 2)
    for worker in server.workers():
        worker.kill()
    assert server.listed() in ("ab", "edc")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_server(tmp_path, ending):
    OLD.save(tmp_path)
    with serving(tmp_path, "--workers", "2") as running:
        server = Server(tmp_path, *running)
        assert server.listed() == "ab"
        server.process.send_signal(ending)
        _, errors = server.process.communicate(timeout=30)  # the workers hold this pipe too
    assert errors == ""
