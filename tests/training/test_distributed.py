"""Two real processes on the loopback interface."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import fuserec
from fuserec import FuserecError
from fuserec.testing.logs import all_scores
from tests.training import cases

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "OMP_NUM_THREADS": "1"}
CAPTURED = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def apart(*arguments):
    """As on two machines, with no launcher that ends one process when the other dies."""
    shared = (
        os.environ | LOOPBACK | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": "2"}
    )
    command = [sys.executable, *map(str, arguments)]
    processes = [subprocess.Popen(command, env=shared | {"RANK": rank}, **CAPTURED) for rank in "01"]
    try:
        return [(process.communicate(timeout=300)[1], process.returncode) for process in processes]
    finally:
        for process in processes:
            process.kill()


def torchrun(*arguments):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [
        sys.executable,
        *launcher,
        f"--master-port={free_port()}",
        "-m",
        "fuserec",
        *map(str, arguments),
    ]
    done = subprocess.run(command, env=os.environ | LOOPBACK, timeout=300, **CAPTURED)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def alone(log):
    return {name: cases.outcome(model, fuserec.read(log)) for name, model in cases.MODELS.items()}


@pytest.fixture(scope="module")
def ranks(log, alone, tmp_path_factory):
    """After `alone`, which compiles most of the kernels."""
    folder = tmp_path_factory.mktemp("ranks")
    for errors, status in apart(HERE / "cases.py", log, folder):
        assert status == 0, errors
    return [torch.load(folder / f"{rank}.pt") for rank in range(2)]


@pytest.mark.parametrize("name", cases.MODELS)
def test_each_process_has_its_half_of_one_s_gradient(name, alone, ranks):
    wanted = alone[name]["gradient"]
    for found, half in zip(ranks, wanted.chunk(2, 1), strict=True):
        torch.testing.assert_close(found[name]["gradient"], half, rtol=0, atol=1e-4 * wanted.abs().max())
        torch.testing.assert_close(found[name]["loss"], alone[name]["loss"])
        torch.testing.assert_close(found[name]["penalties"], alone[name]["penalties"], rtol=1e-5, atol=0)


@pytest.mark.parametrize("name", cases.MODELS)
def test_every_process_ends_with_the_model_of_one(name, alone, ranks):
    wanted, (first, second) = alone[name]["scores"], (found[name]["scores"] for found in ranks)
    torch.testing.assert_close(first, wanted, rtol=0, atol=1e-3 * wanted.abs().max())
    assert first.equal(second)


def test_the_default_model_is_shared_among_the_processes(log, ranks):
    wanted, (first, second) = cases.default_model(fuserec.read(log)), (found["auto"] for found in ranks)
    torch.testing.assert_close(first["ridge"], wanted["ridge"])
    assert first["scores"].equal(second["scores"])
    assert first["score"] == pytest.approx(wanted["score"], rel=0.03)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("seeds", "different logs, settings or seeds"),
        ("logs", "different logs, settings or seeds"),
        ("model", "SimGCL cannot be trained by several processes"),
        ("budget", "cannot share a time budget"),
        ("dim", "2 processes cannot share 7 columns"),
        ("memory", "Each of the 2 processes needs about"),
    ],
)
def test_all_processes_refuse_together(case, message, ranks):
    assert all(message in found[case] for found in ranks)


def test_a_dead_process_ends_the_job_and_torchrun_resumes_it(log, ranks, tmp_path):
    train = "train", log, "-o", tmp_path / "model", "--model=hfgcl", "--epochs=3", "--device=cpu"
    (errors, status), (_, killed) = apart(HERE / "dying.py", *train, "--checkpoint-seconds=0")
    assert (status, killed) == (2, -signal.SIGKILL)
    assert "lost contact" in errors and "--resume" in errors and "Traceback" not in errors
    # The survivor is one checkpoint ahead, and still has the one that both wrote.
    assert len(list(tmp_path.glob("model/.checkpoints/*.safetensors"))) == 3

    done = torchrun(*train, "--resume")
    assert done.stderr.count("Validating resumes") == done.stdout.count("Saved to") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    np.testing.assert_array_equal(all_scores(fuserec.load(tmp_path / "model")), ranks[0]["unbroken"])


def test_torchrun_trains_lightgcn(log, ranks, tmp_path):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in cases.SHORT.items()]
    done = torchrun(
        "train", log, "-o", tmp_path, "--model=lightgcn", *flags, "--device=cpu", "--kernels=float32"
    )
    assert done.stdout.count("Saved to") == 1
    np.testing.assert_array_equal(all_scores(fuserec.load(tmp_path)), ranks[0]["lightgcn"]["scores"])


def test_a_stray_world_size_is_explained(data, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for name in ("RANK", "MASTER_ADDR", "MASTER_PORT"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(FuserecError, match=r"WORLD_SIZE is 2.*torchrun"):
        cases.MODELS["mf"].fit(data, device="cpu")
