"""Runs the page on adding a method."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import fuserec
from fuserec import cli, models
from fuserec.testing.logs import planted

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
METHOD, TEST = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The reader's folder. Their model is forgotten afterwards."""
    (tmp_path / "softmax.py").write_text(METHOD)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    models.MODELS.pop("softmax", None), sys.modules.pop("softmax", None)


def test_the_method_is_short_and_passes_the_contract(folder, capsys):
    assert len(METHOD.splitlines()) <= 30
    (folder / "test_softmax.py").write_text(TEST)
    assert pytest.main(["-q", "-p", "no:cacheprovider", "--capture=sys"]) == pytest.ExitCode.OK
    assert int(re.search(r"(\d+) passed", capsys.readouterr().out)[1]) > 10


def test_the_commands_take_it(folder, capsys):
    rows = zip(*planted().to_scipy().nonzero(), strict=True)
    (folder / "log.csv").write_text("user,item\n" + "".join(f"u{u},i{i}\n" for u, i in rows))
    train, compare = re.findall(r"^PYTHONPATH=\. fuserec (.*)", PAGE, re.MULTILINE)
    cli.main(shlex.split(train))
    capsys.readouterr()
    cli.main(shlex.split(compare))
    assert "softmax" in capsys.readouterr().out.lower()
    del models.MODELS["softmax"]
    rec = fuserec.load("model")
    assert rec.info["settings"]["decay"] == 0.8 and len(rec.recommend("u0", k=3)) == 3
