from dataclasses import replace

import pytest

from fuserec.data.arrow import text_array
from fuserec.serving.finding import Finder
from fuserec.serving.page.reasons import Reason, reasons
from tests.ranking.reference import log

TITLES = ["COVERED HEART", "RED HANGING HEART", "Crème BRÛLÉE", "赤いハートの飾り", "50% off (a.*)", "Kit b"]
DATA = log("ann:a,b bob:a,c,f annie:a,d,e,f", times=[1, 2, 7, 8, 9, 3, 4, 5, 6])
FINDER = Finder(replace(DATA, titles=text_array(TITLES)))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("red heart", "ba"),
        ("  HEART  ", "ab"),
        ("heart red hanging", "b"),
        ("red blue", ""),
        ("creme brulee", "c"),
        ("CRÈME", "c"),
        ("ハート", "d"),
        (".*)", "e"),
        ("\\", ""),
        ("b", "bfc"),
        ("", "afbcde"),
    ],
)
def test_items_are_found_by_all_their_words_and_the_best_match_is_first(query, expected):
    assert "".join(DATA.items.take(FINDER.items(query)).to_pylist()) == expected


def test_customers_are_found_by_their_id_and_then_by_what_they_had():
    def found(text):
        return DATA.users.take(FINDER.customers(text, FINDER.items(text) if text else None)).to_pylist()

    assert found("") == ["bob", "annie", "ann"]
    assert found("ann") == ["ann", "annie"]
    assert found("kit") == ["bob", "annie"]
    assert found("nothing") == []


def test_reasons_keep_popularity_and_trend_apart_and_give_the_trees_the_rest():
    shares = [("past item", name, 1.0) for name in "abcde"] + [("recent item", "e", 2.0)]
    shares += [("popularity", None, -1.0), ("trend", None, 4.0), ("reranking", None, 0.0)]
    found = reasons(
        (dict(zip(("reason", "item_id", "contribution"), row, strict=True)) for row in shares), 30
    )
    assert found.headline == [Reason(7, item="e", others=4), Reason(4, "its recent trend")]
    assert [line.size for line in found.lines] == [20, 4, 3, 2, 1, 1, -1]
