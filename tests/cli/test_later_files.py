"""A later file is read as the model's log was, and a day with nothing in it changes nothing."""

import json
from pathlib import Path

import pytest

import fuserec
from fuserec.cli import main

HEADER = "who,what,stars,day\n"
FLAGS = "--user who --item what --rating stars --time day --min-rating 4"
LOG = HEADER + "".join(f"u{n % 9},i{n % 11},5,{13 + n % 15}/03/2024\n" for n in range(40))
DAY = HEADER + "u0,i1,1,02/04/2024\nu1,i0,5,02/04/2024\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command beside the model `shop`, with this text in day.csv, and give its output."""

    def run(line, day=DAY):
        Path("day.csv").write_text(day)
        main(line.split())
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text(LOG)
    run(f"train log.csv -o shop --model itemknn {FLAGS}")
    return run


def test_an_update_keeps_the_columns_the_threshold_and_the_order_of_dates(run):
    run("update shop day.csv -o shop")
    data = fuserec.load("shop").data
    assert len(data) == 41 and data.times.max() == 1_712_016_000 * 10**9  # 2 April


def test_a_flag_overrides_what_the_model_remembers(run):
    run("update shop day.csv -o shop --min-rating 1")
    assert len(fuserec.load("shop").data) == 42


def test_a_test_file_and_histories_are_read_in_the_same_way(run):
    assert json.loads(run("evaluate shop day.csv --json"))["users"] == 1
    liked = HEADER + "ann,i1,5,02/04/2024\n"
    lists = run("recommend shop --histories day.csv -k 11", liked + "ann,i2,1,02/04/2024\n")
    assert lists.count("ann,") == 9 and "ann,i2," not in lists


def test_compare_reads_its_test_file_like_its_log(run):
    run(f"compare log.csv --test day.csv --models popular --seeds 1 --no-report -o results {FLAGS}")
    assert json.loads(Path("results/split.json").read_text())["test_pairs"] == 1


@pytest.mark.parametrize("day", [HEADER, LOG], ids=["quiet", "known"])
def test_a_day_with_nothing_new_succeeds_and_changes_nothing(run, day):
    file = Path("shop/fuserec.safetensors")
    before = file.stat()
    assert "Nothing new" in run(f"update shop day.csv -o ./shop/../shop {FLAGS}", day)
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert "the same model" in run(f"update shop day.csv -o copy {FLAGS}", day)
    old, copy = fuserec.load("shop"), fuserec.load("copy")
    assert copy.info == old.info and copy.recommend() == old.recommend()


def test_swapped_columns_need_insisting(run, capsys):
    swapped = LOG.replace("who,what", "what,who")
    with pytest.raises(SystemExit, match="2"):
        run(f"update shop day.csv -o shop {FLAGS}", swapped)
    assert "swapped" in capsys.readouterr().err and len(fuserec.load("shop").data) == 40
    run(f"update shop day.csv -o shop --accept-new-ids {FLAGS}", swapped)
    assert len(fuserec.load("shop").data) == 80
