"""`where` and `max_per`, against the whole unfiltered list walked by hand."""

import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from fuserec import FuserecError
from fuserec.data.catalogue import Catalogue, Column
from fuserec.ranking import cache, caps
from tests.ranking.reference import FULL, by_bias, case, log
from tests.ranking.test_index import clustered
from tests.ranking.test_trees import REC as WITH_TREES


def with_columns(rec, **columns):
    columns = {name: Column(kind, pa.array(values)) for name, (kind, values) in columns.items()}
    return replace(rec, data=rec.data.with_catalogue(Catalogue(rec.data.items, columns)))


SHOP = with_columns(
    by_bias(log("ann:f all:a,b,c,d,e,f"), a=6, b=5, c=4, d=3, e=2),
    brand=("category", ["Acme", "Acme", "Bolt", None, "a=b<c", "Bolt"]),
    price=("number", [30.0, 10.0, None, 20.0, 5.0, 10.0]),
    tags=("tags", [["x", "y"], ["y"], [], None, ["x", "x"], ["z"]]),
)


def listed(user="ann", **filters):
    return "".join(SHOP.recommend(user, **filters)["item_id"].to_pylist())


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("brand=Acme", "ab"),
        (" Brand = ACME ", "ab"),
        (["brand=Acme", "brand=Bolt"], "abc"),
        ({"brand": ["Acme", "Bolt"], "price": 10}, "b"),
        ("brand!=Acme", "cde"),
        (["brand!=Acme", "brand!=Bolt"], "de"),
        ("brand=a=b<c", "e"),
        ("price<20", "be"),
        ("price<=20", "bde"),
        (["price>5", "price<30", "price<1e9"], "bd"),
        ("price>=30", "a"),
        ("price!=10", "acde"),
        ("price=11", ""),
        ("tags=x", "ae"),
        (["tags!=y", "price<100"], "de"),
        ([], "abcde"),
    ],
)
def test_conditions(where, expected):
    assert listed(where=where) == expected


def test_limits_leave_items_with_no_value_alone():
    assert listed(max_per={"brand": 1}) == listed(max_per="brand=1") == "acde"
    assert listed(max_per=["tags=1"]) == "acd"
    assert listed(max_per=["tags=1", "brand=1"], deny="a") == "bcde"
    assert listed(max_per={"brand": 10**12}) == "abcde"


def test_the_fallback_and_buy_again_are_filtered():
    assert listed("new", where="price<30", max_per="price=1") == "fde"
    assert listed("all", only_seen=True, where="price<30", max_per="price=1", allow=[*"abcdf"]) == "bd"


def within(limits, columns, rows, k):
    counts, kept = Counter(), []
    for row in rows:
        item = int(row["item_id"][1:])
        groups = [(name, value) for name in limits for value in set(columns[name][item])]
        if len(kept) < k and all(counts[group] < limits[group[0]] for group in groups):
            counts.update(groups)
            kept.append((row["item_id"], pytest.approx(row["score"], abs=1e-4)))
    return kept


def random_columns(random, size):
    """Skewed groups, so that some are large and some lists run out."""
    brand = (random.zipf(1.5, size) % random.choice([3, 40])).astype(str)
    tags = [list(random.integers(12, size=random.integers(3)).astype(str)) for _ in range(size)]
    price = random.random(size)
    given = {"brand": ("category", brand), "tags": ("tags", tags), "price": ("number", price)}
    return given, {"brand": brand[:, None], "tags": tags}, price


def assert_obeys(rec, random):
    given, columns, price = random_columns(random, len(rec.data.items))
    rec, users = with_columns(rec, **given), ["new", *rec.data.users.text.to_pylist()[:5]]
    for limits in ({"brand": 1}, {"tags": 2}, {"brand": 3, "tags": 1}):
        k, most = random.choice([1, 6, 20]), random.choice([0.1, 0.6, 2])
        scope = random.choice([{}, {"include_seen": True}, {"only_seen": True}])
        allow = [f"i{item}" for item in np.flatnonzero(price < most)]
        whole = rec.recommend(users, len(price), allow=allow, **scope).to_pylist()
        found = rec.recommend(users, k, where=f"price<{most}", max_per=limits, **scope).to_pylist()
        for user in users:
            rows = [(row["item_id"], row["score"]) for row in found if row["user_id"] == user]
            assert rows == within(limits, columns, [row for row in whole if row["user_id"] == user], k)


@pytest.mark.parametrize("shape", [FULL, "factors", "bias+sparse"])
@pytest.mark.parametrize("deepest", [0, 10, caps.DEEPEST])
def test_a_limited_list_is_the_whole_list_less_the_surplus(monkeypatch, shape, deepest):
    monkeypatch.setattr(caps, "DEEPEST", deepest)
    for seed in range(3):
        assert_obeys(case(shape, seed, items=260).rec, np.random.default_rng(seed))


def test_a_filter_gives_the_same_lists_once_it_is_remembered():
    rec = with_columns(case(FULL, items=260).rec, price=("number", np.arange(260.0)))
    first, *later = (rec.recommend("u1", where="price>220") for _ in range(3))
    assert first.num_rows == 10 and later == [first] * 2


def test_limits_follow_the_order_of_the_trees():
    for seed in range(3):
        assert_obeys(WITH_TREES, np.random.default_rng(seed))


def test_an_index_gives_full_lists_within_the_limits():
    rec = with_columns(clustered(0.3), taste=("number", np.arange(4000) % 50.0)).indexed(0.7)
    assert rec.index is not None
    tastes = np.array(rec.recommend([0, 1], 20, where="taste<10", max_per="taste=2")["item_id"]) % 50
    assert np.sort(tastes.reshape(2, 20)).tolist() == [sorted([*range(10)] * 2)] * 2


def test_what_is_remembered_is_bounded_and_not_pickled(monkeypatch):
    monkeypatch.setattr(cache, "BYTES", 3 * cache.SMALLEST)
    kept, made = cache.Cache(), []
    for key in [1, 2, 1, 3, 4, 1, 2, "large", "large"]:
        kept.get(key, lambda key=key: made.append(key) or np.zeros(cache.BYTES if key == "large" else 1))
    assert made == [1, 2, 3, 4, 2, "large", "large"]
    filtered = SHOP.recommend(where="tags=x")
    assert pickle.loads(pickle.dumps(SHOP)).recommend(where="tags=x") == filtered


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"where": "colour=red"}, "no column 'colour'. Filter by 'brand', 'price', 'tags'"),
        (
            {"where": "brand=Acne"},
            "No item has the value 'Acne' in the column 'brand'. The nearest is 'Acme'",
        ),
        ({"where": "brand!=1 or True"}, "No item has the value '1 or True'"),
        ({"where": "brand<B"}, "holds words, so it takes = and !=, but not <"),
        ({"where": "price<10+10"}, r"holds numbers, and '10\+10' is not one"),
        ({"where": "price=nan"}, "'nan' is not one"),
        ({"where": "Acme"}, "written as brand=Acme"),
        ({"where": {"brand": []}}, "has no value"),
        ({"max_per": "brand"}, "written as brand=2"),
        ({"max_per": "brand>2"}, "written as brand=2"),
        ({"max_per": {"brand": 0}}, "whole number of at least 1"),
        ({"max_per": "brand=1.5"}, "whole number of at least 1"),
        ({"max_per": {"colour": 1}}, "no column 'colour'"),
    ],
)
def test_a_mistake_is_named(filters, message):
    with pytest.raises(FuserecError, match=message):
        listed(**filters)


def test_a_model_with_no_catalogue_says_how_to_get_one():
    with pytest.raises(FuserecError, match=r"'brand': the model has no catalogue.*--items"):
        case().rec.recommend(where="brand=Acme")
