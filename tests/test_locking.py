"""A model has one writer at a time, and is closed to others unless its owner opens it."""

import errno
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import fuserec
from fuserec import files, progress
from fuserec.cli import main

fcntl = pytest.importorskip("fcntl", reason="needs POSIX locks and modes")
MODEL = Path("shop", "fuserec.safetensors")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act for another user")


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text("user,item\n" + "".join(f"u{n % 9},i{n % 7}\n" for n in range(40)))
    for name in ("ann", "bob"):
        Path(f"{name}.csv").write_text(f"user,item\n{name},i1\n")
    umask = os.umask(0o022)
    yield
    os.umask(umask)


@pytest.fixture
def rec():
    return fuserec.Popular().fit(fuserec.read("log.csv"))


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def started_and_waiting(line):
    command = [sys.executable, "-m", "fuserec", *line.split()]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert process.stderr.readline().startswith("Waiting for another writer")
    return process


def succeeds(process):
    process.communicate(timeout=120)
    return process.returncode == 0


def test_updates_at_once_keep_every_day(rec):
    rec.save("shop")
    Path("cat.csv").write_text("user,item\ncat,i1\n")
    with fuserec.lock("shop"):
        others = [started_and_waiting(f"update shop {name}.csv -o shop") for name in ("ann", "bob")]
        fuserec.update(fuserec.load("shop"), "cat.csv").save("shop")
    assert all(map(succeeds, others))
    assert (fuserec.load("shop").data.users.find(["ann", "bob", "cat"]) >= 0).all()


def test_a_train_that_waited_for_a_failed_one_still_makes_a_private_model():
    with fuserec.lock("shop"):
        train = started_and_waiting("train log.csv -o shop --model popular")
    assert succeeds(train) and (mode("shop"), mode(MODEL)) == (0o700, 0o600)


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("failure", [None, errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_save_in_another_thread_waits_even_with_no_flock(rec, monkeypatch, failure):
    def no_flock(*_):
        raise OSError(failure, os.strerror(failure))

    if failure:
        monkeypatch.setattr(fcntl, "flock", no_flock)
    waiting = threading.Event()
    monkeypatch.setattr(progress, "say", lambda _: waiting.set())
    Path("link").symlink_to("shop")
    other = threading.Thread(target=rec.save, args=["link"], daemon=True)
    with fuserec.lock("shop"):
        rec.save("link")
        first = MODEL.stat().st_ino
        other.start()
        assert waiting.wait(60) and MODEL.stat().st_ino == first
    other.join(60)
    assert MODEL.stat().st_ino != first


def test_only_the_first_process_of_torchrun_locks(rec, monkeypatch):
    rec.save("shop")
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(files, "lock", lambda _: pytest.fail("The second process took the lock."))
    main(["update", "shop", "ann.csv", "-o", "shop"])
    assert "updates" not in fuserec.load("shop").info


def test_leftovers_go_only_under_the_lock_and_only_the_models(rec):
    rec.save("shop")
    killed = files.replacing(MODEL)
    left = killed.__enter__()
    elsewhere = Path("shop/.partial-4194305-abc")  # no process here can have that id
    elsewhere.mkdir()
    with files.replacing(Path("shop/lists.csv")) as lists:
        assert left.exists() and elsewhere.exists()
        rec.save("shop")
        assert lists.exists() and not left.exists()


def test_ordinary_outputs_are_open_and_get_no_lock_file(rec):
    rec.save("shop")
    Path("out").mkdir()
    main(["recommend", "shop", "--all", "-o", "out/lists.csv"])
    assert [(path.name, mode(path)) for path in Path("out").iterdir()] == [("lists.csv", 0o644)]


def test_a_new_model_is_never_open(rec, monkeypatch):
    def watched(arrays, path, notes):
        save_file(arrays, path, notes)
        seen.extend([mode("shop"), mode(path.parent)])

    seen, save_file = [], files.save_file
    monkeypatch.setattr(files, "save_file", watched)
    rec.save("shop")
    assert seen == [0o700, 0o700] and mode(MODEL) == mode("shop/.lock") == 0o600


@needs_root
def test_a_replaced_model_keeps_its_mode_owner_and_group(rec):
    rec.save("shop")
    Path("shop/.lock").unlink()
    for path, wanted in ((MODEL, 0o640), (MODEL.parent, 0o770)):
        os.chown(path, 1234, 5678)
        path.chmod(wanted)
    main(["update", "shop", "ann.csv", "-o", "shop"])
    assert (mode("shop"), mode(MODEL), mode("shop/.lock")) == (0o770, 0o640, 0o660)
    assert {(path.stat().st_uid, path.stat().st_gid) for path in Path("shop").iterdir()} == {(1234, 5678)}


def test_checkpoints_are_private_and_inside_the_models_folder(monkeypatch):
    before = set(Path().iterdir())
    line = "train log.csv -o shop --model mf --preset paper --epochs 2 --device cpu --checkpoint-seconds 0"
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(fuserec.Recommender, "save", lambda *_: sys.exit(1))
        main(line.split())
    assert set(Path().iterdir()) - before == {Path("shop")}
    (checkpoint,) = Path("shop/.checkpoints").iterdir()
    assert (mode("shop"), mode(checkpoint.parent), mode(checkpoint)) == (0o700, 0o700, 0o600)
    main([*line.split(), "--resume"])
    assert sorted(path.name for path in Path("shop").iterdir()) == [".lock", MODEL.name]


def test_a_failed_first_train_leaves_no_folder_but_the_users_own():
    Path("mine").mkdir()
    for output in ("new/models/shop", "mine"):
        with pytest.raises(SystemExit, match="2"):
            main(["train", "absent.csv", "-o", output, "--model", "popular"])
    assert not Path("new").exists() and list(Path("mine").iterdir()) == []


def test_the_lock_refuses_a_folder_of_other_things():
    with pytest.raises(fuserec.FuserecError, match="not a fuserec model"), fuserec.lock("."):
        pass
    assert not Path(".lock").exists()
