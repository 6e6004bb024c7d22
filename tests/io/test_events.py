"""Order, baskets, kinds of event and rejections."""

import json

import pyarrow as pa
import pytest

import fuserec
from fuserec import FuserecError
from fuserec.cli import main
from tests.data.logs import listed, pairs, rows, steps, timed


def of_kinds(*kinds, column="event"):
    return f"user,item,{column}\n" + "".join(f"u,i{n},{kind}\n" for n, kind in enumerate(kinds))


def test_rows_of_one_time_keep_the_order_of_the_file(read, small_blocks):
    items = [f"i{n * 37 % 500}" for n in range(500)]
    data = read("user,item,time\n" + "".join(f"u,{item},7\n" for item in items))
    assert [item for _, item in listed(data)] == items


def test_ordered_rows_follow_one_another(read):
    assert steps(read("user,item\nu,c\nv,b\nu,a\nu,c\n", ordered=True)) == "c a c b"
    assert steps(read("1 c a c\n2 b\n", format="adjacency", ordered=True)) == "c a c b"
    text = "user,item,time\nu,c,2\nu,a,2\nu,b,1\n"
    assert (steps(read(text)), steps(read(text, ordered=True))) == ("b ca", "b c a")


@pytest.mark.parametrize("name", ["order_id", "Order", "InvoiceNo", "basket", "Transaction ID"])
def test_a_basket_column_is_found(read, name):
    text = f"user,item,{name}\nu,c,9\nu,b,4\nu,a,9\nu,c,4\nv,a,\nv,b,NULL\n"
    data = read(text)
    assert steps(data) == "ca bc ab"
    assert [row[3] for row in rows(data)] == ["9", "9", "4", "4", None, None]
    assert "order of the file" in data.notes[-1]
    assert not read(text, basket="none").events.has_order


def test_baskets_may_be_numbered_within_each_user(read):
    assert steps(read("user,item,basket\nu,a,0\nu,b,0\nu,a,1\nv,c,0\nv,a,1\nv,b,1\n")) == "ab a c ab"


def test_baskets_of_one_row_may_tell_repeats_apart(read):
    assert steps(read("user,item,order_id\nu,a,x\nu,b,y\nu,a,z\n")) == "a b a"
    assert steps(read("user,item,order_id,time\nu,a,x,1\nu,a,y,1\n")) == "a a"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("transaction_id,time\nu,a,1,5\nu,b,2,5\nu,c,3,6\n", "ab c"),  # a row's own id
        ("order\nu,b,1\nu,a,2\nv,a,1\n", "ab a"),  # a position, which gives no order unless asked
        ("order,time\nu,a,1,5\nu,b,2,5\nu,c,1,6\nv,a,1,7\nv,b,2,7\n", "ab c ab"),  # a position in a basket
        ("order\nu,a,2\nu,b,1\nu,a,3\nv,a,1\nv,b,2\n", "ab ab"),  # a position, in a file of another order
        ("order_id,time\nu,a,0,1\nu,b,7,100000\nu,c,0,200000\n", "a b c"),  # a placeholder
    ],
)
def test_what_is_only_named_like_a_basket(read, text, expected):
    data = read("user,item," + text)
    assert (steps(data), data.baskets) == (expected, None)
    assert any("is not read as the basket" in note for note in data.notes)


def test_a_session_is_a_basket_only_by_flag(read):
    text = "user,item,session_id,time\nu,a,s,1\nu,b,s,2\nu,c,t,3\n"
    assert (steps(read(text)), steps(read(text, basket="session_id"))) == ("a b c", "ab c")


@pytest.mark.parametrize(
    ("kinds", "targets"),
    [
        (["view", "addtocart", "transaction"], ("transaction",)),
        (["pv", " BUY", "Buy ", "fav"], ("buy",)),
        (["view_item", "begin_checkout", "checkout", "purchase"], ("purchase",)),
        (["Checkout Started", "Order Completed"], ("order completed",)),
        (["cart", "checkout"], ("checkout",)),
        (["view", "share"], ("view", "share")),
    ],
)
def test_purchases_are_the_target(read, kinds, targets):
    data = read(of_kinds(*kinds))
    assert data.events.kinds.targets == targets
    assert [row[4] for row in rows(data)] == [kind.strip().lower() for kind in kinds]


def test_a_kind_has_one_name_however_its_accents_are_stored(read):
    assert read(of_kinds("achet\u00e9", "achete\u0301")).events.kinds.names == ("achet\u00e9",)


def test_targets_may_be_chosen(read):
    text = of_kinds("view", "cart", "buy", "impression")
    assert read(text, target=["Cart", "buy"]).events.is_target.tolist() == [False, True, True]
    assert read(text, target="view").events.is_target.tolist() == [True, False, False]
    with pytest.raises(FuserecError, match=r"'purchase' is no kind.*'buy', 'cart', 'view'"):
        read(text, target="purchase")
    with pytest.raises(FuserecError, match="never a like"):
        read(text, target="impression")
    with pytest.raises(FuserecError, match="--event"):
        read("user,item\nu,a\n", target="buy")


@pytest.mark.parametrize(
    "kind", ["remove_from_cart", "removeFromCart", "impression", "unfavorite", "order_cancelled", "refund"]
)
def test_what_is_never_a_like(read, kind):
    data = read(of_kinds("view", kind))
    assert (pairs(data), data.dropped) == ({("u", "i0")}, {f"event is {kind.lower()!r}": 1})
    assert (data.events.kinds.names, data.rejected, len(data.items)) == (("view",), None, 1)
    assert len(read(of_kinds("view", kind), event="none")) == 2


def test_a_column_of_many_values_holds_no_kinds(read):
    text = of_kinds(*range(100), "cancelled gig")
    assert (len(read(text)), read(text).events.kinds) == (101, None)
    with pytest.raises(FuserecError, match="101 values"):
        read(text, event="event")


def test_a_column_named_type_needs_the_usual_words(read):
    assert read(of_kinds("view", "buy", column="type")).events.kinds.targets == ("buy",)
    products = read(of_kinds("Hair removal", "Soap", "Nails", column="type"))
    assert (len(products), products.events.kinds) == (3, None)


def test_orders_that_were_called_off(read):
    text = of_kinds(
        "completed", "partially_refunded", "", "Cancelled", "refunded", "wc-failed", column="status"
    )
    data = read(text)
    assert [item for _, item in listed(data)] == ["i0", "i1", "i2"]
    assert data.dropped == {f"status is {name!r}": 1 for name in ("cancelled", "refunded", "wc-failed")}
    assert len(read(text, status="none")) == 6


def test_a_log_of_mostly_returns_may_be_of_loans(read):
    text = of_kinds("returned", "returned", "on loan", column="status")
    with pytest.raises(FuserecError, match="--status none"):
        read(text)
    assert len(read(text, status="status")) == 1


@pytest.mark.parametrize(
    ("column", "cells", "options", "reason"),
    [
        ("rating", ["5", "2", ""], {"min_rating": 4}, "rating is below 4"),
        ("liked", ["1", "-1", ""], {}, "label is not yes"),
        ("event", ["like", "Dislike", "impression"], {}, "event is 'dislike'"),
    ],
)
def test_rejections_are_kept_apart(read, column, cells, options, reason):
    data = read(f"user,item,time,{column}\nu,a,1,{{}}\nv,b,2,{{}}\nw,c,3,{{}}\n".format(*cells), **options)
    assert (timed(data), len(data.users), len(data.items)) == ({("u", "a"): 10**9}, 1, 1)
    assert (timed(data.rejected), len(data.rejected.users)) == ({("v", "b"): 2 * 10**9}, 1)
    assert (reason in data.dropped, sum(data.dropped.values())) == (True, 2)


def test_a_rejection_needs_no_time(read):
    data = read("user,item,time,liked\nu,a,5,1\nu,b,,0\nu,c,,1\n")
    assert timed(data.rejected) == {("u", "b"): 5 * 10**9}
    assert data.dropped == {"label is not yes": 1, "no time": 1}


def test_only_some_parts_may_have_baskets():
    orders = pa.table({"user": ["u", "u"], "item": ["a", "b"], "order_id": [7, 7], "time": [1, 2]})
    views = pa.table({"user": ["u"], "item": ["c"], "time": [3]})
    assert [row[3] for row in rows(fuserec.read([views, orders]))] == ["7", "7", None]


def test_inspect_shows_events(save, capsys):
    path = save("user,item,visit,what\nu,a,1,view\nu,a,1,cart\nu,a,2,cart\nu,b,2,buy\n")
    flags = "--basket visit --event what --target cart --target buy --ordered"
    main(["inspect", str(path), *flags.split(), "--json"])
    summary = json.loads(capsys.readouterr().out)
    assert [summary[key] for key in ("interactions", "events", "repeats", "baskets")] == [2, 4, 1, 2]
    main(["inspect", str(path), *flags.split()])
    assert "kinds           2 cart (target)\n                1 buy (target)\n" in capsys.readouterr().out
