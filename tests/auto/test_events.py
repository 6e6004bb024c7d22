"""What the default model learns from order, recency, repeats and kinds of event."""

import ast
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv

import fuserec
from fuserec import Auto
from fuserec.cli import main
from fuserec.cli.summary import summary
from fuserec.datasets.synthetic import synthetic
from fuserec.models.popularity import LatestPopularity
from fuserec.models.sparse import Ridge
from fuserec.selection import mixing, signals
from fuserec.selection.blend import Blend
from fuserec.testing.logs import START, all_scores, timed, visits
from tests.auto import planting
from tests.auto.planting import ITEMS, LINEAR, STEPS, USERS, export, noise


@pytest.fixture(scope="module")
def fitted():
    """Each planted log's model and held-out last events."""
    found = {}
    for name in ("chains", "habits", "craze", "funnels"):
        train, test = fuserec.read(getattr(planting, name)()).split(by="last")
        found[name] = LINEAR.fit(train), test
    return found


def items_of(lists):
    return lists["item_id"].to_pylist()


def main_reason(rec, user, item, **options):
    shares = rec.explain(user, item, **options).group_by("reason").aggregate([("contribution", "sum")])
    return shares.sort_by("contribution_sum")["reason"][-1].as_py()


def test_no_part_is_named_in_the_logic():
    package, parts = Path(fuserec.__file__).parent, Auto().parts
    names = {*parts, *(type(part).__name__ for part in parts.values())}
    names.remove("popularity")  # also the baseline that every summary shows
    names.remove("repeats")  # also something that a log has
    for path in [*package.glob("auto/*.py"), *package.glob("selection/*.py")]:
        if path != package / "auto/model.py":
            nodes = ast.walk(ast.parse(path.read_text("utf-8")))
            words = {getattr(node, key, None) for node in nodes for key in ("id", "attr", "value", "name")}
            assert not names & words, path


@pytest.mark.parametrize(
    ("log", "lacks"),
    [
        (synthetic(300, 100, 5000), {"order", "times", "repeats"}),
        (timed(synthetic(300, 100, 5000)), {"repeats"}),
        (fuserec.read(planting.habits().drop_columns("time"), ordered=True), {"times"}),
    ],
    ids=["pairs", "times", "order"],
)
def test_a_part_that_the_log_cannot_feed_is_never_learned(log, lacks, monkeypatch):
    learned, parts = set(), LINEAR.parts.values()
    for kind, table in {type(part): type(part).table for part in parts}.items():
        monkeypatch.setattr(kind, "table", lambda self, *a, f=table: learned.add(type(self)) or f(self, *a))
    rec = LINEAR.fit(log)
    fed = {type(part) for part in parts if (lacks | {"catalogue"}).isdisjoint(part.needs)}
    assert learned == (fed if "times" in lacks else fed - {LatestPopularity})  # which stands in for times
    assert list(rec.pipelines) == (["new"] if "repeats" in lacks else ["new", "any", "seen"])


def test_it_learns_order(fitted):
    rec, test = fitted["chains"]
    assert fuserec.evaluate(rec, test, 1)["recall@1"] > 0.7  # of the 0.75 that can be known
    assert items_of(rec.recommend_from_history([20, 60], 1)) == [61]
    assert items_of(rec.recommend_from_history([60, 20], 1)) == [21]
    shares = rec.explain(None, 21, history=[60, 20]).to_pylist()
    recency = {row["item_id"]: row["contribution"] for row in shares if row["reason"] == "recent item"}
    assert recency[20] > abs(recency.get(60, 0))


def test_it_learns_repeats(fitted):
    rec, test = fitted["habits"]
    # Counting is the best that can be done here, and 500 users leave a standard error of 6%.
    counting = fuserec.Frequent().fit(rec.data)
    ours, best = (fuserec.evaluate(one, test, 2, include_seen=True)["recall@2"] for one in (rec, counting))
    assert ours > 0.95 * best > 0.33
    for flag in ("include_seen", "only_seen"):
        assert items_of(rec.recommend_from_history([9, 50, 50, 7, 50, 30], 1, **{flag: True})) == [50]
        assert main_reason(rec, None, 50, history=[9, 50, 50, 7, 50, 30], **{flag: True}) == "own history"


def test_it_learns_a_trend(fitted):
    rec, _ = fitted["craze"]
    assert np.mean(np.array(items_of(rec.recommend(k=1))) >= 95) > 0.9
    assert set(items_of(rec.recommend("stranger", 5))) == set(range(95, 100))
    shares = rec.explain(None, 97, history=[40, 70]).to_pylist()
    assert [row["contribution"] > 0 for row in shares if row["reason"] == "trend"] == [True]


@pytest.mark.parametrize("kinds", [("cart", "view"), ("view", "cart")])
def test_it_learns_which_kind_of_event_leads_to_a_purchase(fitted, kinds):
    rec, test = fitted["funnels"]
    assert fuserec.evaluate(rec, test, 1)["recall@1"] > 0.9
    history = [{"item": item, "kind": kind} for item, kind in enumerate(kinds)]
    assert items_of(rec.recommend_from_history(history, 1)) == [kinds.index("cart")]


def test_only_the_commonest_kinds_get_terms():
    kinds = [f"step {number}" for number in range(signals.MOST_KINDS - 1)] * 2 + ["purchase"] * 2 + ["share"]
    rec = LINEAR.fit(fuserec.read(export(noise(), kinds), event="event"))
    assert {term.weighting.kind for term in rec.scorer.terms} == {None, *kinds[:-1]}


def test_each_list_has_weights_of_its_own_over_shared_tables(fitted):
    rec, _ = fitted["habits"]
    weights = rec.info["settings"]["blend"]["weights"]
    assert weights["new"] != weights["any"] != weights["seen"]
    assert set(rec.info["validation"]["lists"]) == {"new", "any", "seen"}
    for scope, pipeline in rec.pipelines.items():
        assert pipeline.scorer.term_weights.tolist() == pytest.approx(list(weights[scope].values()))
        assert pipeline.scorer.tables is rec.scorer.tables


def test_it_never_loses_to_a_simple_rule_on_validation(fitted):
    for rec, _ in fitted.values():
        for about in rec.info["validation"]["lists"].values():
            assert {"recent", "next"} < set(about["scores"])
            assert about["scores"]["auto"] == max(about["scores"].values())


def test_a_rule_that_beats_the_fitted_weights_is_what_is_served(monkeypatch):
    monkeypatch.setattr(mixing.Objective, "best_blend", lambda self: self.blend)  # which stays at its priors
    rec = LINEAR.fit(planting.craze())
    scores = rec.info["validation"]["lists"]["new"]["scores"]
    assert scores["auto"] == scores["recent"]
    assert set(items_of(rec.recommend_from_history([1, 2], 5))) == set(range(95, 100))


def test_the_summary_shows_the_best_rule_and_names_the_flag_for_repeats(fitted):
    rec, _ = fitted["habits"]
    scores = rec.info["validation"]["lists"]["any"]["scores"]
    assert (
        f"{scores['auto']:.4f} against {scores['frequent']:.4f} for the best simple rule, frequent"
        in summary(rec)
    )
    assert f"{1 - len(rec.data) / len(rec.data.events):.0%} of the events are repeats" in summary(rec)
    assert "Pass --include-seen" in summary(rec)
    ordered = summary(fitted["chains"][0])
    assert "simple rule, next" in ordered and "Pass --include-seen" not in ordered


def test_the_saved_settings_give_the_same_lists(fitted):
    rec, _ = fitted["habits"]
    again = Auto(**rec.info["settings"]).fit(rec.data)
    for flags in ({}, {"include_seen": True}, {"only_seen": True}):
        assert again.recommend(**flags).equals(rec.recommend(**flags))


def test_given_weights_stay_and_the_other_lists_start_from_them():
    given = {"new": {"popularity": 0.1, "forward decay 0.3": 1.0}}
    model = Auto(**Auto(blend=Blend(weights=given)).fit(planting.habits()).info["settings"])
    assert set(model.parts) == {"popularity", "forward"} and model.blend.weights["new"] == given["new"]
    assert model.blend.weights["any"]["forward decay 0.3"] == 1


def test_a_settings_file_sets_parts_as_python_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    csv.write_csv(planting.chains()[:100], "log.csv")  # too small to validate, so every part stays
    nested = {"dim": 32, "ridge": {"penalty": 3}, "walk": None}
    Path("settings.json").write_text(json.dumps({"model": "auto", "settings": nested}))
    main(["train", "log.csv", "--settings", "settings.json", "--no-trees", "--device", "cpu", "-o", "model"])
    saved = fuserec.load("model")
    model = Auto(**saved.info["settings"])
    assert (model.hfgcl.dim, model.ridge.penalty, model.walk, model.trees) == (32, 3, None, False)
    rec = Auto(dim=32, ridge=Ridge(penalty=3), walk=None).fit("log.csv", device="cpu")
    np.testing.assert_array_equal(all_scores(saved), all_scores(rec))


def with_column(table, name, values):
    return table.set_column(table.column_names.index(name), name, [np.resize(values, len(table))])


def marathon():
    times = START + np.arange(5000) * 100
    long = pa.table({"user": np.full(5000, 999), "item": np.arange(5000) * 7 % ITEMS, "time": times})
    return pa.concat_tables([planting.habits(), long])


AWKWARD = {
    "all times equal": lambda: with_column(planting.habits(), "time", [START]),
    "one basket a user": lambda: with_column(
        export(noise()), "time", START + np.arange(USERS * STEPS) // STEPS
    ),
    "one event a user": lambda: export(noise()[:, :1]),
    "one item again and again": lambda: export(noise()[:, [0] * 10]),
    "a user of thousands of events": marathon,
    "only purchases": lambda: with_column(visits(), "event", ["purchase"]),
    "only views": lambda: with_column(visits(), "event", ["view"]),
    "one purchase": lambda: with_column(visits(), "event", ["purchase"] + ["view"] * 10_000),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("shape", AWKWARD)
def test_an_awkward_log_gives_whole_lists(shape):
    rec = LINEAR.fit(AWKWARD[shape]())
    every, seen = len(rec.data.users) * len(rec.data.items), len(rec.data.events.targets.pairs.indices)
    for flags, count in (({}, every - seen), ({"include_seen": True}, every), ({"only_seen": True}, seen)):
        scores = rec.recommend(k=ITEMS, **flags)["score"].to_numpy()
        assert len(scores) == count and np.isfinite(scores).all()
    assert "auto learned" in summary(rec)
