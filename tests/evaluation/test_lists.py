"""Other systems' lists: every shape gives the same figures, and no flaw makes them look better."""

import json
import warnings
from math import log2

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fuserec
from fuserec import FuserecError, evaluate_lists
from fuserec.cli import main
from fuserec.datasets.synthetic import shop
from tests.ranking.reference import log

TRAIN = log("u1:i1 u2:i2,i1 u3:i3,i4,i5,i6,i7 idle:i1")
TEST = log("u1:i4,i9 u2:i7 u3:i2 stranger:i1")
LISTS = {"u1": ["i5", "i4", "i2"], "u2": ["i7", "i3", "i5"], "u3": ["i1", "i9", "i2"]}
ROWS = [(user, item, rank) for user, items in LISTS.items() for rank, item in enumerate(items, 1)]
SHUFFLED = [ROWS[n] for n in (4, 2, 8, 0, 5, 7, 1, 3, 6)]
NDCG = (1 / log2(3) / (1 + 1 / log2(3)) + 1 + 1 / 2) / 3


def lines(header, rows, form):
    return header + "".join(form.format(u=u, i=i, r=r, z=r - 1, s=-r / 7) + "\n" for u, i, r in rows)


def whole(header, form, separator):
    return header + "".join(form.format(user, separator.join(items)) + "\n" for user, items in LISTS.items())


SHAPES = {
    "rank": lines("user,item,rank\n", SHUFFLED, "{u},{i},{r}"),
    "rank from 0": lines("Position;Product ID;Customer ID\n", SHUFFLED, "{z};{i};{u}"),
    "score": lines("user_id\titem_id\tprediction\n", SHUFFLED, "{u}\t{i}\t{s}"),
    "distance": lines("user,item,distance\n", SHUFFLED, "{u},{i},0.{r}"),
    "rank before score": lines("user,item,score,rank\n", SHUFFLED, "{u},{i},{r},{r}"),
    "rows": lines("user,item,title\n", ROWS, "{u},{i},A mug"),
    "rows in turns": lines("user,item\n", sorted(ROWS, key=lambda row: row[2]), "{u},{i}"),
    "a falling column": lines("user,item,affinity\n", ROWS, "{u},{i},{s}"),
    "pandas' index": pd.DataFrame([row[:2] for row in ROWS], columns=["user", "item"]).to_csv(),
    "no header": lines("", ROWS, "{u},{i},{r}"),
    "triples": lines("", ROWS, "{u} {i} {s}"),
    "exported twice": lines("user,item,rank\n", ROWS + ROWS, "{u},{i},{r}"),
    "json": lines("", SHUFFLED, '{{"user": "{u}", "item": "{i}", "score": {s}}}'),
    "json lists": whole("", '{{"user": "{}", "items": ["{}"]}}', '", "'),
    "json records": whole("", '{{"user": "{}", "recs": [{{"id": "{}"}}]}}', '"}, {"id": "'),
    "a line each": whole("", "{} {}", " "),
    "a column each": whole("user,rec_1,rec_2,rec_3\n", "{},{}", ","),
    "pandas' columns": whole("user,0,1,2\n", "{},{}", ","),
    "an array's columns": whole("0,1,2,3\n", "{},{}", ","),
    "numpy": whole("user,items\n", "{},\"[np.str_('{}')]\"", "'), np.str_('"),
    "columns with no header": whole("", "{},{}", ","),
    "words": whole("customer_id,prediction\n", "{},{}", " "),
    "pipes": whole("user,items\n", "{},{}", "|"),
    "python": whole("user,recommendations\n", "{},\"['{}']\"", "', '"),
    "lists": pa.table({"user": list(LISTS), "items": list(LISTS.values())}),
    "lists beside scores": pd.DataFrame(
        {"user": list(LISTS), "items": [x[::-1] for x in LISTS.values()], "scores": [[1, 2, 3]] * 3}
    ),
    "records": pa.table(
        {
            "user": list(LISTS),
            "recommendations": [
                [{"score": n, "item_id": item} for n, item in enumerate(items[::-1])]
                for items in LISTS.values()
            ],
        }
    ),
}


@pytest.fixture
def judge(save):
    def judge(lists, k=3, train=TRAIN, **options):
        return evaluate_lists(
            save(lists) if isinstance(lists, str) else lists, TEST, k, train=train, **options
        )

    return judge


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_figures(judge, shape):
    result = judge(SHAPES[shape])
    assert result["ndcg@3"] == pytest.approx(NDCG) and result == judge(SHAPES["rank"])


@pytest.mark.parametrize("include_seen", [False, True])
def test_on_our_own_lists_it_equals_evaluate(include_seen, tmp_path, capsys):
    train, test = shop(150, 120, 2500).split(by="time")
    fuserec.ItemKNN(preset="paper").fit(train).save(tmp_path / "model")
    rec, seen = fuserec.load(tmp_path / "model"), ["--include-seen"] * include_seen
    expected = fuserec.evaluate(rec, test, include_seen=include_seen)
    main(
        ["recommend", str(tmp_path / "model"), "--all", "-k", "25", "-o", str(tmp_path / "lists.csv"), *seen]
    )
    for lists in (tmp_path / "lists.csv", rec.recommend(k=20, include_seen=include_seen)):
        result = evaluate_lists(lists, test, train=train, include_seen=include_seen)
        assert {name: result[name] for name in expected} == expected and expected["ndcg@10"] > 0


@pytest.mark.parametrize("seed", range(5))
def test_flawed_lists_match_a_direct_calculation(seed):
    random = np.random.default_rng(seed)
    had, later = ({u: set(random.integers(0, top, 6)) for u in range(30)} for top in (20, 24))
    lists = {u: random.integers(0, 28, random.integers(1, 9)).tolist() for u in range(4, 33)}
    rows = [(user, item, rank) for user, items in lists.items() for rank, item in enumerate(items, 1)]
    frame = pd.DataFrame(rows, columns=["user", "item", "rank"]).sample(frac=1, random_state=seed)
    train, test = (log([(u, i) for u, items in part.items() for i in items]) for part in (had, later))
    values = []
    for user in had:
        if truth := later[user] - had[user]:
            shown = lists.get(user, [])[:5]
            ranks = {shown.index(item) + 1 for item in truth if item in shown}
            ideal = sum(1 / log2(rank + 2) for rank in range(min(5, len(truth))))
            values.append(
                [len(ranks) / len(truth), len(ranks) / 5, sum(1 / log2(r + 1) for r in ranks) / ideal]
            )
    result = evaluate_lists(frame, test, 5, train=train)
    assert [result[f"{name}@5"] for name in ("recall", "precision", "ndcg")] == pytest.approx(
        np.mean(values, 0)
    )


@pytest.mark.parametrize(
    ("rows", "rank", "flaw"),
    [
        ("u2,i3,1 u2,i3,2 u2,i7,3", 3, "repeated_entries"),
        ("u2,i7,1 u2,i7,2 u2,i7,3", 1, "repeated_entries"),
        ("u2,i1,1 u2,i2,2 u2,i7,3", 3, "seen_entries"),
        ("u2,gone,1 u2,i7,2", 2, "unknown_entries"),
        ("u2,i3,1 u2,i7,3", 3, "short_lists"),
        ("u2,,1 u2,i7,2", 2, "short_lists"),
        ("u2,i3,1 u2,i4,2.5 u2,i7,2.5", 3, "users_without_list"),
        ("u2,i7,1 idle,i7,1", 1, "unscored_lists"),
    ],
)
def test_no_flaw_moves_a_hit_up_or_spares_a_user(judge, rows, rank, flaw):
    result = judge("user,item,rank\n" + rows.replace(" ", "\n"))
    assert (result["mrr@3"], result["precision@3"]) == pytest.approx((1 / rank / 3, 1 / 3 / 3))
    assert result[flaw] and (result["users"], result["users_without_list"]) == (3, 2)


def test_an_item_that_is_new_since_training_can_be_a_hit(judge):
    result = judge("user,item\nu1,i5\nu1,i9\n")
    assert (result["recall@3"], result["mrr@3_new_items"]) == (0.5 / 3, 0.5)
    assert result["coverage@3"] == 1 / 7


def test_with_no_training_log_every_test_user_counts(judge):
    result = judge(SHAPES["rank"], train=None)
    assert (result["users"], result["ndcg@3"]) == (4, pytest.approx(NDCG * 3 / 4))
    assert not {"coverage@3", "heavy_from", "new_item_pairs"} & set(result)


def test_an_id_with_a_space_is_no_list():
    test = log([("a", "red mug"), ("b", "blue mug")])
    lists = pa.table({"user": ["a", "b"], "item": ["red mug", "red mug"]})
    assert evaluate_lists(lists, test, 1)["recall@1"] == 0.5


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        (lines("user,item,affinity\n", SHUFFLED, "{u},{i},{s}"), "whether 'affinity' orders.*--lists-score"),
        (lines("user,item,rank\n", ROWS, "{u},{i},{r}0"), "from 0 or 1"),
        (lines("user,item,rank\n", ROWS, "{u},{i},0.{r}"), "from 0 or 1"),
        (lines("user,item,rank\n", ROWS + [(u, "i6", 1) for u in LISTS], "{u},{i},{r}"), "several days"),
        ("user,item,score\nu1,i2,1\nu1,i3,\n", "line 3: the cell in 'score' is empty"),
        ("user,item,rank\nu1,i2,first\n", "line 2: the cell in 'rank' is not a number"),
        (lines("", ROWS * 2, "{i},{u}"), "no list for any user"),
        (lines("user,item\n", ROWS, "{u},{s}"), "100% of the items"),
        ("user,item\n" + "".join(f"u{u},i{i}\n" for u in range(9) for i in range(9)), "order of their ids"),
        ("user,recs\nu1,\"[('i4', 0.9), ('i2', 0.8)]\"\n", "more than ids"),
        ("a,b,c\n1,2,3\n", "--lists-user and --lists-item"),
        ("user,item,rank\n", "no lists"),
        ("", "no lists"),
    ],
)
def test_what_is_in_doubt_is_refused(judge, lists, message):
    with pytest.raises(FuserecError, match=message):
        judge(lists)


def test_lost_zeros_are_refused():
    test = log("a:001,002,003 b:17")
    with pytest.raises(FuserecError, match="lost leading zeros"):
        evaluate_lists(pa.table({"user": list("aaab"), "item": [3, 2, 1, 17]}), test)


def test_scores_that_look_like_distances_are_named():
    lists = pa.table({"user": ["u2"] * 40, "item": ["i7", *["i3"] * 39], "score": range(40)})
    with pytest.warns(UserWarning, match="rises down every list"):
        assert evaluate_lists(lists, TEST, 1, train=TRAIN)["mrr@1"] == 0
    with warnings.catch_warnings(action="error"):
        assert evaluate_lists(lists, TEST, 1, train=TRAIN, distance="score")["mrr@1"] == 1 / 3


def test_the_command(save, capsys):
    def written(data, name):
        pairs = zip(data.users.take(data.pairs.owners()), data.items.take(data.pairs.indices), strict=True)
        return str(save("who,what\n" + "".join(f"{u},{i}\n" for u, i in pairs), name))

    lists = save(lines("who,what,p\n", SHUFFLED, "{u},{i},{s}"), "lists.csv")
    line = ["evaluate", "--lists", str(lists), written(TEST, "test.csv"), "--lists-score", "p", "-k", "3"]
    line += ["--user", "who", "--item", "what"]
    main([*line, "--train", written(TRAIN, "train.csv"), "--json"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["ndcg@3"] == pytest.approx(NDCG) and "highest 'p' first" in printed.err
    main(line)
    printed = capsys.readouterr().out
    assert f"{NDCG * 3 / 4:.4f}" in printed and "1 scored users have no list" in printed
    with pytest.raises(SystemExit, match="2"):
        main([*line, "--histories", str(lists)])
