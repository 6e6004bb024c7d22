"""The choice of kernels for a card, with the card and Triton's driver stood in for."""

import shutil
from subprocess import CalledProcessError
from unittest.mock import Mock

import pytest
import torch

from fuserec import ops

pytest.importorskip("triton")


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setenv("CC", shutil.which("sh"))
    monkeypatch.setattr(ops, "_runs_triton", ops._runs_triton.__wrapped__)  # so that no answer is kept
    driver = Mock()
    monkeypatch.setattr("triton.runtime.driver", driver)
    return driver.active


def chosen():
    operations = ops.choose("auto")
    return type(operations).__name__, operations.device.type


def test_a_card_with_a_compiler_gets_the_tuned_kernels(driver):
    assert chosen() == ("Gpu", "cuda")


def test_a_card_with_no_compiler_gets_plain_pytorch(driver, monkeypatch, capsys):
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", "")
    assert chosen() == ("Plain", "cuda")
    assert "C compiler" in capsys.readouterr().err


def test_a_card_whose_compiler_lacks_the_headers_gets_plain_pytorch(driver):
    driver.get_current_target.side_effect = CalledProcessError(1, "gcc")
    assert chosen() == ("Plain", "cuda")
