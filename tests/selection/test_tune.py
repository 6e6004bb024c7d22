import json
from pathlib import Path

import pytest
from pydantic import Field

import fuserec
from fuserec import EASE, HFGCL, Auto, FuserecError, LightGCN, Popular, RP3beta, registry
from fuserec.cli import main
from fuserec.datasets.synthetic import shop, synthetic
from fuserec.models.base import Choice
from fuserec.selection import tuning
from fuserec.selection.space import changed, space_of

pytestmark = pytest.mark.slow

DATA = synthetic(200, 200, 4500, genres=4)


class Hill(Popular):
    """Its score peaks at x = 3, and it cannot learn above x = 3.8."""

    x: float = Field(1.0, le=5)

    def choose(self, data, validation, run):
        if self.x > 3.8:
            raise FuserecError("It diverged.")
        return Choice(self, validation.summary(**{self.name: 1 / (1 + (self.x - 3) ** 2)}))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds log.csv. Gives its output and its messages."""
    monkeypatch.chdir(tmp_path)
    pairs = zip(DATA.pairs.owners(), DATA.pairs.indices, strict=True)
    Path("log.csv").write_text("user,item\n" + "".join(f"{user},{item}\n" for user, item in pairs))

    def run(line):
        main(line.split())
        return capsys.readouterr()

    return run


def test_the_search_finds_a_known_peak_past_trials_that_fail():
    best = fuserec.tune(DATA, Hill(), trials=25, vary={"x": "1..5"})
    assert best.model.x == pytest.approx(3, abs=0.2) and best.first_score == 0.2
    assert {trial["outcome"] for trial in best.trials} == {"complete", "failed"}
    assert best.name == f"{__name__}:Hill"


@pytest.mark.parametrize(
    "given", ["ease", "lightgcn --epochs 2 --batch-size 512 --vary learning_rate=0.02..0.1"]
)
def test_train_reads_the_file_and_validates_to_the_same_score(run, given):
    printed = run(f"tune log.csv --model {given} --trials 3")
    saved = json.loads(Path("settings.json").read_text())
    run("train log.csv --settings settings.json -o model")
    info = fuserec.load("model").info
    assert saved["settings"].items() <= info["settings"].items()
    assert info["validation"] == saved["validation"]
    assert f"{saved['validation']['scores'][info['model']]:.4f}" in printed.out


def test_under_a_preset_the_epoch_is_chosen_too():
    model = LightGCN(preset="paper", layers=0, epochs=16, batch_size=512, learning_rate=0.05)  # overfits
    best = fuserec.tune(DATA, model, trials=1)
    held = tuning.Validation.of(DATA, 0)
    assert best.model.stop_at < 1
    assert held.score(best.model.fit(held.train).scorer) == pytest.approx(best.score)


@pytest.mark.parametrize("preset", [None, "paper"])
def test_a_hopeless_trial_is_pruned(preset, monkeypatch):
    monkeypatch.setattr(tuning, "PRUNER", tuning.optuna.pruners.MedianPruner(1, n_warmup_steps=1))
    model = LightGCN(preset=preset, layers=0, epochs=4, batch_size=512, learning_rate=0.05)
    best = fuserec.tune(DATA, model, trials=2, vary={"learning_rate": [1e-9]})
    assert [trial["outcome"] for trial in best.trials] == ["complete", "pruned"]
    assert best.model.learning_rate == 0.05


def test_an_interrupted_search_keeps_its_best_and_resumes_as_if_unbroken(tmp_path, monkeypatch):
    path, real, calls = tmp_path / "new" / "best.json", tuning.try_out, []

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return real(*arguments)

    unbroken = fuserec.tune(DATA, Hill(), trials=11)
    monkeypatch.setattr(tuning, "try_out", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fuserec.tune(DATA, Hill(), trials=11, output=path)
    so_far = max(unbroken.trials[:7], key=lambda trial: trial["score"] or 0)
    assert json.loads(path.read_text())["settings"] == so_far["settings"]
    assert fuserec.tune(DATA, Hill(), trials=11, output=path) == unbroken
    assert len(calls) == 12
    fuserec.tune(synthetic(200, 200, 4500, seed=1), Hill(), trials=1, output=path)
    assert len(calls) == 13


def test_a_search_ends_when_its_time_or_its_values_run_out():
    assert len(fuserec.tune(DATA, Hill(), seconds=1e-9).trials) == 1
    assert len(fuserec.tune(DATA, Hill(), vary={"x": [2, 3]}).trials) == 3


def test_settings_that_do_not_go_together_are_drawn_again():
    model = HFGCL(preset="paper", epochs=0.1)
    trials = fuserec.tune(DATA, model, vary={"first_layer": [1, 4], "layers": [2, 4]}).trials
    assert sorted(tuple(trial["settings"].values()) for trial in trials) == [(), (1, 2), (1, 4), (4, 4)]


@pytest.mark.parametrize("name", sorted(set(registry.models()) - {"popular", "frequent", "next"}))
def test_every_model_has_a_space_within_its_limits(name):
    model = registry.named(name)()
    space = space_of(model, DATA, None)
    lowest, highest = ({name: getattr(span, end) for name, span in space.items()} for end in ("low", "high"))
    assert changed(model, lowest) != changed(model, highest)


def test_given_settings_stay_fixed_and_parts_are_reached():
    assert set(space_of(RP3beta(alpha=1), DATA, None)) == {"beta", "neighbours"}
    assert set(space_of(fuserec.MF(), DATA, None)) == {"l2", "learning_rate"}
    assert (span := space_of(EASE(), DATA, None)["penalty"]).log and span.low < 300 < span.high
    assert {"ridge.penalty", "hfgcl.learning_rate"} <= set(space_of(Auto(), DATA, None))
    assert changed(Auto(), {"ridge.penalty": 2.0}).ridge.penalty == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model popular", "no setting left"),
        ("--model ease --trials 0", "at least one trial"),
        ("--model ease --vary penalty=9..1", "low..high"),
        ("--model ease --vary penalty=-1,2", "greater than 0"),
        ("--model ease --vary dim=8,16", "no setting 'dim'"),
        ("--model ease --vary graph.dim=8,16", "no part 'graph'"),
        ("--model ease -o log.csv", "ends in .json"),
        ("--model ease -o mine.json", "no trials beside it"),
        ("--model ease -o torn.json", "is damaged"),
        ("--model mf --device abacus", "no device"),
    ],
)
def test_a_mistake_is_named_and_no_file_is_lost(run, capsys, options, message):
    Path("mine.json").write_text("mine")
    Path("torn.trials.jsonl").write_text("{\n{\n")
    with pytest.raises(SystemExit, match="2"):
        run(f"tune log.csv {options}")
    assert message in capsys.readouterr().err
    assert Path("mine.json").read_text() == "mine" and not Path("settings.json").exists()


def test_a_log_too_small_to_validate_is_refused():
    with pytest.raises(FuserecError, match="too small"):
        fuserec.tune(synthetic(10, 20, 60), "ease")


def test_on_a_log_of_events_the_default_s_space_gains_the_order_parts_and_no_counts():
    data = shop(200, 100, 4000)
    space = set(space_of(Auto(), data, None))
    assert set(space_of(Auto(), DATA, None)) | {"forward.penalty"} <= space and len(space) <= 15
    assert all(Auto().parts[name.partition(".")[0]].cost for name in space)


def test_the_default_s_best_settings_on_events_validate_to_the_same_score(tmp_path):
    data, model = shop(300, 100, 7000), Auto(hfgcl=None, ridge=None, nearby=None, trees=False)
    best = fuserec.tune(data, model, trials=3, output=tmp_path / "best.json")
    assert [trial["outcome"] for trial in best.trials] == ["complete"] * 3
    saved = json.loads((tmp_path / "best.json").read_text())
    assert Auto(**saved["settings"]).fit(data).info["validation"] == saved["validation"]
