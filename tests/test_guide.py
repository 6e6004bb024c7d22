"""Run the commands of docs/guide.md in order, on a synthetic shop with the columns and ids that it names."""

import csv
import json
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import fuserec
from fuserec.cli import main
from fuserec.testing.logs import CLUSTERS, planted
from tests.serving.running import serving, wait_until

GUIDE = (Path(__file__).parents[1] / "docs/guide.md").read_text("utf-8")
SHOWN = dict(re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", GUIDE, re.MULTILINE))  # each command's output
NEWCOMER = "newcomer"


def write_exports():
    """Products of one cluster share a word, and are bought together. The first cluster is of teacups."""
    users, items = planted().to_scipy().nonzero()
    visits = np.random.default_rng(0).integers(3, size=len(users))
    days = np.datetime64("2011-01-01") + 100 * visits + users * 7 % 100
    codes = ["22423", "22699", "15056N", *map(str, range(3, items.max() + 1))]
    types = [f"type{n % CLUSTERS}" if n % CLUSTERS else "teacup" for n in range(len(codes))]
    header = "InvoiceNo,StockCode,InvoiceDate,CustomerID\n"
    rows = zip(users, items, visits, days, strict=True)
    orders = (f"{3 * u + visit},{codes[i]},{day},{17850 + u}\n" for u, i, visit, day in rows)
    Path("orders.csv").write_text(header + "".join(orders))
    Path("today.csv").write_text(f"{header}9000,22423,2011-12-09,{NEWCOMER}\n")
    products = (
        f"{code},Fine {types[n]} {n},{types[n]},{('red', 'pink', 'red|blue')[n % 3]},{n % 7}.5\n"
        for n, code in enumerate(codes)
    )
    Path("products.csv").write_text("StockCode,Description,Type,Colour,Price\n" + "".join(products))
    best_sellers = np.argsort(-np.bincount(items))[:10]
    lists = (f"{17850 + u},{codes[i]},{n + 1}\n" for u in set(users) for n, i in enumerate(best_sellers))
    Path("current.csv").write_text("CustomerID,StockCode,rank\n" + "".join(lists))


def curl(*arguments):
    return json.loads(subprocess.check_output(["curl", "--noproxy", "*", *arguments]))


def pairs(path):
    return {(row["user_id"], row["item_id"]) for row in csv.DictReader(Path(path).read_text().splitlines())}


@pytest.fixture
def running():
    with ExitStack() as stack:
        yield stack


@pytest.mark.skipif(not shutil.which("curl"), reason="no curl on PATH")
def test_the_guide_ends_with_an_updated_model_being_served(tmp_path, monkeypatch, capsys, running):
    monkeypatch.chdir(tmp_path)
    write_exports()
    printed, url = {}, None
    for line, shown in SHOWN.items():
        program, *words = shlex.split(line)
        if program == "cat":
            Path(words[0]).write_text(shown)
        elif program == "curl":
            answer = curl(*(word.replace("localhost:8000", url) for word in words))
            assert answer.keys() == json.loads(shown).keys()
            assert "items" not in answer or (len(answer["items"]), answer["fallback"]) == (1, False)
        elif words[0] == "serve":
            _, url = running.enter_context(serving(*words[1:-1]))
        else:
            main(words)
            printed[line] = output = capsys.readouterr().out
            if re.match(r"[a-z_]+  ", shown):  # a table, which has the columns that the guide shows
                header, *rows = output.replace(",", " ").splitlines()  # a pipe gets CSV
                assert header.split() == shown.splitlines()[0].split() and len(rows) >= 3, line

    ours, current = (
        float(re.search(r"ndcg +(\S+)", printed[line])[1]) for line in SHOWN if "evaluate" in line
    )
    assert ours > 2 * current
    assert len(pairs("week1.csv") | pairs("week2.csv")) == 6 * len(planted().users)
    assert fuserec.load("shop").similar_items("N100", 1)["title"][0].as_py().startswith("Fine teacup")
    wait_until(lambda: curl("-s", f"{url}/recommend?user=17850")["fallback"])
    # For a moment after a swap, a worker with the old model may still answer.
    wait_until(lambda: not curl("-s", f"{url}/recommend?user={NEWCOMER}")["fallback"])
    wait_until(lambda: curl("-s", f"{url}/recommend?user=17851&allow=N100")["items"])
    assert re.search(r"\* +cd .*/(fuserec .*)", GUIDE)[1] in SHOWN  # the line for cron
