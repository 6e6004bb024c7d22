"""Ids, rows that say no, repeats, the k-core and titles."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import fuserec
from fuserec import FuserecError
from tests.data.logs import pairs, timed, titles

TRAPS = [
    "007",
    "7",
    "12E3",
    "12000",
    "NA",
    "null",
    "None",
    "9007199254740993",
    "9007199254740992",
    "1.10",
    "-x",
]


def test_ids_stay_text(read):
    data = read("user,item\n" + "".join(f"{one},{one}\n" for one in TRAPS) + ",7\n")
    assert (pairs(data), data.dropped) == ({(one, one) for one in TRAPS}, {"no user": 1})
    assert any("'NA' is read as a real user" in note for note in data.notes)
    assert "may have rounded" in read("user,item\n1,9.78031E+12\n").notes[-1]


def test_whole_floats_match_their_integers(read):
    data = read("user,item\n17850.0,a\n17850,b\n")
    assert pairs(data) == {("17850", "a"), ("17850", "b")}
    assert data.users.find([17850, "17850", "17850.0", "017850"]).tolist() == [0, 0, 0, -1]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch])
def test_integer_ids_come_back_as_integers(frame):
    data = fuserec.read(frame({"Item": ["007", "7", "7"], "User": [2**53 + 1, 5, 5], "other": [[1], [], []]}))
    assert (pairs(data), data.dropped) == ({(2**53 + 1, "007"), (5, "7")}, {"repeated pair": 1})
    assert data.users.find([5]).tolist() == [0]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Series([17850, None]), 17850),
        (pd.Series([17850, None], dtype="Int64"), 17850),
        (pd.Series([2**64 - 1, None], dtype="UInt64"), 2**64 - 1),
        (pd.Series([3, None], dtype="category"), 3),
        (pd.Series([" NA", None], dtype="category"), "NA"),
        (pd.Series([10**30, None], dtype=object), str(10**30)),
        (pd.Series([1.5, None]), "1.5"),
    ],
)
def test_kinds_of_id_column(column, expected):
    data = fuserec.read(pd.DataFrame({"user": column, "item": ["a", 1]}))
    assert (pairs(data), data.dropped) == ({(expected, "a")}, {"no user": 1})


def test_floats_that_lost_digits_are_refused():
    with pytest.raises(FuserecError, match=r"row 2: .*too large for a float"):
        fuserec.read(pd.DataFrame({"user": [1, 2**53 + 1, None], "item": [1, 2, 3]}))


def test_users_and_items_are_numbered_apart(read):
    data = read("item,user\n1,1\n2,1\n3,2\n4,3\n5,3\n")
    assert data.to_scipy().toarray().tolist() == [[1, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 1, 1]]


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_matrix_has_a_row_for_each_user(kind):
    matrix = kind(([2.0, 0, -1, 5], ([0, 0, 1, 2], [4, 1, 2, 0])), shape=(3, 5))
    data = fuserec.read(matrix)
    assert (pairs(data), data.dropped) == ({(0, 4), (2, 0)}, {"quantity is zero or less": 2})
    assert pairs(fuserec.read(matrix, min_rating=3)) == {(2, 0)}
    assert len(fuserec.read(matrix.astype(bool))) == 3


def test_repeats_are_events_of_one_pair(read):
    data = read("user,item,time\nu,a,3\nu,a,1\nu,b,5\nu,a,3\n")
    assert ((data.times // 10**9).tolist(), data.dropped) == ([1, 3, 5], {"repeated event": 1})
    assert data.to_scipy().toarray().tolist() == [[1, 1]]


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("1.0", "-1"), ("TRUE", "False"), ("yes", "")])
def test_a_label_that_says_no(read, yes, no):
    data = read(f"user,item,clicked\nu,a,{yes}\nu,b,{no}\n")
    assert (pairs(data), data.dropped) == ({("u", "a")}, {"label is not yes": 1})


@pytest.mark.parametrize("returned", ["-2", "0", "(2)", "2-", "\u22122", "-1,200.50", "0,0"])
def test_a_return_is_no_purchase(read, returned):
    data = read(f"user;item;qty\nu;a;1 200\nu;b;{returned}\nu;c;\n")
    assert (pairs(data), data.dropped) == ({("u", "a"), ("u", "c")}, {"quantity is zero or less": 1})


@pytest.mark.parametrize("text", ["u1,a,1\nu1,b,0\n", "user,item,rating\nu1,a,4\nu1,b,-3\n"])
def test_ratings_that_may_say_no_need_a_threshold(read, text):
    with pytest.raises(FuserecError, match="--min-rating"):
        read(text)
    data = read(text, min_rating=1)
    assert (pairs(data), data.dropped) == ({("u1", "a")}, {"rating is below 1": 1})
    assert len(read(text, rating="none")) == 2


def test_zero_on_a_longer_scale_is_kept_with_a_notice(read):
    data = read('"User-ID";"ISBN";"Book-Rating"\n"1";"034545104X";"0"\n"2";"0155061224";"5"\n')
    assert len(data) == 2
    assert "Ratings of 0 (1)" in data.notes[-1]


def test_every_row_is_kept_or_counted(read):
    rows = [",a,1,5,1", "u,,1,5,1", "u,y,-1,5,1", "u,a,1,,1", "u,a,1,2,1", "u,a,1,5,", "u,z,1,5,1"]
    rows += [f"{user},{item},1,4,1" for user in "uv" for item in "abb"]
    data = read("user,item,quantity,rating,time\n" + "\n".join(rows), min_rating=4, k_core=2)
    reasons = ["no user", "no item", "quantity is zero or less", "no rating", "rating is below 4", "no time"]
    assert data.dropped == dict.fromkeys([*reasons, "outside the 2-core"], 1) | {"repeated event": 2}
    assert len(data) == 4


@pytest.mark.parametrize("k", [2, 3])
def test_k_core_matches_plain_peeling(k):
    events = np.random.default_rng(k).integers(60, size=(100 * k - 60, 2))
    left = set(map(tuple, events.tolist()))
    for _ in events:
        users, items = Counter(u for u, _ in left), Counter(i for _, i in left)
        left = {(u, i) for u, i in left if min(users[u], items[i]) >= k}
    assert pairs(fuserec.read(pa.table({"user": events[:, 0], "item": events[:, 1]}), k_core=k)) == left


@pytest.mark.parametrize(
    "table",
    [
        "1|Amélie, Le film|01-Jan-2001||x\n9|Other|01-Jan-2001||y\n",
        "1::Amélie, Le film::Comedy|Romance\n9::Other::Drama|War\n",
        'movieId,title,genres\n1,"Amélie, Le film",Comedy\n1,Again,x\n',
        "Catalogue\nname;price;id\nAmélie, Le film;2;1.0\n",
        "1\tAmélie, Le film\n",
        '{"title": "Amélie, Le film", "parent_asin": "1"}\n',
    ],
)
def test_a_table_of_titles(read, save, table):
    data = read("user,item\nu,1\nu,2\n", titles=save(table.encode("latin-1"), "titles"), encoding="latin-1")
    assert titles(data) == {"1": "Amélie, Le film", "2": None}


def test_titles_from_a_frame_or_from_the_log(read):
    text = "user,item,Description\nu,1,\nv,1, Mug \nw,1,Cup\nu,2,\n"
    assert titles(read(text)) == {"1": "Mug", "2": None}
    assert read(text, title="none").titles is None
    frame = pd.DataFrame({"item": [2], "en": ["Pot"], "fr": ["Théière"]})
    assert titles(read(text, titles=frame, title="fr")) == {"1": None, "2": "Théière"}
    with pytest.raises(FuserecError, match="No id in the table given as --titles"):
        read(text, titles=pd.DataFrame({"item": [3], "title": ["Pot"]}))


def test_merging_two_logs(read):
    old = fuserec.read(
        pa.table({"user": [1, 2], "item": ["a", "b"], "time": [5, 6], "title": ["Mug", "Pot"]})
    )
    merged = old.merge(read("user,item,time,title\n1,a,9,Cup\n3,b,7,\n"))
    assert timed(merged) == {(1, "a"): 5 * 10**9, (2, "b"): 6 * 10**9, (3, "b"): 7 * 10**9}
    assert titles(merged) == {"a": "Cup", "b": "Pot"}


def test_zero_is_a_real_id_among_padded_ones_that_count_from_it(read):
    rows = "".join(f"{user:03},{item:04}\n" for user in range(20) for item in range(30 // (user + 1)))
    log = read("user,item\n" + rows)
    assert (len(log.users), len(log.items)) == (20, 30)
