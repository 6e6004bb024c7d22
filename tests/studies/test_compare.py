import csv
import json

import numpy as np
import pytest

import fuserec
from fuserec import HFGCL, FuserecError, ItemKNN, Popular
from fuserec.datasets.known import BENCHMARKS, Benchmark
from fuserec.evaluation import Holdout
from fuserec.evaluation.metrics import ndcg
from fuserec.studies import published
from fuserec.studies.folder import Folder

SHORT = "hfgcl:epochs=3,learning_rate=0.05,batch_size=512"
HASTY = HFGCL(preset="paper", epochs=3, learning_rate=0.05, batch_size=512)


class Broken(Popular):
    def learn(self, data, run, previous=None):
        raise FuserecError("It does not fit in memory.")


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_means_and_spreads_are_those_of_fit_and_evaluate(compare, split):
    (row,) = compare(models=SHORT, seeds=[4, 7], k=[5, 30]).rows
    scores = [fuserec.evaluate(HASTY.fit(split[0], seed, device="cpu"), split[1], [5, 30]) for seed in (4, 7)]
    for name in ("recall@5", "ndcg@30", "map@30"):
        first, second = (one[name] for one in scores)
        assert row[name] == pytest.approx((first + second) / 2)
        assert row[f"{name}_sd"] == pytest.approx(abs(first - second) / 2**0.5)
    assert row["epochs"] == 3 and 0 < row["training_seconds"] < row["seconds"] and row["memory_mb"] >= 0


def test_each_model_is_tested_against_the_first_over_users(compare, split):
    from scipy.stats import t

    holdout, models = Holdout.of(*split), [ItemKNN(preset="paper"), Popular()]
    ours, theirs = (
        ndcg(holdout.hits(holdout.lists(model.fit(split[0]).scorer, 20)), holdout.relevant, 20)
        for model in models
    )
    gaps = theirs - ours
    expected = 2 * t.sf(abs(gaps.mean()) / gaps.std(ddof=1) * len(gaps) ** 0.5, len(gaps) - 1)
    first, other, same = compare(models="itemknn,popular,itemknn:label=again").rows
    assert first["p"] is None and same["p"] == 1
    assert other["gain"] == pytest.approx(theirs.mean() / ours.mean() - 1)
    assert (other["p"], other["p_holm"]) == pytest.approx((expected, 2 * expected), rel=1e-6, abs=0)


def test_a_result_records_what_made_it(compare, split, tmp_path):
    compare(models=SHORT, seeds=[5], output=tmp_path)
    (row,) = rows_of(tmp_path / "runs.csv")
    assert [row["train"], row["test"]] == [log.fingerprint for log in split]
    assert (row["split"], row["seed"], row["epoch_chosen"]) == ("given", "5", "fixed")
    assert json.loads(row["settings"]) == HASTY.with_settings(blend=None).model_dump(mode="json")


def test_the_epoch_chosen_on_test_is_the_best_and_is_labelled(compare, tmp_path):
    table = compare(models=SHORT, choose_epoch="test", output=tmp_path, report=True)
    (row,), (curve,) = table.rows, table.curves.values()
    epoch, _, score = max(curve, key=lambda point: point[2])
    assert (row["epochs"], row["ndcg@20"]) == pytest.approx((epoch, score))
    for name in ("compare.csv", "compare.svg", "report.html"):
        assert "epoch chosen on test" in (tmp_path / name).read_text()
    assert rows_of(tmp_path / "runs.csv")[0]["epoch_chosen"] == "test"


@pytest.mark.parametrize("options", [{"preset": "paper", "choose_epoch": "validation"}, {"preset": None}])
def test_otherwise_the_test_data_changes_no_setting(split, tmp_path, options):
    train, test = split
    settings = []
    for name, held in {"all": test, "some": test.select(np.arange(len(test)) % 3 == 0)}.items():
        model = "lightgcn:epochs=3,learning_rate=0.1,batch_size=512"
        fuserec.compare(train, held, models=model, seeds=1, output=tmp_path / name, report=False, **options)
        folder = Folder(tmp_path / name)
        facts = folder.load(folder.run_keys()[0]).facts
        settings.append((facts["settings"], facts["validation"]))
    assert settings[0] == settings[1] and settings[0][1]["by"] == "random"


def test_published_figures_appear_only_on_their_benchmark(compare, split, monkeypatch):
    assert "published_ndcg@20" not in compare(models="itemknn").rows[0]
    train, test = split
    known = Benchmark("", "", ("", ""), 0, 0, len(train), len(test), (train.fingerprint, test.fingerprint))
    monkeypatch.setitem(BENCHMARKS, "toy", known)
    monkeypatch.setitem(published.FIGURES, "toy", {"itemknn": published.Figure(0.4, 0.2, "a table")})
    ours, other = compare(models="itemknn,popular").rows
    assert ours["over_published"] == pytest.approx(ours["ndcg@20"] / 0.2 - 1)
    assert "source" not in other


def test_one_failure_costs_no_other_run(compare, capsys):
    table = compare(models={"broken": Broken(), "popular": "popular"})
    assert [row["model"] for row in table.rows] == ["popular"] and table.missing == ["broken, seed 0"]
    assert "does not fit in memory" in capsys.readouterr().err


def test_the_command_takes_a_folder_as_a_split(run, split, tmp_path):
    printed = run(
        "compare data --models itemknn:neighbours=5 popular --preset paper --seeds 1 -o out --no-report"
    )
    score = fuserec.evaluate(ItemKNN(neighbours=5).fit(split[0]), split[1])["ndcg@20"]
    assert f"{score:.4f}" in printed.out.splitlines()[2]
    assert [row["model"] for row in rows_of(tmp_path / "out/compare.csv")] == [
        "itemknn:neighbours=5",
        "popular",
    ]


def test_one_log_is_split_and_a_folder_keeps_to_its_split(run, tmp_path, capsys):
    run("compare data/train.csv --models popular --seeds 1 -o out --no-report")
    assert "random" in rows_of(tmp_path / "out/runs.csv")[0]["split"]
    with pytest.raises(SystemExit):
        run("compare data --models popular -o out")
    assert "another split" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare data --models hfgcl,nothing", "no model 'nothing'"),
        ("compare data --models hfgcl:size=3", "no setting 'size'"),
        ("compare data --models popular --set dim=3", "None of these models has"),
        ("compare data --models popular,popular", "named twice"),
        ("compare data --models hfgcl --choose-epoch test", "needs a preset"),
        ("compare data --models popular --seeds 0", "one seed"),
        ("compare data --models popular -k 0", "Each k"),
        ("compare data --models popular --title ../up", "A title is"),
        ("compare data --models popular -o data", "not a folder of results"),
        ("compare data --models popular --test data/train.csv", "Nobody can be scored"),
        ("study everything data", "no study"),
        ("study ablation data --models mf", "must be the first model"),
        ("study overall data --vary dim=8,16", "sensitivity"),
        ("study sensitivity data --models mf", "Say which settings"),
        ("report data", "not a folder of results"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(run, tmp_path, capsys, line, message):
    with pytest.raises(SystemExit, match="2"):
        run(line)
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["data", "test.csv", "train.csv"]
