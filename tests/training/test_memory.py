import re

import pytest
import torch

from fuserec import FuserecError, cli, memory, models, ops
from fuserec.training.distributed import ProcessGroup
from fuserec.training.loop import Trainer, check_feasible
from fuserec.training.memory import Size, check, estimate
from fuserec.training.run import Run

pytestmark = pytest.mark.slow

WIDE = models.HFGCL(preset="paper", epochs=0.01, dim=8192, batch_size=4096)


def size_of(data):
    return Size(len(data.users), len(data.items), len(data))


def suggested(error):
    dim, batches = re.search(r"would fit with --dim (\d+) --batches-per-step (\d+)\.", str(error)).groups()
    return {"dim": int(dim), "batches_per_step": int(batches)}


def test_what_cannot_fit_is_refused_before_any_work_with_settings_that_do(data, monkeypatch):
    monkeypatch.setattr(
        memory, "available", lambda: int(estimate(WIDE.with_settings(dim=500), size_of(data)).host)
    )
    with monkeypatch.context() as patch, pytest.raises(FuserecError, match=r"needs about .* GB") as refusal:
        patch.delattr(ops.Graph, "of")
        WIDE.fit(data, device="cpu")
    fitting = suggested(refusal.value)
    assert (
        WIDE.with_settings(**fitting).fit(data, device="cpu").state["table"].shape[1] == fitting["dim"] == 256
    )


def test_the_command_says_when_no_settings_fit(log, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(memory, "available", lambda: 1000)
    with pytest.raises(SystemExit, match="2"):
        cli.main(["train", str(log), "-o", str(tmp_path / "model"), "--model=lightgcn"])
    assert "No settings fit" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_card_s_memory_is_checked_too(data, monkeypatch):
    room = estimate(WIDE.with_settings(dim=3000), size_of(data), device="cuda").card
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (room / 2, room))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda _: room)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda _: room / 2)
    group = ProcessGroup(torch.device("cuda:0"))
    with pytest.raises(FuserecError, match="GB of GPU memory") as refusal:
        check(WIDE, data, group, "tuned")
    check(WIDE.with_settings(**suggested(refusal.value)), data, group, "tuned")


def test_a_card_that_fills_up_later_gives_a_plain_error(data, monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Trainer, "take_step", fail)
    with pytest.raises(FuserecError, match=r"ran out of memory.*--dim"):
        WIDE.with_settings(dim=32).fit(data, device="cpu")


def test_a_large_need_is_announced_before_training_and_a_small_one_is_not(data, capsys):
    Trainer(WIDE.with_settings(dim=64), data, Run(device="cpu"))
    assert capsys.readouterr().err == ""
    Trainer(WIDE, data, Run(device="cpu"))
    assert re.match(
        r"Training needs about [\d.]+ GB of memory, and [\d,.]+ GB is free", capsys.readouterr().err
    )


def test_the_estimate_is_linear_in_the_log_and_divides_among_processes():
    def need(pairs, processes=1):
        model = models.HFGCL(dim=256, batch_size=256, batches_per_step=pairs // 25_000)
        return estimate(model, Size(pairs // 40, pairs // 200, pairs), processes, "cuda").card

    assert 8 < need(10**10) / need(10**9) <= 10
    assert 0.5 < need(10**9, 2) / need(10**9) < 0.8


def test_the_estimate_is_for_the_plain_kernels_where_a_device_falls_back_to_them(data, monkeypatch):
    monkeypatch.setattr(ops, "choose", lambda *_: ops.Plain(torch.device("cpu")))
    monkeypatch.setattr(memory, "available", lambda: int(estimate(WIDE, size_of(data)).host) + 1)
    with pytest.raises(FuserecError, match="needs about"):
        check_feasible(WIDE, data, Run())
