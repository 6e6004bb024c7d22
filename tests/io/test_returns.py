"""A return cancels the purchase that it undoes, in its own file or an earlier one, and never too soon."""

from collections import defaultdict

import numpy as np
import pytest
from pyarrow import parquet

import fuserec
from fuserec.data.returning import cancelled
from fuserec.io.reading import as_log
from fuserec.io.writing import log_table
from fuserec.models import RP3beta
from tests.data.logs import pairs, rows

HEADER = "user,item,time,quantity\n"
OTHERS = "v,a,1,1\nv,b,9,1\nw,b,2,1\n"


def of_u(*lines):
    """Rows of user u and item a, each as `time,quantity`."""
    return "".join(f"u,a,{line}\n" for line in lines)


def kept(data):
    """When u bought a."""
    return [time for user, item, time, *_ in rows(data) if (user, item) == ("u", "a")]


STORIES = [
    (["1,2", "2,-2"], []),
    (["1,2", "2,-1"], [1]),
    (["1,2", "2,-1", "3,-1"], []),
    (["1,1", "2,1", "3,-1"], [1]),
    (["1,5", "2,2", "3,-5"], [2]),
    (["1,1", "2,2", "3,4", "4,-6"], [1]),
    (["1,-1", "2,1"], [2]),
    (["1,1", "2,-1", "3,1"], [3]),
    (["1,1", "1,1", "2,-1"], [1]),
    (["1,0.3", "2,-0.1", "3,-0.2"], []),
    (["1,1", "2,0"], [1]),
]


@pytest.mark.parametrize(("lines", "left"), STORIES)
def test_a_return_in_the_same_file(read, lines, left):
    data = read(HEADER + of_u(*lines) + OTHERS)
    assert (kept(data), "u" in data.users.text.to_pylist()) == (left, bool(left))
    assert len(data.events) + sum(data.dropped.values()) == len(lines) + 3


@pytest.mark.parametrize(("lines", "left"), STORIES)
def test_a_return_in_a_later_file_counts_once_however_exports_overlap(read, save, lines, left):
    data = read(HEADER + of_u(*lines[:-1]) + OTHERS)
    for day in (lines[-1:], lines[-1:], lines, lines[:1]):
        data = data.merge(as_log(save(HEADER + of_u(*day)), data.reading))
        assert kept(data) == left


@pytest.mark.parametrize(("lines", "left"), STORIES)
@pytest.mark.parametrize("at", [2, 3])
def test_a_training_part_knows_nothing_of_later_returns(read, lines, left, at):
    earlier = [line for line in lines if int(line[0]) < at]
    train, test = read(HEADER + of_u(*lines) + OTHERS).split(at=str(at))
    assert kept(train) == kept(read(HEADER + of_u(*earlier) + OTHERS))
    assert kept(train.merge(test)) == left


def test_a_return_that_names_its_order(read):
    text = "user,item,time,quantity,order\nu,a,1,1,x\nu,b,1,1,x\nu,a,2,1,y\nu,a,3,-1,x\n"
    assert kept(read(text)) == [2]


def test_an_order_that_is_exported_again_as_cancelled(read, save):
    header = "user,item,time,status\n"
    first = read(header + "u,a,1,paid\nu,a,2,paid\nu,a,3,paid\nu,a,4,cancelled\n")
    assert kept(first.merge(as_log(save(header + "u,a,2,refunded\nu,a,3,failed\n"), first.reading))) == [1, 3]


def test_a_refund_cancels_only_a_purchase(read):
    assert kept(read("user,item,time,event\nu,a,1,purchase\nu,a,2,view\nu,a,3,refund\n")) == [2]
    assert kept(read("user,item,time,event\nu,a,1,checkout\nu,a,2,return\n")) == [1]
    assert kept(read("user,item,time,event,qty\nu,a,1,purchase,1\nu,a,2,remove_from_cart,-1\n")) == [1]


def test_with_no_order_the_rows_of_a_pair_are_summed(read):
    assert pairs(read("user,item,quantity\nu,a,-2\nu,a,1\nu,a,1\nu,b,2\nu,b,-1\n")) == {("u", "b")}


def test_dropping_the_returns_keeps_the_purchases(read):
    assert kept(read(HEADER + of_u("1,2", "2,-2"), drop="quantity<0")) == [1]


def test_a_part_of_a_split_keeps_its_quantities(read, save, tmp_path):
    parquet.write_table(log_table(read(HEADER + of_u("1,2"))), tmp_path / "train.parquet")
    train = fuserec.read(tmp_path / "train.parquet")
    assert kept(train.merge(as_log(save(HEADER + of_u("2,-1")), train.reading))) == [1]


def test_a_saved_model_takes_returns_and_forgets_them(read, save, tmp_path):
    rec = RP3beta().fit(read(HEADER + of_u("1,2") + OTHERS))
    for day, left in (("10,-1", [1]), ("11,-1", [])):
        fuserec.update(rec, save(HEADER + of_u(day))).save(tmp_path / "model")
        rec = fuserec.load(tmp_path / "model")
        assert kept(rec.data) == left
    assert fuserec.update(rec, save(HEADER + of_u("1,2", "11,-1"))) is rec
    data = fuserec.forget(rec, users="u").data
    assert (data.returns, data.cancelled) == (None, None)


def plainly_cancelled(pairs, quantities, times):
    """One return after another: first against purchases of its own size, and then against any."""
    left = quantities.tolist()
    for key in (lambda row: (pairs[row], abs(quantities[row])), lambda row: pairs[row]):
        stacks = defaultdict(list)
        for row in sorted(range(len(left)), key=lambda row: (times[row], quantities[row] < 0)):
            for bought in reversed(stacks[key(row)]):
                back = min(left[bought], max(-left[row], 0))
                left[bought], left[row] = left[bought] - back, left[row] + back
            stacks[key(row)] += [row] * (left[row] > 0)
    return [bought > 0 and not rest for bought, rest in zip(quantities, left, strict=True)]


def test_against_one_return_at_a_time():
    users, items, times, quantities = (
        np.random.default_rng(0).integers([0, 0, 0, -4], [20, 5, 30, 7], (1500, 4)).T
    )
    gone = cancelled(users, items, quantities.astype(np.float32), times, None)
    assert gone.tolist() == plainly_cancelled(users * 5 + items, quantities, times)
    assert 100 < gone.sum() < 700
