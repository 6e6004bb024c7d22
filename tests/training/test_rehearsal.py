"""A recorded step is checked before it is trusted. The CPU's operations stand in for a card's."""

import pytest

from fuserec import models
from fuserec.ops.cpu import Cpu
from fuserec.training import rehearsal
from fuserec.training.loop import Trainer
from fuserec.training.run import Run


def with_stale_inputs(step):
    kept = []

    def replay(*inputs):
        kept.append(inputs)
        return step(*kept[0])

    return replay


def replaying_nothing(step):
    results = []

    def replay(*inputs):
        if not results:
            results.append(step(*inputs))
        return results[0]

    return replay


def failing(step):
    raise RuntimeError("operation not permitted when stream is capturing")


def trainer(record, model, data, monkeypatch):
    monkeypatch.setattr(rehearsal, "_verdicts", {})
    monkeypatch.setattr(Cpu, "records_steps", True)
    monkeypatch.setattr(Cpu, "repeatable", lambda self, step, generator: record(step))
    return Trainer(model.resolved(data), data, Run(device="cpu"))


@pytest.mark.parametrize("model", [models.HFGCL(preset="fast"), models.SimGCL(preset="paper")])
def test_a_true_recording_is_kept(model, data, monkeypatch):
    assert isinstance(trainer(lambda step: step, model, data, monkeypatch).ops, Cpu)


@pytest.mark.parametrize("record", [with_stale_inputs, replaying_nothing, failing])
def test_a_false_one_gives_way_to_the_plain_operations(record, data, monkeypatch, capsys):
    assert not isinstance(trainer(record, models.HFGCL(preset="fast"), data, monkeypatch).ops, Cpu)
    assert "failed its check" in capsys.readouterr().err
