"""Default models that fuserec 0.1.0 saved, from synthetic logs with times, beside the lists that it gave."""

import json
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pytest

import fuserec

RELEASED = Path(__file__).parent / "released"
MODELS = "format1_timed", "format1_unvalidated"


@pytest.mark.parametrize("name", MODELS)
def test_the_lists_are_those_of_the_release_also_once_saved_again(name, tmp_path):
    expected = json.loads((RELEASED / name / "lists.json").read_text())
    fuserec.load(RELEASED / name).save(tmp_path)
    for rec in map(fuserec.load, (RELEASED / name, tmp_path)):
        users = rec.data.users.text[:5].to_pylist()
        tables = {
            "lists": rec.recommend([*users, "stranger"], 5),
            "seen": rec.recommend(users, 5, include_seen=True),
            "history": rec.recommend_from_history(["i1", "i2"], 5),
        }
        for query, table in tables.items():
            assert table["item_id"].to_pylist() == expected[query]["item_id"].split()
            assert table["score"].to_pylist() == pytest.approx(expected[query]["score"], abs=1e-5)
        shares = rec.explain(users[0], tables["lists"]["item_id"][0].as_py())["contribution"].to_pylist()
        assert sum(shares) == pytest.approx(expected["lists"]["score"][0], abs=1e-5)


def test_an_update_keeps_the_times_and_the_blend():
    old = fuserec.load(RELEASED / "format1_timed")
    day = pa.table({"user": ["newcomer"], "item": ["i1"], "time": [datetime(2024, 4, 9)]})
    new = fuserec.update(old, day, device="cpu")
    assert new.data.times[:-1].tolist() == old.data.times.tolist()
    assert new.info["validation"] == old.info["validation"] and "ridge" in new.scorer.tables
    before, after = (rec.recommend("u0", 5)["score"].to_pylist() for rec in (old, new))
    assert after == pytest.approx(before, abs=0.03)
