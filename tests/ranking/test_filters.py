import pyarrow as pa
import pytest

from fuserec import FuserecError
from fuserec.io import pairs
from fuserec.ranking import UnknownIdsWarning, filters
from tests.ranking.reference import by_bias, case, log

SHOP = by_bias(log("ann:a bo:b cy:c,d,e"), a=5, b=4, c=3, d=2, e=1)
PAIRS = [("ann", "b"), ("new", "a"), ("ann", "d"), ("cy", "c")]


def lists(table):
    found = {}
    for row in table.to_pylist():
        found[row["user_id"]] = found.get(row["user_id"], "") + row["item_id"]
    return found


def test_denied_pairs_bar_items_from_their_own_users_alone():
    found = SHOP.recommend(["ann", "bo", "new", "ann"], 2, deny_pairs=PAIRS)
    assert lists(found) == {"ann": "cece", "bo": "ac", "new": "bc"}
    assert lists(SHOP.recommend(k=2, deny_pairs=PAIRS, deny="e")) == {"ann": "c", "bo": "ac", "cy": "ab"}
    assert lists(SHOP.recommend("cy", only_seen=True, deny_pairs=PAIRS)) == {"cy": "de"}
    assert lists(SHOP.recommend_from_history("e", 2, user="new", deny_pairs=PAIRS)) == {"new": "bc"}
    assert lists(SHOP.recommend_from_history("e", 2, deny_pairs=PAIRS)) == {None: "ab"}
    assert lists(SHOP.recommend_from_history(log("new:e"), 2, deny_pairs=PAIRS)) == {"new": "bc"}


@pytest.mark.parametrize(
    "text",
    [
        "user,item\nann,b\nann,d\n",
        "\ufeffMailed last week\r\n\r\nSKU;Sent;Customer ID\r\nb;never; ann \r\n;;\r\nd;;ann\r\n",
        '{"user_id": "ann", "item_id": "b", "score": -1}\n{"user_id": "ann", "item_id": "d", "score": 0}\n',
    ],
)
@pytest.mark.parametrize("few", [0, pairs.FEW])
def test_denied_pairs_come_from_any_table(tmp_path, monkeypatch, text, few):
    monkeypatch.setattr(pairs, "FEW", few)
    (tmp_path / "mailed").write_bytes(text.encode())
    frame = pa.table({"user": ["ann", "ann"], "item": ["b", "d"]})
    for source in (tmp_path / "mailed", str(tmp_path / "mailed"), frame, log("ann:b,d")):
        assert lists(SHOP.recommend("ann", deny_pairs=source)) == {"ann": "ce"}


def test_denied_pairs_match_ids_as_the_log_does():
    rec = by_bias(log([(7, 1), (8, 2), (8, 3)], integer=True))
    assert rec.recommend(7, deny_pairs=[("7.0", 2)])["item_id"].to_pylist() == [3]
    assert rec.recommend(7, deny_pairs=[])["item_id"].to_pylist() == [2, 3]
    with pytest.warns(UnknownIdsWarning, match="denied pairs: '7'"):
        rec.recommend(7, deny_pairs=[(2, 7)])


def test_a_long_deny_list_acts_as_a_short_one(monkeypatch):
    rec, deny = case().rec, [f"i{item}" for item in range(0, 70, 2)]
    short = rec.recommend(["u1", "new", "u2"], deny=deny)
    monkeypatch.setattr(filters, "FEW", 3)
    assert rec.recommend(["u1", "new", "u2"], deny=deny) == short


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"denied": "a"}, "no filter 'denied'. Its filters are allow, deny"),
        ({"deny_pairs": ("ann", "b")}, r"\(user, item\) pairs, but it holds 'ann'"),
        ({"deny_pairs": pa.table({"who": ["ann"], "what": ["b"]})}, "names them user_id and item_id"),
        ({"deny_pairs": "nowhere.csv"}, "Cannot read nowhere.csv"),
    ],
)
def test_a_mistake_is_named_before_any_list_is_made(keywords, message):
    with pytest.raises(FuserecError, match=message):
        SHOP.stream("ann", **keywords)
