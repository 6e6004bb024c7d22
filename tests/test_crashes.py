"""Whenever `train` or `update` ends, and however, a whole model is left. For `save`, see test_storage.py."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from fuserec import files, load
from fuserec.cli import main
from fuserec.ranking import storage
from fuserec.testing.logs import planted

pytestmark = pytest.mark.slow

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")

TRAIN = "train old.csv -o model --model hfgcl --preset paper --dim 16 --epochs 2 --device cpu"
RETRAIN = f"{TRAIN} --seed 1 --checkpoint-seconds 0"
UPDATE = "update model new.csv -o model --device cpu --checkpoint-seconds 0"
FOREVER = "import sys; from fuserec.cli import main\nwhile True: [main(one.split()) for one in sys.argv[1:]]"


def after(line):
    main(line.split())
    return load("model").recommend()


@pytest.fixture
def old(tmp_path, monkeypatch):
    """The lists of a model in the working folder."""
    monkeypatch.chdir(tmp_path)
    for name, data in (("old", planted()), ("new", planted(350, 290, seed=1))):
        pairs = np.column_stack(data.to_scipy().nonzero())
        np.savetxt(f"{name}.csv", pairs, "%d", ",", header="user,item", comments="")
    return after(TRAIN)


def everything(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@contextmanager
def room_for(size):
    """Writes past this size fail, as they do on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_kill_at_any_moment_leaves_a_whole_model(old, tmp_path):
    """A stopped process shows the disk that a kill would leave, so one process gives many moments."""
    whole, seen, random = [old, after(UPDATE), after(RETRAIN)], set(), np.random.default_rng(0)
    command = [sys.executable, "-c", FOREVER, TRAIN, UPDATE, RETRAIN]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        moments, saving, end = 0, False, time.monotonic() + 240
        while moments < 100 or len(seen) < len(whole) or not saving:  # the kill itself falls within a save
            assert time.monotonic() < end
            process.send_signal(signal.SIGCONT)
            time.sleep(random.uniform(0, 0.004 if len(seen) > 1 else 0.1))
            process.send_signal(signal.SIGSTOP)
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            seen.add(whole.index(load("model").recommend()))
            moments, saving = moments + (len(seen) > 1), any(tmp_path.glob("model/.partial-*"))
    finally:
        process.kill()
        process.wait()
    assert load("model").recommend() in whole
    assert after(TRAIN) == old
    assert everything(tmp_path) == ["model", "model/.lock", f"model/{storage.FILE}", "new.csv", "old.csv"]


@pytest.mark.parametrize("line", [RETRAIN, UPDATE], ids=["train", "update"])
@pytest.mark.parametrize("moment", ["checkpoint", "model"])
def test_ctrl_c_during_a_write_leaves_the_old_model(old, tmp_path, monkeypatch, line, moment):
    def interrupted(arrays, path, notes):
        save_file(arrays, path, notes)
        if moment == "checkpoint" or path.name == storage.FILE:
            signal.default_int_handler(signal.SIGINT, None)

    save_file = files.save_file
    monkeypatch.setattr(files, "save_file", interrupted)
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    assert stop.value.code == 130 and load("model").recommend() == old
    assert not list(tmp_path.rglob(".partial-*"))


@pytest.mark.parametrize(
    "line",
    [
        f"{TRAIN} --seed 1",
        RETRAIN,
        "update model new.csv -o model",
        "export model -o vectors",
        "recommend model --all -k 20 -o lists.parquet",
    ],
    ids=["train", "checkpoint", "update", "export", "recommend"],
)
def test_a_full_disk_gets_a_message_and_changes_no_file(old, tmp_path, capsys, line):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    shutil.copytree("model", "kept")
    main(line.split())  # so that there is something to lose, and no kernel is left to cache
    shutil.copytree("kept", "model", dirs_exist_ok=True)
    before = contents()
    with room_for(8000), pytest.raises(SystemExit) as stop:
        main(line.split())
    assert stop.value.code == 2 and "is as it was" in capsys.readouterr().err.splitlines()[-1]
    assert contents() == before
