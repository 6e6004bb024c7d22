import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from pyarrow import parquet

from fuserec.cli import COMMANDS, main
from fuserec.cli.output import show
from tests.ranking.reference import FULL, by_bias, case, log
from tests.ranking.test_attributes import SHOP

REC = case(FULL).rec


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds `model`. Gives its output and its messages."""
    monkeypatch.chdir(tmp_path)
    REC.save("model")

    def run(line):
        main(line.split())
        return capsys.readouterr()

    return run


def column(printed, name="item_id"):
    return [row[name] for row in csv.DictReader(printed.out.splitlines())]


def test_recommend_prints_what_the_library_gives(run):
    printed = run("recommend model u3 new u1 -k 4")
    assert printed.out.startswith("user_id,item_id,score,rank,fallback\n")
    assert column(printed) == REC.recommend(["u3", "new", "u1"], 4)["item_id"].to_pylist()
    assert printed.err == "Not in the model, so given the most popular items: 'new'\n"


def test_everyone_goes_to_a_file(run):
    assert run("recommend model --all -o all.parquet") == ("", "")
    assert parquet.read_table("all.parquet") == REC.recommend()


def test_filters_combine(run, tmp_path):
    seen = REC.history("u1")["item_id"][0].as_py()
    (tmp_path / "allow").write_bytes("\ufeffi60\r\n\r\ni61\ni62\nzz\n".encode())
    (tmp_path / "deny").write_text("i61")
    line = f"recommend model u1 --allow {seen} --allow-file allow --deny i62 --deny-file deny"
    printed = run(f"{line} --include-seen")
    assert set(column(printed)) == {seen, "i60"}
    assert printed.err == "Ignored 1 unknown item in the allow list: 'zz'\n"
    assert seen not in column(run(line))
    (tmp_path / "allow").write_text("")
    assert column(run("recommend model u1 --allow-file allow")) == []


def test_histories_are_read_like_any_log(run, tmp_path):
    (tmp_path / "new.csv").write_text("sku,who\ni1,ann\ni2,ann\nzz,ann\n")
    printed = run("recommend model --histories new.csv --user who --item sku")
    assert column(printed) == REC.recommend_from_history(["i1", "i2"])["item_id"].to_pylist()
    assert set(column(printed, "user_id")) == {"ann"}
    assert printed.err.endswith("Ignored 1 unknown item in the histories: 'zz'\n")


def test_ids_stay_as_typed(run):
    by_bias(log("--u:-a,007 -k:-b,-c,[1],7,None,-a"), **{"-b": 2, "-c": 1}).save("odd")
    assert column(run("recommend odd -k 1 --deny=-b -- --u")) == ["'-c"]  # as a spreadsheet needs it
    assert column(run("recommend odd --allow [1] --allow 7 --allow None -- --u")) == ["7", "[1]", "None"]
    assert column(run("recommend odd -- -k")) == ["007"]
    assert column(run("similar odd --user=--u"), "user_id") == ["'-k"]
    assert column(run("similar odd -- 007")) == ["'-a"]
    assert column(run("similar odd -k 1 None")) == ["7"]
    assert column(run("explain odd -- --u -b"), "contribution") == ["2"]


def test_similar_and_explain(run):
    assert column(run("similar model i4 -k 3")) == REC.similar_items("i4", 3)["item_id"].to_pylist()
    assert column(run("similar model --user u4"), "user_id") == REC.similar_users("u4")["user_id"].to_pylist()
    best = REC.recommend_from_history(["i1", "i2"]).to_pylist()[0]
    shares = column(run(f"explain model new {best['item_id']} --history i1 --history i2"), "contribution")
    assert sum(map(float, shares)) == pytest.approx(best["score"], abs=1e-4)


def test_filters_of_the_catalogue_and_of_pairs(run, tmp_path):
    SHOP.save("shop")
    (tmp_path / "mailed.csv").write_text("customer,sku\nann,b\n")
    assert column(run("recommend shop ann --where price<30 --where brand!=Bolt")) == [*"bde"]
    assert column(run("recommend shop ann --max-per tags=1 --max-per brand=1")) == [*"acd"]
    assert column(run("recommend shop ann -k 2 --deny-pairs mailed.csv")) == [*"ac"]
    assert column(run("similar shop a --where brand=Bolt --deny f")) == ["c"]


def test_similar_for_many_items(run):
    assert column(run("similar model i4 i2 -k 2"), "source_id") == ["i4", "i4", "i2", "i2"]
    assert run("similar model --all -k 3 -o like.parquet") == ("", "")
    assert parquet.read_table("like.parquet") == REC.similar_items(k=3)


def test_score(run, tmp_path):
    (tmp_path / "pairs.csv").write_text("what;who\ni3;u1\nzz;u1\n;\ni3;\n")
    printed = run("score model pairs.csv --user who --item what")
    assert printed.out.splitlines()[:1] == ["user_id,item_id,score"]
    known, unknown, nobodys = column(printed, "score")
    assert float(known) == pytest.approx(case(FULL).scores(1)[3], abs=1e-4) and unknown == ""
    assert float(nobodys) == pytest.approx(case(FULL).seen[:, 3].mean())
    assert "Ignored 1 unknown item in the pairs: 'zz'" in printed.err


def test_forget_into_another_folder_says_that_the_first_is_unchanged(run, tmp_path):
    (tmp_path / "erase").write_text("u1\nu2\nzz\n")
    printed = run("forget model --user-file erase -o less")
    assert printed.err.splitlines() == [
        "Not in the model, so not forgotten: user 'zz'",
        "model is unchanged, and still holds them.",
    ]
    assert column(run("recommend less u1 u2 u3 -k 1"), "fallback") == ["true", "true", "false"]


def test_evaluate(run, tmp_path):
    best = REC.recommend("u1", 2)["item_id"][1]
    (tmp_path / "test.csv").write_text(f"user_id,item_id\nu1,{best}\nnew,i1\n")
    result = json.loads(run("evaluate model test.csv -k 1 -k 2 --json").out)
    assert (result["recall@1"], result["recall@2"], result["mrr@2"], result["users"]) == (0, 1, 0.5, 1)
    lines = run("evaluate model test.csv").out.splitlines()
    assert lines[0].split() == ["metric", "@10", "@20"] and lines[3].split() == [
        "precision",
        "0.1000",
        "0.0500",
    ]
    assert lines[-1] == "1 test users with no history, left out"


def test_export_says_what_it_leaves_behind(run):
    assert run("export model -o vectors").err.startswith("The model's item-item part cannot")
    assert np.load("vectors/item_vectors.npy").shape == (70, 7)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recommend model", "Say whom"),
        ("recommend model u1 --all", "Say whom"),
        ("recommend model u1 -k 0", "k must be"),
        ("recommend model u1 --alow i1", "--alow"),
        ("recommend model u1 --allow-file absent", "absent"),
        ("recommend model u1 --deny-file model/fuserec.safetensors", "not UTF-8"),
        ("recommend absent u1", "No model at absent"),
        ("similar model", "Name either"),
        ("similar model i1 --all", "Name either"),
        ("similar model --user u1 --deny i1", "do not go with --user"),
        ("recommend model u1 --where brand=Acme", "no catalogue"),
        ("score model absent.csv", "Cannot read absent.csv"),
        ("forget model -o model", "Say what to forget"),
        ("forget absent --user u1 -o absent", "No model at absent"),
        ("similar model zz", "no item 'zz'"),
        ("explain model zz i1", "no user 'zz'"),
        ("export model -o .", "this command reads it"),
    ],
)
def test_a_mistake_gets_one_message(run, capsys, line, message):
    with pytest.raises(SystemExit) as stop:
        run(line)
    out, err = capsys.readouterr()
    assert (stop.value.code, out) == (2, "") and message in err and err.count("\n") == 1


def test_small_scores_keep_their_digits_on_a_terminal(capsys):
    show([{"large": 12.0, "small": 2.825e-4 + 1e-8}, {"large": 0.001, "small": -3e-5}])
    assert capsys.readouterr().out.split()[2:] == ["12.0000", "0.000283", "0.0010", "-0.000030"]


def in_new_process(lines, check, **environment):
    script = f"import sys; from fuserec.cli import main\nfor line in {lines}: main(line.split())\n{check}"
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr


def test_no_query_imports_torch_or_compiles_again(run, tmp_path):
    (tmp_path / "test.csv").write_text("user_id,item_id\nu1,i1\nu2,i2\n")
    lines = ["recommend model u1", "similar model i1", "explain model u1 i1", "export model -o out"]
    lines.append("evaluate model test.csv")
    for line in lines:
        run(line)
    check = (
        "from fuserec.ranking.top_k import by_vectors, with_neighbours\n"
        "assert 'torch' not in sys.modules\n"
        "assert all(k.stats.cache_hits and not k.stats.cache_misses for k in (by_vectors, with_neighbours))"
    )
    in_new_process(lines, check)


def test_help_imports_nothing_slow():
    lines = ["--help", *(f"{name} --help" for name in COMMANDS)]
    in_new_process(lines, "assert not (slow := {'torch', 'numba', 'scipy'} & set(sys.modules)), slow")


def test_kernels_run_where_none_can_be_cached():
    check = "from fuserec.ranking.heaps import item_of; assert item_of(~7) == 7"
    # The only place that Numba may then look for is one that is not set.
    in_new_process([], check, NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator", NUMBA_CACHE_DIR="")
