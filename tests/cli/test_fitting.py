import json
from pathlib import Path

import pytest

import fuserec
from fuserec.cli import main
from fuserec.datasets.synthetic import synthetic

QUICK = "--model hfgcl --dim 32 --epochs 2 --device cpu"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds log.csv, and give its output."""
    monkeypatch.chdir(tmp_path)
    data = synthetic(300, 100, 5000)
    rows = enumerate(zip(data.pairs.owners(), data.pairs.indices, strict=True))
    lines = (f"u{user},{item:04},{1_700_000_000 + n * 7919 % 5003}\n" for n, (user, item) in rows)
    Path("log.csv").write_text("user,item,time\n" + "".join(lines))

    def run(line):
        main(line.split())
        return capsys.readouterr().out

    return run


def test_from_a_log_to_an_updated_model(run):
    run("split log.csv --by time -o parts")
    train, test = (fuserec.read(f"parts/{name}.parquet") for name in ("train", "test"))
    assert train.times.max() <= test.times.min()
    summary = run("train parts/train.parquet -o shop --dim 32 --device cpu")
    assert all(word in summary for word in ("auto learned", "the latest tenth", "ridge", "popularity"))
    assert "update 1" in run("update shop parts/test.parquet -o shop --device cpu")
    assert fuserec.load("shop").data.fingerprint == fuserec.read("log.csv").fingerprint
    assert sorted(path.name for path in Path().iterdir()) == ["log.csv", "parts", "shop"]


def test_an_update_with_nothing_new_changes_no_list(run):
    run(f"train log.csv -o old {QUICK} --preset fast")
    run("update old log.csv -o new")
    assert fuserec.load("new").recommend().equals(fuserec.load("old").recommend())


def test_flags_override_a_settings_file_which_overrides_the_preset(run):
    settings = {"preset": "fast", "batch_size": 64, "epochs": 9}
    Path("best.json").write_text(json.dumps({"model": "hfgcl", "settings": settings}))
    run("train log.csv -o shop --settings best.json --epochs 1 --dim 32 --device cpu")
    used = fuserec.load("shop").info["settings"]
    assert (used["epochs"], used["batch_size"]) == (1, 64) and used["spectral_rounds"] > 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train log.csv -o shop --model best", "Choose from: auto"),
        ("train log.csv -o shop --epochs 3", "--model"),
        ("train log.csv -o shop --preset fast", "--model"),
        ("train log.csv -o shop --dim 0", "dim"),
        ("train log.csv -o shop --seed -1", "seed"),
        ("train log.csv -o shop --device toaster", "toaster"),
        ("train log.csv -o shop --settings log.csv", "not JSON"),
        ("train missing.csv -o shop", "missing.csv"),
        ("train log.csv -o log.csv", "log.csv"),
        ("update shop log.csv -o shop", "shop"),
        ("split log.csv -o parts --test 2", "between 0 and 1"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(run, capsys, line, message):
    with pytest.raises(SystemExit, match="2"):
        run(line)
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert [path.name for path in Path().iterdir()] == ["log.csv"]


def test_the_demo_says_that_its_data_is_made_up(run):
    shown = run("demo")
    assert shown.startswith("Synthetic data") and "ndcg@20" in shown and "reader-2 has read" in shown
