"""Updates of the default model with days that change what the log has."""

import numpy as np
import pyarrow as pa
import pytest

import fuserec
from fuserec.testing.logs import DAY
from tests.auto import planting
from tests.auto.planting import ITEMS, LINEAR, STEPS, USERS, export, noise

FLAGS = {}, {"include_seen": True}, {"only_seen": True}


def later(table):
    return table.set_column(2, "time", [table["time"].to_numpy() + STEPS * DAY])


def with_kind(table, kind):
    return table.append_column("event", [[kind] * len(table)])


def listed(rec, history, k=1, **flags):
    return rec.recommend_from_history(history, k, **flags)["item_id"].to_pylist()


def checked(rec, folder):
    """The model, once each of its lists has been found whole after saving."""
    rec.save(folder / "model")
    loaded = fuserec.load(folder / "model")
    for flags in FLAGS:
        lists = loaded.recommend(k=1, **flags)
        assert lists.equals(rec.recommend(k=1, **flags)) and np.isfinite(lists["score"].to_numpy()).all()
    return loaded


@pytest.fixture(scope="module")
def plain():
    """Of a log with times and a planted order, but no repeats and no kinds."""
    return LINEAR.fit(export((noise()[:, :1] + np.arange(STEPS)) % ITEMS))


def test_an_overlapping_export_gives_the_model_of_its_new_events_alone(tmp_path):
    log = planting.habits().sort_by("time")
    rec = LINEAR.fit(log[:-USERS])
    assert fuserec.update(rec, log[-3 * USERS : -USERS]) is rec
    exact, overlapping = (fuserec.update(rec, log[-days * USERS :]) for days in (1, 4))
    assert list(checked(overlapping, tmp_path).pipelines) == ["new", "any", "seen"]
    assert overlapping.info["settings"] == exact.info["settings"] != rec.info["settings"]
    for flags in FLAGS:
        assert overlapping.recommend(**flags).equals(exact.recommend(**flags))


def test_a_day_that_first_brings_repeats_gives_three_lists(plain, tmp_path):
    assert list(plain.pipelines) == ["new"]
    updated = checked(fuserec.update(plain, later(export(noise()[:, [0, 0]]))), tmp_path)
    assert list(updated.pipelines) == ["new", "any", "seen"]
    assert listed(updated, [19, 20]) == [21]


def test_a_day_that_first_brings_kinds_keeps_the_old_events_as_targets(plain, tmp_path):
    day = later(export(noise(1)[:, :2], ["view", "purchase"]))
    updated = checked(fuserec.update(plain, fuserec.read(day)), tmp_path)
    assert len(updated.data.events.targets) == len(plain.data.events) + USERS
    assert listed(updated, [19, 20]) == [21]


def test_a_new_kind_is_no_target_and_what_was_learned_of_the_others_stays(tmp_path):
    day = with_kind(later(export(noise(1)[:, :1])), "wishlist")
    updated = checked(fuserec.update(LINEAR.fit(planting.funnels()), day), tmp_path)
    assert (
        updated.data.events.kinds.targets == ("purchase",) and "wishlist" in updated.data.events.kinds.names
    )
    assert listed(updated, [{"item": 1, "kind": "cart"}, {"item": 2, "kind": "view"}]) == [1]


def test_new_kinds_that_outnumber_the_old_ones_do_not_take_their_weights_away(tmp_path):
    day = later(export(np.tile(noise(1)[:, :4], 4), ["like", "share", "click", "wishlist"]))
    updated = checked(fuserec.update(LINEAR.fit(planting.funnels()), day), tmp_path)
    assert listed(updated, [{"item": 1, "kind": "cart"}, {"item": 2, "kind": "view"}]) == [1]
    assert listed(updated, [{"item": 1, "kind": "view"}, {"item": 2, "kind": "cart"}]) == [2]


def test_a_day_with_no_times_keeps_every_part(plain, tmp_path):
    updated = checked(fuserec.update(plain, pa.table({"user": [999, 999], "item": [60, 20]})), tmp_path)
    assert updated.scorer.tables.keys() == plain.scorer.tables.keys()
    assert updated.recommend(999, 1)["item_id"].to_pylist() == [21]
