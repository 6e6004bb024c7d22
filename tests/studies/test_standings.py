"""Who wins, what a folder keeps, and rows that are another system's lists or that have a catalogue."""

import json

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import fuserec
from fuserec import FuserecError, ItemKNN, Popular
from fuserec.io.results import write
from fuserec.studies.standings import verdict
from tests.studies.test_compare import rows_of


class Faulty(Popular):
    def learn(self, data, run, previous=None):
        raise ZeroDivisionError


class Stocked(Popular):
    def learnable(self, data):
        return data


def test_the_verdict_tests_the_best_against_every_other_row():
    base, noise = np.random.default_rng(0).random((2, 200))
    steady, erratic = base - 0.01 + noise / 1000, base - 0.02 + (noise - noise.mean())
    p = stats.ttest_rel(base, erratic).pvalue
    assert verdict({"steady": steady, "best": base}, "m").endswith("The lead is significant (p < 0.001).")
    said = verdict({"erratic": erratic, "steady": steady, "best": base}, "m")
    assert said.startswith(
        f"best is best, with m {base.mean():.4f}, {base.mean() / steady.mean() - 1:.1%} above"
    )
    assert said.endswith(f"not significant over erratic (p = {p:.3f}).")
    assert verdict({"a": base, "b": base}, "m").startswith("No winner")


def test_if_the_first_model_fails_the_next_is_the_reference(compare, capsys):
    table = compare(models={"faulty": Faulty(), "popular": "popular", "knn": "itemknn"})
    assert [row["against"] for row in table.rows] == [None, "popular"] and table.rows[1]["p_holm"] < 0.05
    assert table.verdict.startswith("knn is best") and "ZeroDivisionError" in capsys.readouterr().err


def test_a_second_comparison_keeps_the_first_table(compare, tmp_path):
    def models_by_file():
        paths = sorted(tmp_path.glob("compare*.csv"))
        return {path.stem: [row["model"] for row in rows_of(path)] for path in paths}

    for models in ("popular", "popular", "itemknn"):
        compare(models=models, output=tmp_path)
    assert models_by_file() == {"compare": ["itemknn"], "compare-1": ["popular"]}
    compare(models="popular", output=tmp_path)
    assert sorted(models_by_file().values()) == [["itemknn"], ["popular"]]
    assert models_by_file()["compare"] == ["popular"] and len(list(tmp_path.glob("plans/*"))) == 2


def test_lists_are_the_first_row_and_score_as_their_model_does(compare, split):
    rec = ItemKNN(preset="paper").fit(split[0])
    theirs, same, other = compare(models="itemknn,popular", lists={"today": rec.recommend(k=20)}).rows
    assert (same["against"], same["gain"], same["p"]) == ("today", 0, 1) and other["gain"] < 0
    expected = fuserec.evaluate(rec, split[1])
    for name in ("ndcg@20", "ndcg@20_low", "ndcg@20_heavy", "recall@10"):
        assert theirs[name] == same[name] == pytest.approx(expected[name])


def test_short_lists_are_not_beaten_by_length(run, split, tmp_path):
    write([ItemKNN(preset="paper").fit(split[0]).recommend(k=10)], tmp_path / "today.csv")
    printed = run(
        "compare data --lists today.csv --models itemknn --preset paper --seeds 1 -o out --no-report"
    )
    assert "No winner: today.csv and itemknn tie, at ndcg@10" in printed.out
    assert json.loads((tmp_path / "out/split.json").read_text())["name"] == "data"
    with pytest.raises(FuserecError, match="Pass -k 10"):
        fuserec.compare(*split, lists="today.csv", k=20)


def test_lists_are_never_tested_on_a_split_that_their_system_has_seen(split):
    with pytest.raises(FuserecError, match="give --test"):
        fuserec.compare(split[0], lists="today.csv", models="popular")


def test_only_a_model_that_reads_the_catalogue_gets_it(compare, split, tmp_path):
    ids = ["0 new", *split[0].items.text.to_pylist()]  # which moves other items' numbers
    items = pa.table({"item": ids, "price": np.arange(len(ids)) / 2})
    models = {"mf": "mf:epochs=1", "stocked": Stocked()}
    bare = compare(models=models, output=tmp_path).rows
    table = compare(models=models, items=items, output=tmp_path)
    assert [row["help"] for row in table.rows] == ["none", "catalogue"]
    assert [row["ndcg@20"] for row in table.rows] == [row["ndcg@20"] for row in bare]
    assert len(list(tmp_path.glob("runs/*"))) == 3 and "its new items: stocked." in " ".join(table.notes)
