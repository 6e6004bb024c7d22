"""Runs the page on adding a Part and a method."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import fuserec
from fuserec import cli, registry
from fuserec.testing.logs import DAY, START, planted

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
PART, PROGRAM, METHOD, TEST = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
COMMANDS = [shlex.split(line) for line in re.findall(r"^PYTHONPATH=\. fuserec (.*)", PAGE, re.MULTILINE)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The reader's folder. Their model is forgotten afterwards."""
    (tmp_path / "softmax.py").write_text(METHOD)
    (tmp_path / "baskets.py").write_text(PART)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    forget()


def forget():
    for module, name in (("softmax", "softmax"), ("baskets", "shop")):
        sys.modules.pop(module, None)
        registry.models().pop(name, None)


@pytest.fixture
def orders(folder, monkeypatch):
    """Items 2n and 2n + 1 are bought together, and either one reminds a user of the other later on."""
    rng, lines = np.random.default_rng(0), ["user,item,time"]
    for user in ("ann", *range(400)):
        pairs, day = rng.choice(150, 9, replace=False), START + rng.integers(100) * DAY
        items = 2 * pairs + rng.integers(2, size=9)
        baskets = (
            [items, items[:1] ^ 1] if user == "ann" or user % 4 else [[item, item ^ 1] for item in items]
        )
        lines += [f"{user},{item},{day + n * DAY}" for n, basket in enumerate(baskets) for item in basket]
    (folder / "orders.csv").write_text("\n".join(lines))
    (folder / "today.csv").write_text(
        f"user,item,time\nbob,new,{START + 120 * DAY}\nbob,7,{START + 120 * DAY}\n"
    )
    monkeypatch.setattr(fuserec.HFGCL, "suits", lambda *_: False)  # it would take most of the time


def assert_learned_the_new_pair(rec):
    shares = rec.explain(None, "new", history=["7"]).to_pylist()
    assert [row["contribution"] > 0 for row in shares if row["reason"] == "bought together"] == [True]


def test_the_part_is_short_and_is_weighed_explained_updated_and_saved(orders, capsys):
    assert len(PART.splitlines()) <= 32
    names = {}
    exec(PROGRAM, names)
    assert "same_basket" in names["rec"].info["validation"]["scores"]
    assert "bought together" in capsys.readouterr().out
    forget()
    assert_learned_the_new_pair(fuserec.load("shop"))


def test_the_commands_take_the_part(orders, capsys):
    train, update = COMMANDS[:2]
    cli.main(train)
    assert "same_basket" in capsys.readouterr().out
    forget()
    with pytest.raises(SystemExit, match="2"):
        cli.main(update[: update.index("--kind")])
    assert "--kind" in capsys.readouterr().err
    cli.main(update)
    assert_learned_the_new_pair(fuserec.load("shop"))


def test_the_method_is_short_and_passes_the_contract(folder, capsys):
    assert len(METHOD.splitlines()) <= 30
    (folder / "test_softmax.py").write_text(TEST)
    assert pytest.main(["-q", "-p", "no:cacheprovider", "--capture=sys"]) == pytest.ExitCode.OK
    assert int(re.search(r"(\d+) passed", capsys.readouterr().out)[1]) > 10


def test_the_commands_take_the_method(folder, capsys):
    rows = zip(*planted().to_scipy().nonzero(), strict=True)
    (folder / "log.csv").write_text("user,item\n" + "".join(f"u{u},i{i}\n" for u, i in rows))
    train, compare = COMMANDS[2:]
    cli.main(train)
    capsys.readouterr()
    cli.main(compare)
    assert "softmax" in capsys.readouterr().out.lower()
    forget()
    rec = fuserec.load("model")
    assert rec.info["settings"]["decay"] == 0.8 and len(rec.recommend("u0", k=3)) == 3
