"""What counts as a change to a model."""

from dataclasses import replace

import pytest

import fuserec

LOG = "user,item,time\n" + "".join(f"u{n % 9},i{n % 7},{1_700_000_000 + n}\n" for n in range(40))


@pytest.fixture
def rec(read):
    return fuserec.Popular().fit(read(LOG))


def test_a_day_with_nothing_new_gives_the_same_model(rec, read):
    day = read(LOG)
    assert fuserec.update(rec, day) is rec
    assert fuserec.update(rec, day.select(day.times < 0)) is rec


def test_a_repeat_of_a_known_pair_is_learned(rec, read):
    updated = fuserec.update(rec, read("user,item,time\nu0,i0,1800000000\n"))
    assert (len(updated.data), len(updated.data.events)) == (40, 41)
    assert updated.scorer is not rec.scorer


def test_new_titles_or_rejections_are_kept_with_no_training(rec, read):
    titled = read("user,item,time,title\nu0,i0,1700000000,Emma\n")
    rejecting = replace(titled.select(titled.times < 0), titles=None, rejected=read("user,item\nu0,i5\n"))
    for day in (titled, rejecting):
        updated = fuserec.update(rec, day)
        assert updated is not rec and updated.scorer is rec.scorer
        assert fuserec.update(updated, day) is updated
    assert len(updated.data.rejected) == 1


def test_swapped_columns_are_taken_only_on_insistence(rec, read):
    swapped = read(LOG.replace("user,item", "item,user"))
    with pytest.raises(fuserec.FuserecError, match="swapped"):
        fuserec.update(rec, swapped)
    assert len(fuserec.update(rec, swapped, accept_new_ids=True).data) == 80
