import errno
import os

import pytest

import fuserec
from fuserec.testing.logs import planted

pytest.importorskip("optuna")


def test_tuning_needs_no_symbolic_links(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "This file system has no symbolic links")

    monkeypatch.setattr(os, "symlink", refuse)
    assert len(fuserec.tune(planted(), "itemknn", trials=2, output=tmp_path / "best.json").trials) == 2
