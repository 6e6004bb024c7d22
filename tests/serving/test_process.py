"""The real command, on a real socket."""

import signal
import socket
import subprocess
import sys
from dataclasses import replace

import httpx2
import pytest

from fuserec.cli import main
from fuserec.data import Ids
from fuserec.data.arrow import text_array
from tests.ranking.reference import FULL, case, titled


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    titled(case(FULL).rec, map(str, range(70))).save(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.mark.slow
def test_requests_drawn_from_the_schema_get_no_5xx_and_fit_it(start_server, tmp_path):
    # The ids are those that a fuzzer tries first, so that it gets further than "no such item".
    rec, ids = case(FULL, users=30, items=30).rec, Ids(text_array(["", *map(str, range(28)), "00"]))
    replace(rec, data=replace(rec.data, users=ids, items=ids, titles=ids.text)).save(tmp_path / "model")
    _, url = start_server(tmp_path / "model")
    checks = "not_a_server_error,response_schema_conformance,status_code_conformance"
    options = f"--checks {checks} --phases coverage,fuzzing --max-examples 20 --seed 0".split()
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *options]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0 and "Missing test data" not in run.stdout, run.stdout + run.stderr


def test_the_token_comes_from_the_environment_and_torch_is_not_needed(
    model, start_server, monkeypatch, tmp_path
):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("FUSEREC_TOKEN", "secret")
    process, url = start_server(model)
    assert url.startswith("http://127.0.0.1:")
    with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
        assert client.get("/recommend?user=u1").status_code == 401
        for path in ("/recommend?user=u1", "/?user=u1"):
            assert client.get(path, headers={"authorization": "Bearer secret"}).is_success
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and "Traceback" not in process.stderr.read()


def test_what_cannot_be_served_gets_one_message(model, capsys, monkeypatch):
    monkeypatch.setenv("FUSEREC_TOKEN", "")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in (
            ([model, "--host", "0.0.0.0"], "needs a token"),
            ([model, "--host", ""], "needs a token"),
            ([model, "--port", taken.getsockname()[1]], "Cannot listen"),
            ([model, "--port", 70000], "Cannot listen"),
            ([model, "--workers", 0], "from 1 to 256"),
            ([model / "absent", "--port", 0], "No model"),
        ):
            with pytest.raises(SystemExit) as stop:
                main(["serve", *map(str, arguments)])
            assert stop.value.code == 2 and message in capsys.readouterr().err
