from functools import partial

import pyarrow as pa
import pytest
from pyarrow import csv

import fuserec
from fuserec.cli import main
from fuserec.datasets.synthetic import synthetic


@pytest.fixture(scope="session")
def split():
    return synthetic(200, 200, 4500, genres=4).split(0.2, seed=0)


@pytest.fixture
def compare(split):
    return partial(fuserec.compare, *split, preset="paper", seeds=1, device="cpu", report=False)


@pytest.fixture
def study(split):
    quick = {
        "settings": {"epochs": 1, "batch_size": 1024},
        "choose_epoch": "fixed",
        "seeds": 1,
        "report": False,
    }
    return lambda name, **options: fuserec.study(name, *split, device="cpu", **quick | options)


@pytest.fixture
def run(split, tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds the split as `data`. Gives its output and its messages."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for name, log in zip(("train", "test"), split, strict=True):
        ids = {"user": log.users.take(log.pairs.owners()), "item": log.items.take(log.pairs.indices)}
        csv.write_csv(pa.table(ids), f"data/{name}.csv")

    def run(line):
        main(line.split())
        return capsys.readouterr()

    return run
