"""Run the commands of docs/guide.md in order, on a synthetic log with the columns and ids that it names."""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from pyarrow import parquet

from fuserec import load
from fuserec.cli import main
from fuserec.testing.logs import planted
from tests.serving.running import serving, wait_until

GUIDE = (Path(__file__).parents[1] / "docs/guide.md").read_text("utf-8")
COMMANDS = re.findall(r"^\$ (.*)", GUIDE, re.MULTILINE)
NEWCOMER = "newcomer"


def write_orders():
    users, items = planted().to_scipy().nonzero()
    days = np.datetime64("2011-01-01") + np.random.default_rng(0).integers(300, size=len(users))
    codes = ["22423", "85123A", "22699", "15056N", *range(items.max())]
    header = "StockCode,Description,InvoiceDate,CustomerID\n"
    rows = (
        f"{codes[i]},Product {i},{day},{17850 + u}\n" for u, i, day in zip(users, items, days, strict=True)
    )
    Path("orders.csv").write_text(header + "".join(rows))
    Path("today.csv").write_text(f"{header}22423,Cakes,2011-12-09,{NEWCOMER}\nnew,New,2011-12-09,17850\n")


def curl(*arguments):
    return json.loads(subprocess.check_output(["curl", "--noproxy", "*", *arguments]))


@pytest.fixture
def running():
    with ExitStack() as stack:
        yield stack


@pytest.mark.skipif(not shutil.which("curl"), reason="no curl on PATH")
def test_the_guide_ends_with_an_updated_model_being_served(tmp_path, monkeypatch, capsys, running):
    monkeypatch.chdir(tmp_path)
    write_orders()
    printed, answers, url = {}, [], None
    for line in COMMANDS:
        program, *words = shlex.split(line)
        if program == "curl":
            answers.append(curl(*(word.replace("localhost:8000", url) for word in words)))
        elif words[0] == "serve":
            _, url = running.enter_context(serving(*words[1:-1]))
        else:
            main(words)
            printed[" ".join(words[:2])] = capsys.readouterr().out

    ours, popular = (
        float(re.search(r"ndcg +(\S+)", printed[f"evaluate {name}"])[1]) for name in ("trial", "best-sellers")
    )
    assert ours > 2 * popular
    assert parquet.read_table("lists.parquet").num_rows == 10 * len(planted().users)
    known, visitor, health = answers
    assert [(len(one["items"]), one["fallback"]) for one in (known, visitor)] == [(2, False)] * 2
    assert visitor["unknown_items"] == [] and health["status"] == "ok"
    wait_until(lambda: not curl("-s", f"{url}/recommend?user={NEWCOMER}")["fallback"])
    assert "new" in load("shop").history(17850)["item_id"].to_pylist()
    assert re.search(r"\* +cd .*/(fuserec .*)", GUIDE)[1] in COMMANDS  # the line for cron
