import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fuserec import Auto, FuserecError, files, load, update
from fuserec.ranking import storage
from tests.ranking.reference import FULL, SHAPES, by_bias, case, log, titled

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX limits")


@pytest.fixture
def saved(tmp_path):
    titled(case(FULL).rec, map(str, range(70))).save(tmp_path)
    return tmp_path / storage.FILE


@pytest.mark.parametrize("shape", SHAPES)
def test_a_model_comes_back_whole(shape, tmp_path):
    rec = replace(case(shape).rec, state={"table": np.ones((2, 3), np.float32)})
    rec.save(tmp_path / "new" / "model")
    back = load(tmp_path / "new" / "model")
    assert back.recommend() == rec.recommend()
    assert back.info == rec.info and back.state["table"].tolist() == [[1] * 3] * 2


def test_times_titles_and_integer_ids_come_back(tmp_path):
    titled(by_bias(log([(1, 5), (1, 6)], times=[1, 2], integer=True)), "AB").save(tmp_path)
    assert load(tmp_path).history(1).to_pydict() == {"item_id": [6, 5], "title": ["B", "A"]}


def test_a_model_of_the_first_release_opens_whole_and_can_be_updated():
    rec = load(Path(__file__).parent / "released" / "format1")
    best = rec.recommend(0, 3).to_pydict()
    assert best["title"] == ["Title 1", "Title 13", "Title 12"]
    assert best["score"] == pytest.approx([1.597651, 1.169389, 0.922572], abs=1e-5)
    updated = update(rec, log([(0, 1), (99, 1)], integer=True), device="cpu")
    assert (
        len(updated.data) == 54
        and Auto(**rec.info["settings"]).resolved(rec.data).model_dump(mode="json")
        == updated.info["settings"]
    )


def test_a_new_process_recommends_with_no_torch_and_no_data(saved):
    script = (
        "import sys, fuserec; rec = fuserec.load(sys.argv[1]);"
        "print(rec.recommend('u1')['item_id'].to_pylist(), 'torch' in sys.modules)"
    )
    expected = case(FULL).rec.recommend("u1")["item_id"].to_pylist()
    assert (
        subprocess.check_output([sys.executable, "-c", script, saved.parent], text=True)
        == f"{expected} False\n"
    )


def test_only_a_model_is_ever_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for place in (tmp_path, tmp_path / "notes.txt", tmp_path / "notes.txt" / "model"):
        with pytest.raises(FuserecError, match=r"not a fuserec model|not a writable folder"):
            case().rec.save(place)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_replacing_a_model_keeps_its_permissions_and_its_neighbours(saved):
    saved.chmod(0o640)
    (saved.parent / "notes.txt").write_text("mine")
    case("bias").rec.save(saved.parent)
    assert load(saved.parent).info["model"] == "bias" and saved.stat().st_mode & 0o777 == 0o640
    assert (saved.parent / "notes.txt").read_text() == "mine"


def test_what_is_not_a_model_is_named(tmp_path):
    with pytest.raises(FuserecError, match="no such folder"):
        load(tmp_path / "absent")
    with pytest.raises(FuserecError, match="not a folder holding"):
        load(tmp_path)


def test_a_cut_or_changed_file_is_refused(saved):
    whole, random = saved.read_bytes(), np.random.default_rng(0)
    header = 8 + int.from_bytes(whole[:8], "little")
    damaged = [whole[:size] for size in (0, 7, 100, header, len(whole) - 1)] + [whole + b"x"]
    for place in (*random.integers(header, size=150), *random.integers(len(whole), size=50)):
        damaged.append(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
    for content in damaged:
        saved.write_bytes(content)
        with pytest.raises(FuserecError, match="damaged"):
            load(saved.parent)


@pytest.mark.parametrize(
    "change",
    [lambda a: a[: len(a) // 2], lambda a: a[:0], lambda a: a.astype(np.float64), lambda a: a[None]],
    ids=["half", "empty", "other type", "other shape"],
)
def test_arrays_that_do_not_fit_never_reach_a_kernel(saved, change):
    arrays, header = files.read_arrays(saved)
    for name in arrays:
        files.write_arrays(saved, arrays | {name: change(arrays[name])}, header)
        with pytest.raises(FuserecError, match="damaged"):
            load(saved.parent)


@pytest.mark.parametrize("name", ["log.indices", "tables.neighbours.indices"])
def test_indices_out_of_range_never_reach_a_kernel(saved, name):
    arrays, header = files.read_arrays(saved)
    arrays[name][-1] = 70
    files.write_arrays(saved, arrays, header)
    with pytest.raises(FuserecError, match="damaged"):
        load(saved.parent)


def test_a_later_format_asks_for_an_upgrade(saved):
    arrays, header = files.read_arrays(saved)
    files.write_arrays(saved, arrays, header | {"format": storage.FORMAT + 1})
    with pytest.raises(FuserecError, match="Upgrade"):
        load(saved.parent)


@posix
def test_a_write_that_runs_out_of_room_leaves_the_old_model(saved):
    import resource

    bigger, limits = case("dense", items=300).rec, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(FuserecError, match="as it was"):
            bigger.save(saved.parent)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert load(saved.parent).info["model"] == FULL and set(saved.parent.iterdir()) == {
        saved,
        saved.parent / ".lock",
    }


@posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_killed_save_leaves_a_whole_model(tmp_path):
    models = [case(shape, items=400).rec for shape in ("dense", "factors+dense")]
    expected, interrupted = [rec.recommend() for rec in models], 0
    models[0].save(tmp_path)
    for wait in np.random.default_rng(0).uniform(0, 0.03, 20):
        left = set(tmp_path.glob(".partial-*"))
        if not (child := os.fork()):
            try:
                while True:
                    for rec in models:
                        rec.save(tmp_path)
            finally:
                os._exit(1)
        while set(tmp_path.glob(".partial-*")) <= left:
            assert os.waitpid(child, os.WNOHANG) == (0, 0)
        time.sleep(wait)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        interrupted += any(tmp_path.glob(".partial-*"))
        assert load(tmp_path).recommend() in expected
    assert interrupted
    models[0].save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {storage.FILE, ".lock"}
