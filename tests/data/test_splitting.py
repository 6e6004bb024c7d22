import os
import subprocess
import sys
from datetime import date

import numpy as np
import pytest

from fuserec import FuserecError
from tests.data.logs import pairs, rows, steps

EVENTS = np.random.default_rng(0).integers([40, 30, 5], size=(900, 3)).tolist()  # with repeats and ties
LINES = [f"user{user},item{item},{1_700_000_000 + time}\n" for user, item, time in EVENTS]
HEADER = "user,item,time\n"
KINDS = ["random", "time", "last"]


def shop(seed):
    """Orders that take a few seconds each, with views, and some items that were rated low."""
    rng, lines = np.random.default_rng(seed), ["user,item,time,order_id,event,rating\n"]
    for order in range(120):
        user, start = rng.integers([15, 60])
        for item in rng.choice(30, rng.integers(1, 5), replace=False):
            kind, rating = rng.choice(["view", "buy"]), rng.choice([1, 5, 5, 5])
            lines.append(f"u{user},i{item},{start + rng.integers(4)},{order},{kind},{rating}\n")
    return "".join(lines)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("by", KINDS)
def test_every_event_is_on_one_side_and_no_basket_is_cut(read, by, seed):
    data = read(shop(seed), min_rating=4)
    train, test = (rows(part) for part in data.split(0.25, by, seed))
    assert sorted(train + test) == sorted(rows(data))
    assert not {row[3] for row in train} & {row[3] for row in test}
    if by != "last":
        assert len(test) == pytest.approx(len(data.events) / 4, rel=0.3)


def test_a_log_with_no_order_has_no_pair_on_both_sides(read):
    data = read(HEADER + "".join(LINES), time="none")
    train, test = data.split(0.25)
    assert (pairs(train) | pairs(test), pairs(train) & pairs(test)) == (pairs(data), set())
    assert (len(test), len(train.users)) == (pytest.approx(len(data) / 4, abs=10), 40)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_from_the_date_on_reaches_training(read, seed):
    data = read(shop(seed), min_rating=4)
    train, test = data.split(at="1970-01-01T00:00:40")
    late = {row[3] for row in rows(data) if row[2] >= 40}
    assert rows(train) == [row for row in rows(data) if row[3] not in late]
    assert rows(train.rejected) == [row for row in rows(data.rejected) if row[2] < 40]
    assert rows(test.rejected) == [row for row in rows(data.rejected) if row[2] >= 40]


@pytest.mark.parametrize(
    "at", ["2024-01-02", "2024-01-02T01:00+01:00", date(2024, 1, 2), np.datetime64("2024-01-02", "ns")]
)
def test_spellings_of_the_date(read, at):
    data = read(HEADER + "u,a,2024-01-01 23:59\nu,b,2024-01-02 00:00\n")
    assert pairs(data.split(at=at)[1]) == {("u", "b")}


def test_a_split_by_time_keeps_equal_times_together(read):
    train, test = read(HEADER + "".join(LINES)).split(by="time")
    assert train.times.max() < test.times.min()


def test_last_holds_out_the_last_basket_with_a_target_and_all_after_it(read):
    lines = ["u,a,1,buy", "u,b,2,view", "u,c,3,buy", "u,d,3,view", "u,e,4,view", "v,a,1,buy", "v,b,2,view"]
    lines += ["u,x,2,dislike", "u,y,3,dislike"]
    train, test = read("user,item,time,event\n" + "\n".join(lines)).split(by="last")
    assert (steps(train), steps(test)) == ("a b a b", "cd e")
    assert (pairs(train.rejected), pairs(test.rejected)) == ({("u", "x")}, {("u", "y")})


def test_last_follows_the_rows_where_they_are_ordered(read):
    text = HEADER + "u,c,5\nu,a,5\nu,b,5\n"
    assert pairs(read(text, ordered=True).split(by="last")[1]) == {("u", "b")}
    assert pairs(read(text, ordered=True, time="none").split(by="last")[1]) == {("u", "b")}


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ((5, 5), {"by": "time"}, "same time"),
        ((5, 5), {"by": "last"}, "--ordered"),
        ((5, 6), {"at": "2024-01-01"}, "leaves one part empty"),
        ((5, 6), {"at": "01/02/2024"}, "Write a time as"),
        ((5, 6), {"at": "1970-01-01", "by": "last"}, "not both"),
    ],
)
def test_times_that_give_no_split(read, times, options, message):
    with pytest.raises(FuserecError, match=message):
        read(HEADER + "u,a,{}\nu,b,{}\n".format(*times)).split(**options)


def test_times_one_second_apart_keep_their_order(read):
    data = read(HEADER + "u,a,1700000003\nu,b,1700000002\nu,c,1700000001\n")
    assert pairs(data.split(by="last")[1]) == pairs(data.split(0.3, by="time")[1]) == {("u", "a")}


def test_the_seed_chooses_the_random_part(read):
    data = read(HEADER + "".join(LINES))
    assert pairs(data.split(seed=1)[1]) == pairs(data.split(seed=1)[1]) != pairs(data.split(seed=2)[1])


def test_hash_seed_and_row_order_change_nothing(save):
    program = f"""
import sys, fuserec
data = fuserec.read(sys.argv[1])
print(data.users.text.to_pylist(), data.items.text.to_pylist())
print([part.fingerprint for by in {KINDS} for part in data.split(by=by)])
assert not {{"pandas", "torch"}} & set(sys.modules)
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program, save(HEADER + "".join(lines))],
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed, lines in (("1", LINES), ("2", LINES[::-1]))
    )
    assert first == second


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "time"}, "needs times"),
        ({"test": 1}, "between 0 and 1"),
        ({"by": "x"}, "choose"),
        ({}, "Too few"),
    ],
)
def test_a_split_that_cannot_be_made(read, options, message):
    with pytest.raises(FuserecError, match=message):
        read("user,item\nu,a\nv,a\n").split(**options)
