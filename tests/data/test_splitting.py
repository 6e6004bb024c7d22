import os
import subprocess
import sys

import numpy as np
import pytest

from fuserec import FuserecError
from tests.data.logs import pairs

EVENTS = np.random.default_rng(0).integers([40, 30, 5], size=(900, 3)).tolist()  # with repeats and ties
LINES = [f"user{user},item{item},{1_700_000_000 + time}\n" for user, item, time in EVENTS]
HEADER = "user,item,time\n"
KINDS = ["random", "time", "last"]


@pytest.mark.parametrize("by", KINDS)
def test_no_pair_is_on_both_sides(read, by):
    data = read(HEADER + "".join(LINES))
    train, test = data.split(0.25, by)
    assert data.dropped["repeated pair"] > 100
    assert pairs(train) | pairs(test) == pairs(data)
    assert not pairs(train) & pairs(test)
    assert len(test) == (40 if by == "last" else pytest.approx(len(data) / 4, abs=10))


def test_a_split_by_time_looks_only_forward(read):
    train, test = read(HEADER + "".join(LINES)).split(by="time")
    assert train.times.max() <= test.times.min()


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
