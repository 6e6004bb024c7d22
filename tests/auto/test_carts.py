import csv

import numpy as np
import pyarrow as pa
import pytest

import fuserec
from fuserec import Auto, FuserecError
from fuserec.auto.carts import Carts
from fuserec.cli import main
from fuserec.cli.summary import summary
from fuserec.ranking import UnknownIdsWarning, completion
from fuserec.testing.logs import DAY, START, planted, visits

COSTLY = ["hfgcl", "spectral", "forward", "ridge", "nearby", "nearby_vectors", "content_vectors"]
QUICK = Auto(trees=False, **dict.fromkeys(COSTLY))
USERS, KITS, STAPLES = 200, 20, 80


def orders(days=range(8), users=range(USERS), first_item=0, loyalty=0.0):
    """An order has the user's staple, and three of the four items of a kit: by `loyalty`, their own."""
    rng, rows = np.random.default_rng(len(days)), []
    for day in days:
        for user in users:
            kit = user % KITS if loyalty and rng.random() < loyalty else rng.integers(KITS)
            items = first_item + 4 * kit + rng.permutation(4)[:3]
            order = {"user": user, "time": START + day * DAY + user, "order_id": day * 10_000 + user}
            rows += [order | {"item": item, "liked": True} for item in [*items.tolist(), staple(user)]]
    return pa.Table.from_pylist(rows)


def staple(user):
    return STAPLES + user % 40


def ids(table):
    return table["item_id"].to_pylist()


@pytest.fixture(scope="module")
def rec():
    dislike = {"user": 7, "time": START + 9 * DAY, "order_id": -1, "item": 3, "liked": False}
    return QUICK.fit(pa.concat_tables([orders(), pa.Table.from_pylist([dislike])]))


@pytest.fixture
def run(rec, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rec.save("model")

    def run(line):
        main(line.split())
        printed = capsys.readouterr()
        return list(csv.DictReader(printed.out.splitlines())), printed.err

    return run


def test_a_cart_gets_the_rest_of_its_kit(rec):
    for first in range(0, 4 * KITS, 4):
        assert set(ids(rec.complete([first, first + 1], 2))) == {first + 2, first + 3}
        assert set(ids(rec.complete(first, 3))) == {first + 1, first + 2, first + 3}
    assert rec.complete([0], 1).column_names == ["basket_id", "item_id", "score", "rank", "fallback"]


def test_a_known_user_gets_their_staple_too_and_an_unknown_one_the_plain_list(rec):
    for user in range(10, 30):
        assert set(ids(rec.complete([0, 1], 3, user))) == {2, 3, staple(user)}
    assert rec.complete([0, 1], 5, "nobody") == rec.complete([1, 0, 1], 5)


def test_validation_weighs_both_lists_and_the_summary_says_so(rec):
    found = rec.info["validation"]["carts"]
    assert found["user cart"]["scores"]["auto"] > found["cart"]["scores"]["auto"] + 0.1
    assert "`complete` learned from 1,600 baskets with several items:\n  a cart alone" in summary(rec)


def test_scores_are_the_sum_of_the_terms_in_dense_form(rec):
    scorer, cart = rec.pipelines["cart"].scorer, [0, 5, 81]
    expected = np.zeros(scorer.size)
    for term in scorer.terms:
        table = scorer.tables[term.table]
        if not isinstance(table, np.ndarray):
            matrix = table.rows.to_scipy(scorer.size, table.weights).toarray().astype(float)
            table = matrix[cart].sum(0) / len(cart) ** table.power
        expected += term.weight * table
    found = rec.complete(cart, 1000)
    assert sorted(ids(found) + cart) == list(range(scorer.size))
    np.testing.assert_allclose(found["score"], expected[ids(found)], atol=1e-5)


def test_the_cart_and_rejected_items_are_never_listed_and_filters_apply(rec):
    assert set(range(120)) - set(ids(rec.complete([0, staple(7)], 1000, 7))) == {0, 3, staple(7)}
    plain = ids(rec.complete([0], 6, 8))
    assert ids(rec.complete([0], 4, 8, deny=plain[:2])) == plain[2:]
    assert ids(rec.complete([0], 4, 8, deny_pairs=[(8, plain[0]), (9, plain[1])])) == plain[1:5]
    assert ids(rec.complete([0], 4, allow=[0, 1, 50])) == [1, 50]
    past = ids(rec.history(8))
    assert set(ids(rec.complete(past[:1], 1000, 8, only_seen=True))) == set(past[1:])


def test_a_cart_with_no_known_item_gets_the_users_own_list(rec):
    with pytest.warns(UnknownIdsWarning, match="'x'"):
        nobody = rec.complete(["x"], 3)
    assert nobody.drop_columns("basket_id") == rec.recommend("nobody", 3).drop_columns("user_id")
    assert ids(rec.complete([], 3, 5)) == ids(rec.recommend(5, 3, include_seen=True))


@pytest.mark.parametrize("at_once", [2, 100])
def test_many_carts_get_what_each_gets_alone(rec, at_once, monkeypatch):
    monkeypatch.setattr(completion, "CARTS_AT_ONCE", at_once)
    carts = [(9, [0, 1], 7), (4, [8], None), (5, [None], 3), (9, [12, 40], 11), (1, [2], 999)]
    rows = [{"basket": name, "item": item, "user": user} for name, items, user in carts for item in items]
    denied = [(11, 13)]
    expected = [
        row | {"basket_id": name, "user_id": user}
        for name, items, user in carts
        for row in rec.complete(set(items) - {None}, 4, user, deny_pairs=denied).to_pylist()
    ]
    assert rec.complete(pa.Table.from_pylist(rows), 4, deny_pairs=denied).to_pylist() == expected


def test_a_saved_model_completes_alike_and_an_update_learns_new_kits(rec, tmp_path):
    rec.save(tmp_path / "model")
    loaded = fuserec.load(tmp_path / "model")
    assert loaded.complete([0, 9], 20, 7) == rec.complete([0, 9], 20, 7)
    updated = fuserec.update(loaded, orders([10, 11], first_item=1000))
    assert set(ids(updated.complete([1000, 1001], 2))) == {1002, 1003}
    assert updated.info["settings"]["carts"] == rec.info["settings"]["carts"]


def test_a_forgotten_item_completes_no_cart(rec):
    assert set(ids(fuserec.forget(rec, items=[2]).complete([0], 2))) == {1, 3}


def test_a_new_item_in_the_cart_is_completed_by_its_words():
    titles = [f"kit{item // 4} part{item}" for item in range(STAPLES)] + ["kit2 novelty"]
    catalogue = pa.table(
        {"item": [*range(STAPLES), 500], "title": titles, "odd": ["no", "yes"] * 40 + ["no"]}
    )
    stocked = QUICK.fit(orders(range(5), loyalty=0.6), items=catalogue)
    assert set(ids(stocked.complete([500], 4))) == {8, 9, 10, 11}
    assert set(ids(stocked.complete([0], 2, where="odd=yes"))) == {1, 3}
    assert sum(item % 2 for item in ids(stocked.complete([0], 9, max_per={"odd": 1})) if item < STAPLES) == 1


def test_visits_stand_in_for_baskets_even_where_nobody_returns():
    table = orders([0], range(1200)).drop_columns("order_id")
    minutes = np.arange(len(table)) % 4 * 60
    sessions = QUICK.fit(table.set_column(1, "time", [table["time"].to_numpy() * 2 - START + minutes]))
    assert set(ids(sessions.complete([4, 5], 2))) == {6, 7}
    assert list(sessions.info["validation"]["carts"]) == ["cart"]
    assert "1,200 visits" in summary(sessions)


def test_too_little_data_or_time_leaves_safe_weights():
    hurried = QUICK.with_settings(time_budget=0.1).fit(orders())
    assert hurried.info["validation"] is None
    assert set(ids(hurried.complete([0, 1], 2))) == {2, 3}
    assert staple(12) in ids(hurried.complete([0, 1], 4, 12))
    with_kinds = QUICK.fit(visits(users=12))
    assert {item % 4 for item in ids(with_kinds.complete([1], 3, 5))} == {1}


def test_a_model_that_cannot_complete_says_why(rec):
    plain = QUICK.with_settings(time_budget=0.1).fit(planted())
    assert "`complete` cannot be used" in summary(plain)
    with pytest.raises(FuserecError, match="no baskets"):
        plain.complete([1])
    for model in (fuserec.Popular(), QUICK.with_settings(carts=None, time_budget=0.1)):
        with pytest.raises(FuserecError, match="Only the default model"):
            model.fit(rec.data).complete([1])


def test_given_weights_are_kept(rec):
    carts = Carts(blend={"weights": {"cart": {"in_baskets": 1.0}}})
    fitted = QUICK.with_settings(carts=carts).fit(orders(range(3)))
    assert [term.table for term in fitted.pipelines["cart"].scorer.terms] == ["in_baskets"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([[0], [1]],), "list of item ids"),
        (([0], 0), "at least 1"),
        ((pa.table({"basket": [1], "item": [1]}), 1, 7), "its own users"),
        ((planted(),), "not as a log"),
    ],
)
def test_refusals(rec, arguments, words):
    with pytest.raises(FuserecError, match=words):
        rec.complete(*arguments)


def test_the_command_gives_what_the_library_does(rec, run, tmp_path):
    rows, told = run("complete model 0 1 x --user 8 -k 3 --deny 2")
    assert [int(row["item_id"]) for row in rows] == ids(rec.complete([0, 1], 3, 8, deny=[2]))
    assert told == "Ignored 1 unknown item in the cart: 'x'\n"
    assert "only the cart counts" in run("complete model 0 --user nobody")[1]
    (tmp_path / "carts.csv").write_text("basket,item\nb,0\na,4\nb,1\n")
    assert "unknown item in the cart: 'carts.csv'" in run("complete model carts.csv")[1]
    rows, _ = run("complete model --baskets carts.csv -k 1")
    assert [(row["basket_id"], int(row["item_id"]) // 4) for row in rows] == [("b", 0), ("a", 1)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "in one way"),
        ("0 --baskets carts.csv", "in one way"),
        ("--baskets carts.csv -o carts.csv", "reads it"),
    ],
)
def test_the_command_refuses(run, tmp_path, capsys, line, words):
    (tmp_path / "carts.csv").write_text("basket,item\nb,0\n")
    with pytest.raises(SystemExit, match="2"):
        run(f"complete model {line}")
    assert words in capsys.readouterr().err
