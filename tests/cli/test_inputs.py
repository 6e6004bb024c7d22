"""No command writes over what it reads."""

import shutil
import sys
from pathlib import Path

import pytest

from fuserec.cli import main

LOG = "user,item\n" + "".join(f"u{n % 19},i{n % 17}\n" for n in range(200))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("log.csv", "mine.csv", "parts/a/one.csv", "best.json", "best.trials.jsonl"):
        save(LOG, name)
    save("item,title\ni1,Emma\n", "titles.csv")
    main(["train", "log.csv", "-o", "shop", "--model", "itemknn"])
    Path("soft.csv").symlink_to("mine.csv")
    Path("hard.csv").hardlink_to("mine.csv")
    Path("model.csv").symlink_to("shop/fuserec.safetensors")


def assert_refused(line, capsys):
    capsys.readouterr()
    before = contents()
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    (message,) = capsys.readouterr().err.splitlines()  # so nothing was read before it
    assert "this command reads it" in message and contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "recommend shop --histories mine.csv -o mine.csv",
        "recommend shop --histories log.csv --histories ~/mine.csv -o parts/../mine.csv",
        "recommend shop --histories mine.csv -o soft.csv",
        "recommend shop --histories soft.csv -o mine.csv",
        "recommend shop --histories mine.csv -o hard.csv",
        "recommend shop --histories parts -o parts/a/one.csv",
        "recommend shop --histories log.csv --titles titles.csv -o titles.csv",
        "recommend shop --all --allow-file mine.csv -o mine.csv",
        "recommend shop --all --deny-file mine.csv -o mine.csv",
        "recommend shop --all -o model.csv",
        "similar shop i1 -o model.csv",
        "explain shop u1 i1 -o model.csv",
        "tune best.json -o best.json --model itemknn --trials 1",
        "tune best.trials.jsonl -o best.json --model itemknn --trials 1",
        "train shop/fuserec.safetensors -o shop --model popular",
    ],
)
def test_an_input_is_refused_as_the_output(line, capsys):
    assert_refused(line, capsys)


def test_standard_input_is_an_input_too(capsys, monkeypatch):
    with Path("mine.csv").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert_refused("recommend shop --histories - -o mine.csv", capsys)


def test_inputs_inside_an_output_folder(capsys, save):
    save(LOG, "shop/.checkpoints/log.csv")
    assert_refused("update shop shop/.checkpoints/log.csv -o shop", capsys)
    save("{}", "vectors/fuserec-export.json")
    Path("vectors/users.parquet").hardlink_to("shop/fuserec.safetensors")
    assert_refused("export shop -o vectors", capsys)
    options = "--models popular --seeds 1 --no-report -o results"
    main(f"compare log.csv {options}".split())
    shutil.copy("log.csv", "results/compare.csv")
    assert_refused(f"compare results/compare.csv {options}", capsys)
    assert_refused(f"study overall log.csv --test results/compare.csv {options}", capsys)


def test_files_that_are_only_neighbours_are_no_obstacle():
    shutil.copy("log.csv", "shop/log.csv")
    for _ in range(2):
        main(["train", "shop/log.csv", "-o", "shop", "--model", "popular"])
        main(["recommend", "shop", "--histories", "shop/log.csv", "-o", "shop/lists.csv"])
    assert Path("shop/log.csv").read_text() == LOG
