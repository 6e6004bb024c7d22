"""When the default model keeps a second stage, and what it does with one."""

import numpy as np
import pytest

import fuserec
from fuserec.cli.summary import summary
from fuserec.ranking import Pipeline
from fuserec.selection import boosting, trees
from fuserec.selection.validation import DEPTH, Validation
from fuserec.testing.logs import DAY, START
from tests.auto.planting import LINEAR, export, noise

USERS = 2000
SMALL = LINEAR.with_settings(
    **{name: None for name, part in LINEAR.parts.items() if part.cost and name != "walk"}
)


def middling():
    """Users end with what they had twice, and not once or four times. No sum of terms can say that."""
    items = noise(users=USERS)
    past = np.random.default_rng(0).permuted(items[:, [0, 0, 0, 0, 1, 1, 2, 3, 4]], axis=1)
    return export(np.c_[past, items[:, 1]])


@pytest.fixture(scope="module")
def rec():
    return SMALL.with_settings(trees=True).fit(middling())


@pytest.fixture(scope="module")
def holdout():
    return Validation.on(*fuserec.read(middling()).split(by="last"), "last").holdouts["seen"]


def test_trees_are_kept_where_they_win(rec):
    about = rec.info["validation"]["lists"]["seen"]["trees"]
    assert about["kept"] and about["after"] > about["before"]
    assert f"trees kept: {about['before']:.4f} to {about['after']:.4f}" in summary(rec)
    assert (
        rec.recommend_from_history([1, 2, 1, 3, 1, 2, 4, 1, 5], 1, only_seen=True)["item_id"][0].as_py() == 2
    )


def test_an_explanation_names_reranking_and_adds_up(rec):
    (best,) = rec.recommend(0, 1, only_seen=True).to_pylist()
    shares = rec.explain(0, best["item_id"], only_seen=True).to_pydict()
    assert shares["contribution"][shares["reason"].index("reranking")] > 0
    assert sum(shares["contribution"]) == pytest.approx(best["score"], rel=1e-4)


def test_trees_survive_saving_and_an_update(rec, tmp_path):
    rec.save(tmp_path / "model")
    loaded = fuserec.load(tmp_path / "model")
    assert loaded.recommend(only_seen=True).equals(rec.recommend(only_seen=True))
    day = export(noise(users=USERS)[:, :1])
    updated = fuserec.update(loaded, day.set_column(2, "time", [np.full(USERS, START + 10 * DAY)]))
    assert len(updated.data.events) == len(rec.data.events) + USERS
    assert list(updated.pipelines) == ["new", "any", "seen"]
    np.testing.assert_equal(updated.pipeline("seen").trees, rec.pipeline("seen").trees)
    assert len(updated.recommend(k=1, only_seen=True)) == USERS


def test_with_no_trees_none_are_learned(monkeypatch):
    monkeypatch.delattr(boosting, "learn")
    assert [pipeline.trees for pipeline in SMALL.fit(middling()).pipelines.values()] == [None] * 3


@pytest.mark.parametrize("factor", [0, -1], ids=["tie", "loss"])
def test_trees_that_do_not_win_are_left_out(rec, holdout, factor, monkeypatch):
    scorer, good = rec.pipeline("seen")
    monkeypatch.setattr(boosting, "learn", lambda *_: good._replace(leaves=factor * good.leaves))
    found, about = trees.fit_trees(scorer, holdout, 0, np.inf)
    assert found is None and not about["kept"] and about["after"] <= about["before"]


def test_trees_are_judged_only_on_users_whom_they_did_not_learn_from(rec, holdout, monkeypatch):
    pupils, judges, examples, ndcg = [], [], trees._examples, type(holdout).ndcg
    scorer, good = rec.pipeline("seen")
    monkeypatch.setattr(boosting, "learn", lambda *_: good)
    monkeypatch.setattr(
        trees, "_examples", lambda scorer, some: pupils.append(some) or examples(scorer, some)
    )
    monkeypatch.setattr(type(holdout), "ndcg", lambda some, *rest: judges.append(some) or ndcg(some, *rest))
    found, about = trees.fit_trees(scorer, holdout, 0, np.inf)
    taught, judged = (
        set(pupils[0].histories.users),
        {user for some in judges for user in some.histories.users},
    )
    assert taught and taught.isdisjoint(judged) and about["users"] == len(judged)
    assert about["kept"] and pupils[-1] is holdout  # only then do they learn from everyone
    assert about["after"] == ndcg(judges[-1], judges[-1].lists(Pipeline(scorer, found), DEPTH), DEPTH)
