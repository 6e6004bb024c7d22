import numpy as np
import pyarrow as pa
import pytest
from safetensors import safe_open

import fuserec
from fuserec import files
from fuserec.cli import main
from fuserec.packing import packed
from fuserec.ranking import UnknownIdsWarning
from tests.ranking.reference import FULL, case, log

SECRETS = [b"SECRET", b"secret"]


def shop_log():
    """Whatever belongs to the user and the item that are to go is marked."""
    random = np.random.default_rng(0)
    rows = [(f"u{n % 40}", f"i{random.integers(6) + n % 5 * 6}", n // 40 // 3, 1) for n in range(480)]
    rows += [("SECRET-user", item, 1, 1) for item in ("i1", "i2", "SECRET-only-theirs")]
    rows += [("SECRET-user", "i9", 2, 0), ("SECRET-sulker", "i3", 2, 0), ("u1", "i20", 9, 0)]
    rows += [("u2", "SECRET-item", 1, 1), ("u3", "SECRET-item", 2, 0)]
    users, items, days, liked = zip(*rows, strict=True)
    events = {"user": users, "item": items, "time": 1_700_000_000 + 86_400 * np.array(days), "label": liked}
    events["basket"] = [f"{user}-{day}" for user, day in zip(users, days, strict=True)]
    events["title"] = [f"The {item}" for item in items]
    listed = [*(f"i{n}" for n in range(33)), "SECRET-item"]
    catalogue = {"item": listed, "brand": [*"abc" * 11, "SECRET-brand"], "price": np.arange(34.0)}
    catalogue["about"] = [f"a fine thing of kind{n // 6} number {n}" for n in range(33)] + ["secret words"]
    return fuserec.read(pa.table(events), items=pa.table(catalogue))


@pytest.fixture(scope="module")
def shop():
    quick = {"hfgcl": fuserec.HFGCL(preset="fast", epochs=2), "ridge": None, "forward": None}
    return fuserec.Auto(dim=8, trees=False, **quick).fit(shop_log())


def folder_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("shape", [FULL, "factors+dense"])
def test_the_rest_score_as_if_the_events_had_never_been(shape):
    model = case(shape)
    rec = fuserec.forget(model.rec, ["u0", "u5"], ["i3", "i69"])
    left = np.delete(model.seen, [0, 5], 0).any(0)
    left[[3, 69]] = False
    assert rec.data.items.text.to_pylist() == [f"i{item}" for item in np.flatnonzero(left)]
    rows = rec.recommend(k=70, include_seen=True).to_pylist()
    assert len(rows) == 9 * left.sum()
    for row in rows[::7]:
        user, item = int(row["user_id"][1:]), int(row["item_id"][1:])
        assert row["score"] == pytest.approx(model.scores(user, model.past(user) - {3, 69})[item], abs=1e-4)


def test_no_trace_stays_in_the_folder(shop, tmp_path, capsys):
    shop.save(tmp_path)
    users, items = shop.data.users, shop.data.warm.items
    own = shop.state["table"][[users.find(["SECRET-user"])[0], len(users) + items.find(["SECRET-item"])[0]]]
    traces = [*SECRETS, *(packed("", vector)[1].tobytes() for vector in own)]
    assert all(trace in folder_bytes(tmp_path) for trace in traces)
    (tmp_path / ".checkpoints").mkdir()
    (tmp_path / ".checkpoints" / "step1").write_bytes(own.tobytes())
    main(f"forget {tmp_path} --user SECRET-user SECRET-sulker --item SECRET-item -o {tmp_path}".split())
    assert "Removed users: 1, items: 2, events: 4" in capsys.readouterr().out
    assert not any(trace in folder_bytes(tmp_path) for trace in traces)
    rec = fuserec.load(tmp_path)
    assert "i20" not in rec.recommend("u1", 100, include_seen=True)["item_id"].to_pylist()
    assert rec.recommend("SECRET-user", where="brand=a") == rec.recommend_from_history(
        [], user="SECRET-user", where="brand=a"
    )


def test_the_default_model_is_saved_in_16_bits_and_loads_exactly(shop, tmp_path):
    shop.save(tmp_path)
    with safe_open(tmp_path / files.MODEL_FILE, "numpy") as file:
        whole = {name.rpartition(".")[2] for name in file.keys() if ":" not in name}  # noqa: SIM118
    assert not whole & {"history", "weights", "indices", "table"}
    assert fuserec.load(tmp_path).recommend(k=30) == shop.recommend(k=30)


def test_the_command_holds_the_lock_from_load_to_save(tmp_path, monkeypatch):
    case().rec.save(tmp_path)
    calls, lock, load = [], files.lock, fuserec.load
    monkeypatch.setattr(files, "lock", lambda path: calls.append("lock") or lock(path))
    monkeypatch.setattr(fuserec, "load", lambda path: calls.append("load") or load(path), raising=False)
    main(f"forget {tmp_path} --user u1 -o {tmp_path}".split())
    assert calls[:2] == ["lock", "load"]


def test_the_model_still_takes_an_update(shop):
    rec = fuserec.forget(shop, "u0", "i0")
    before, after = (
        one.state["table"][
            np.r_[one.data.users.find(["u7"]), len(one.data.users) + one.data.warm.items.find(["i7"])]
        ]
        for one in (shop, rec)
    )
    assert np.array_equal(before, after)
    later = pa.table({"user": ["u1", "new"], "item": ["i0", "i5"], "time": [1_710_000_000] * 2})
    assert fuserec.update(rec, later).history("u1")["item_id"][0].as_py() == "i0"


def test_the_fallback_no_longer_counts_them():
    rec = fuserec.Popular().fit(log("u:a v:a w:a,b x:b"))
    assert fuserec.forget(rec, ["u", "v"]).recommend("new").select(["item_id", "score"]).to_pydict() == {
        "item_id": ["b", "a"],
        "score": [1.0, 0.5],
    }


def test_unknown_ids_are_named_and_the_last_event_is_kept():
    rec = case().rec
    with pytest.warns(UnknownIdsWarning, match="not forgotten: user 'i1'"):
        assert fuserec.forget(rec, "i1") is rec
    with pytest.raises(fuserec.FuserecError, match="no events"):
        fuserec.forget(rec, rec.data.users.text)
