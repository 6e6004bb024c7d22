import pyarrow as pa
import pytest

from fuserec import FuserecError
from fuserec.io.carts import read_carts

LIKE = {"user": "Kunde", "item": "Artikel", "basket": "Beleg"}


def carts(source):
    found = read_carts(source, LIKE)
    users = found.users or [None] * len(found.baskets)
    return [
        (basket.as_py(), user and user.as_py(), found.items.filter(found.carts == number).to_pylist())
        for number, (basket, user) in enumerate(zip(found.baskets, users, strict=True))
    ]


@pytest.mark.parametrize(
    "text",
    [
        "basket,item,user\nb,1,7\na,2,\nb,3,7\n",
        "b,1,7\na,2,\nb,3,7\n",
        "Open carts\n\nCustomer ID;Qty;SKU;Cart ID\n7.0;1;1;b\n;;;\n;2; 2;a\n7;1;3;b\n",
        "Artikel\tKunde\tBeleg\n1\t7\tb\n2\t\ta\n3\t7\tb\n",
        "order_id,item,user\nb,1,\na,2,\nb,3,7\n",
        '{"basket":"b","item":1,"user":7}\n{"basket":"a","item":2}\n{"basket":"b","item":3,"user":7}\n',
    ],
    ids=["plain", "no header", "as exported", "like the log", "user in one row", "json lines"],
)
def test_carts_are_read_as_people_save_them(save, text):
    assert carts(save(text)) == [("b", "7", ["1", "3"]), ("a", None, ["2"])]


def test_users_may_share_the_numbers_of_their_baskets():
    table = pa.table({"basket": [1, 1, 1], "item": ["x", "y", "z"], "user": ["u", "v", "u"]})
    assert carts(table) == [(1, "u", ["x", "z"]), (1, "v", ["y"])]
    assert carts(table.drop_columns("basket")) == [("u", "u", ["x", "z"]), ("v", "v", ["y"])]
    assert carts(table.drop_columns("user")) == [(1, None, ["x", "y", "z"])]


def test_a_table_may_have_no_carts(save):
    assert carts(save("basket,item\n")) == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("colour,item\nred,1\n", "holds the baskets"),
        ("basket,item\na,1\n,2\n", "line 3: an id of a basket is missing"),
    ],
)
def test_refusals(save, text, words):
    with pytest.raises(FuserecError, match=words):
        carts(save(text))
