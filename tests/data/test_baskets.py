import numpy as np
import pyarrow as pa
import pytest

import fuserec
from fuserec.arrays import Rows
from fuserec.data import Events, joining
from fuserec.data.baskets import Baskets, with_carts
from fuserec.testing.logs import START, planted, timed, visits


def contents(baskets):
    rows, items = baskets.log.pairs, baskets.log.items
    return ["".join(items.take(rows.row(number)).to_pylist()) for number in range(rows.height)]


def test_named_baskets_hold_distinct_items_of_the_target_kinds(read):
    rows = ["1,a,o1,buy", "1,b,o1,buy", "1,c,o1,view", "1,a,o2,buy", "2,c,o3,buy", "2,b,o3,buy", "2,b,o3,buy"]
    baskets = Baskets.of(read("\n".join(["user,item,order_id,event", *rows])))
    assert (contents(baskets), baskets.users.tolist(), baskets.unit) == (["ab", "bc"], [0, 1], "baskets")


def test_a_visit_ends_with_a_pause_of_over_half_an_hour_or_with_its_user():
    minutes = np.array([0, 30, 60, 91, 92, 93, 200])
    log = {"user": [1, 1, 1, 1, 1, 2, 2], "item": list("abcdefg"), "time": START + 60 * minutes}
    baskets = Baskets.of(fuserec.read(pa.table(log)))
    assert (contents(baskets), baskets.unit) == (["abc", "de"], "visits")
    assert (baskets.times // 10**9 - START).tolist() == [3600, 5520]


def test_events_that_meet_by_chance_are_no_baskets():
    assert Baskets.of(planted()) is None
    assert Baskets.of(timed(planted())) is None


@pytest.mark.parametrize(
    ("dropped", "ordered"),
    [([], False), (["time"], False), (["order_id"], True), (["order_id", "event"], False)],
)
def test_a_cart_joins_a_history_as_the_general_way_would_join_it(dropped, ordered):
    log = fuserec.read(visits(users=6, days=3).drop_columns(dropped), ordered=ordered)
    past, time = log.events.take(np.array([2, -1, 2, 0])), log.end + 1
    carts = Rows.from_sizes(np.array([2, 1, 0, 3]), np.array([1, 5, 0, 2, 3, 4]))
    expected = joining.append(past, Events(carts, np.full(6, time), np.full(6, 999, np.int32)))
    found = with_carts(past, carts, time)
    for name in ("items", "steps", "times", "is_target"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    np.testing.assert_array_equal(found.rows.indptr, expected.rows.indptr)
