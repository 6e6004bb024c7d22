import itertools
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fuserec
from fuserec import Auto, FuserecError, cli, models, registry
from fuserec.testing.logs import all_scores
from fuserec.training.checkpoints import Checkpoints
from fuserec.training.loop import Trainer

pytestmark = pytest.mark.slow

TRAINED = [kind for kind in registry.models().values() if issubclass(kind, models.Trained)]
SHORT = models.HFGCL(preset="paper", epochs=2, batch_size=256)
BRIEF = models.HFGCL(preset="fast", epochs=3, spectral_rounds=2)


class Killed(BaseException):
    pass


def kill(model, data, folder, saves):
    """Fit until this many checkpoints are written. Returns whether that came before the end."""
    save, count = Checkpoints.save, itertools.count(1)

    def save_and_die(*arguments):
        save(*arguments)
        if next(count) == saves:
            raise Killed

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Checkpoints, "save", save_and_die)
        try:
            model.fit(data, device="cpu", checkpoints=folder, checkpoint_seconds=0)
        except Killed:
            return True
    return False


def resume(model, data, folder, **options):
    return model.fit(data, device="cpu", checkpoints=folder, resume=True, **options)


def assert_same(first, second):
    np.testing.assert_array_equal(all_scores(first), all_scores(second))
    np.testing.assert_equal(dict(first.state), dict(second.state))
    assert {**first.info, "seconds": 0} == {**second.info, "seconds": 0}


@pytest.fixture
def steps(monkeypatch):
    """Grows by one for each step that is taken."""
    taken, take_step = [], Trainer.take_step
    monkeypatch.setattr(Trainer, "take_step", lambda *given: taken.append(1) or take_step(*given))
    return taken


@pytest.mark.parametrize("kind", TRAINED, ids=lambda kind: kind.name)
def test_every_model_resumes_to_the_unbroken_one(kind, data, tmp_path, steps):
    model = kind(
        preset="paper", epochs=4, dim=32, batch_size=1024, **{"warmup": 1} if kind.name == "ncl" else {}
    )
    unbroken, whole = model.fit(data, device="cpu"), len(steps)
    assert kill(model, data, tmp_path, 3)
    assert_same(resume(model, data, tmp_path), unbroken)
    assert len(steps) == 2 * whole, "no step is taken twice"


@pytest.mark.parametrize(
    "model",
    [
        BRIEF,
        models.LightGCN(epochs=12, patience=2, learning_rate=0.1, l2=1e-4),
        Auto(hfgcl=BRIEF, ridge=None),
    ],
    ids=["preset", "validation", "default"],
)
def test_a_fit_resumes_from_any_stage(model, data, tmp_path, steps):
    unbroken, whole = model.fit(data, device="cpu"), len(steps)
    for saves in itertools.count(1, 4):
        steps.clear()
        killed = kill(model, data, tmp_path / str(saves), saves)
        assert_same(resume(model, data, tmp_path / str(saves)), unbroken)
        assert len(steps) == whole
        if not killed:
            break
    assert saves > 1 and (model.preset or unbroken.info["validation"])


def test_the_command_resumes_after_sigkill(log, tmp_path, capsys):
    train = [
        "train",
        str(log),
        "-o",
        str(tmp_path / "model"),
        "--model=hfgcl",
        "--preset=fast",
        "--epochs=4",
        "--device=cpu",
    ]
    unbroken = models.HFGCL(preset="fast", epochs=4).fit(log, device="cpu")
    dying = [sys.executable, Path(__file__).with_name("dying.py"), *train, "--checkpoint-seconds=0"]
    assert subprocess.run(dying, timeout=300).returncode == -signal.SIGKILL
    assert len(list(tmp_path.glob("model/.checkpoints/*"))) == 1
    cli.main([*train, "--resume"])
    assert "Training resumes from its checkpoint" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    np.testing.assert_array_equal(all_scores(fuserec.load(tmp_path / "model")), all_scores(unbroken))


@pytest.mark.parametrize("change", ["log", "settings", "seed"])
def test_another_training_says_that_it_starts_afresh(change, data, tmp_path, capsys):
    assert kill(SHORT, data, tmp_path, 2)
    data, seed = data.split()[0] if change == "log" else data, int(change == "seed")
    model = SHORT.with_settings(temperature=0.5) if change == "settings" else SHORT
    assert_same(resume(model, data, tmp_path, seed=seed), model.fit(data, seed, device="cpu"))
    assert "starts from the beginning" in capsys.readouterr().err


def test_a_damaged_checkpoint_is_refused_and_only_read_when_resuming(data, tmp_path):
    assert kill(SHORT, data, tmp_path, 2)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    with pytest.raises(FuserecError, match=r"without --resume.*damaged"):
        resume(SHORT, data, tmp_path)
    assert_same(SHORT.fit(data, device="cpu", checkpoints=tmp_path), SHORT.fit(data, device="cpu"))


def test_a_short_run_writes_no_checkpoint(data, tmp_path):
    SHORT.fit(data, checkpoints=tmp_path)
    assert not list(tmp_path.iterdir())
