import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

from fastapi.testclient import TestClient

from fuserec.cli import main
from fuserec.ranking import storage
from fuserec.serving import create_app, live
from tests.ranking.reference import by_bias, log
from tests.serving.running import wait_until

# Their ids and their sizes differ, so an answer that mixed the two would show.
OLD, NEW = by_bias(log("u:x v:a,b"), a=2, b=1), by_bias(log("t:c,d,e u:y"), e=3, d=2, c=1)


def listed(client):
    return "".join(row["item_id"] for row in client.get("/recommend?user=u").json()["items"])


def test_every_request_during_swaps_gets_one_whole_model(tmp_path):
    def ask():
        answers = set()
        while swapping:
            answers.add(listed(client))
        return answers

    OLD.save(tmp_path)
    with (
        TestClient(create_app(tmp_path, None, 0.005), "http://localhost") as client,
        ThreadPoolExecutor() as pool,
    ):
        swapping = True
        askers = [pool.submit(ask) for _ in range(3)]
        try:
            for rec, expected in [(NEW, "edc"), (OLD, "ab")] * 4:
                rec.save(tmp_path)
                wait_until(lambda expected=expected: listed(client) == expected)
        finally:
            swapping = False
        assert set.union(*(asker.result() for asker in askers)) == {"ab", "edc"}


def test_a_damaged_or_missing_model_leaves_the_old_one_serving(tmp_path, caplog):
    OLD.save(tmp_path)
    file = tmp_path / storage.FILE
    with TestClient(create_app(tmp_path, None, 0.005), "http://localhost") as client:
        for damage in (lambda: file.write_bytes(file.read_bytes()[:-1]), file.unlink):
            damage()
            wait_until(lambda: client.get("/health").json()["status"] == "stale")
            assert listed(client) == "ab" and "fuserec_model_stale 1.0" in client.get("/metrics").text
            OLD.save(tmp_path)
            wait_until(lambda: client.get("/health").json()["status"] == "ok")
    assert "damaged" in caplog.text and "No model" in caplog.text


def test_a_load_that_fails_for_a_while_is_tried_again_less_and_less_often(tmp_path, monkeypatch):
    OLD.save(tmp_path)
    model = live.LiveModel(tmp_path, None)
    NEW.save(tmp_path)
    failing = Mock(side_effect=MemoryError)
    with monkeypatch.context() as patch:
        patch.setattr(live, "load", failing)
        for _ in range(200):
            model.refresh()
    assert model.stale and 5 < failing.call_count < 12
    for _ in range(200):
        model.refresh()
    assert not model.stale and model.reloads == 1


def test_a_replaced_model_is_freed_without_the_garbage_collector(tmp_path):
    OLD.save(tmp_path)
    live.LiveModel(tmp_path, None)  # Numba leaves cycles when it first loads a kernel
    gc.disable()
    try:
        model = live.LiveModel(tmp_path, None)
        rec = model.answers.rec
        parts = [weakref.ref(part) for part in (rec, rec.scorer, rec.data, rec.data.events, rec.data.items)]
        del rec
        NEW.save(tmp_path)
        model.refresh()
        assert [part() for part in parts] == [None] * 5
    finally:
        gc.enable()


def test_what_is_forgotten_is_no_longer_served(tmp_path):
    OLD.save(tmp_path)
    with TestClient(create_app(tmp_path, None, 0.005), "http://localhost") as client:
        main(["forget", str(tmp_path), "--user", "u", "--item", "a", "-o", str(tmp_path)])
        wait_until(lambda: client.get("/history?user=u").status_code == 404)
        assert "a" not in listed(client)
