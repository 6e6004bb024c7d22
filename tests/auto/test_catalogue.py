"""The default model with a catalogue, from the fit to an update."""

import numpy as np
import pyarrow as pa
import pytest

import fuserec
from fuserec.cli import main
from fuserec.selection import trees
from fuserec.selection.validation import Validation
from tests.auto.planting import ITEMS, LINEAR, USERS, export

GENRES, FIRST_NEW = 10, 80
NEW = list(range(FIRST_NEW, ITEMS))
IDS = np.arange(ITEMS)
CATALOGUES = {
    "text": {"title": [f"genre{item % GENRES} thing{item}" for item in IDS]},
    "vectors": {"embedding": list(np.eye(GENRES)[IDS % GENRES] + 0.5)},
}
TITLES = pa.table({"item": IDS} | CATALOGUES["text"])
QUICK = LINEAR.with_settings(ridge=None, forward=None, spectral=None, nearby_vectors=None, carts=None)


def tastes():
    """User u has five items of genre u % 10."""
    places = np.random.default_rng(0).random((USERS, FIRST_NEW // GENRES)).argsort(1)[:, :5]
    return export(places * GENRES + np.arange(USERS)[:, None] % GENRES)


def ids(table):
    return table["item_id"].to_pylist()


@pytest.fixture(scope="module")
def rec():
    return QUICK.fit(tastes(), items=TITLES)


@pytest.mark.parametrize("kind", CATALOGUES)
def test_a_new_item_is_listed_explained_and_asked_about(kind, tmp_path):
    QUICK.fit(tastes(), items=pa.table({"item": IDS} | CATALOGUES[kind])).save(tmp_path)
    rec = fuserec.load(tmp_path)
    listed = rec.recommend(3, k=5)
    assert {item % GENRES for item in ids(listed)} == {3} and {83, 93} < set(ids(listed))
    assert sorted(ids(rec.recommend(4, k=2, allow=NEW))) == [84, 94]
    assert {item % GENRES for item in ids(rec.similar_items(85, k=9))} == {5}
    assert {item % GENRES for item in ids(rec.recommend_from_history([86], k=5))} == {6}
    shares = rec.explain(3, 83)
    assert "similar content" in shares["reason"].to_pylist()
    score = listed["score"][ids(listed).index(83)].as_py()
    assert sum(shares["contribution"].to_pylist()) == pytest.approx(score, abs=1e-4)


def test_validation_holds_items_out_whole_only_where_few_are_new():
    data = fuserec.read(tastes(), items=TITLES)
    assert Validation.of(data, 1).train.is_new.sum() > len(NEW)
    late = export(np.c_[np.full((USERS, 9), np.arange(9)), IDS[np.arange(USERS) % ITEMS]])
    assert Validation.of(fuserec.read(late, items=TITLES), 1).train.is_new.sum() == ITEMS - 9


def test_an_item_that_only_the_test_part_has_is_not_known_to_training():
    train, test = fuserec.read(export(np.c_[IDS, IDS + 500]), items=TITLES).split(by="last")
    assert train.items.as_given.to_pylist() == IDS.tolist()
    assert test.catalogue is None and len(test.items) == ITEMS


def test_an_update_of_the_catalogue_adds_and_changes_items_and_trains_nothing(rec):
    changes = pa.table({"item": [-1, 83], "title": ["genre3 novelty", "genre4 corrected"]})
    updated = fuserec.update(rec, items=changes)
    assert sorted(ids(updated.recommend(3, k=2, allow=[-1, *NEW]))) == [-1, 93]
    assert 83 in ids(updated.recommend(4, k=3, allow=NEW))
    assert updated.recommend(3, allow=[-1])["title"].to_pylist() == ["genre3 novelty"]
    assert updated.data.warm.fingerprint == rec.data.warm.fingerprint
    assert updated.info["settings"] == rec.info["settings"]
    assert fuserec.update(updated, items=changes) is updated


def test_a_new_item_that_is_bought_keeps_its_attributes(rec):
    updated = fuserec.update(rec, pa.table({"user": [3, 13], "item": [83, 83]}))
    assert updated.data.is_new.sum() == len(NEW) - 1
    assert {83, 93} < set(ids(updated.recommend(23, k=5)))


@pytest.mark.parametrize("model", [fuserec.EASE(), fuserec.Popular(), fuserec.HFGCL(preset="fast", epochs=1)])
def test_other_models_learn_what_they_would_without(model):
    plain, stocked = model.fit(tastes()), model.fit(tastes(), items=TITLES)
    assert ids(plain.recommend(k=3)) == ids(stocked.recommend(k=3))
    updated = fuserec.update(stocked, pa.table({"user": [3], "item": [83]}))
    assert sorted(ids(updated.recommend(1, k=50, allow=NEW))) == NEW


def test_trees_keep_their_columns_through_a_save_and_a_wider_catalogue(monkeypatch, tmp_path):
    monkeypatch.setattr(trees, "FEWEST_HITS", 0)
    monkeypatch.setattr("fuserec.selection.ensembles.fit_trees", always_kept)
    rec = QUICK.with_settings(trees=True).fit(tastes(), items=TITLES.append_column("price", [IDS / 2]))
    assert rec.pipeline("new").trees is not None and "number:0" in rec.scorer.tables
    fuserec.update(rec, items=pa.table({"item": [500], "weight": [1.5]})).save(tmp_path)
    assert set(ids(fuserec.load(tmp_path).recommend(3, k=5))) == set(ids(rec.recommend(3, k=5)))


@pytest.mark.parametrize("useful", [["title"], []])
def test_columns_of_noise_change_nothing(useful):
    rng, count = np.random.default_rng(0), 2 * ITEMS
    log = export(rng.integers(count // GENRES, size=(USERS, 6)) * GENRES + np.arange(USERS)[:, None] % GENRES)
    items = pa.table(
        {
            "item": np.arange(count),
            "title": [f"genre{item % GENRES}" for item in range(count)],
            "description": [f"w{one} w{other}" for one, other in rng.integers(30, size=(count, 2))],
            "price": rng.random(count),
            "embedding": list(rng.standard_normal((count, 8))),
        }
    )
    noisy = QUICK.fit(log, items=items.select(["item", *useful, "description", "price", "embedding"]))
    clean = QUICK.fit(log, items=items.select(["item", *useful]) if useful else None)
    assert noisy.info["settings"]["columns"] == useful
    assert noisy.recommend().select(["item_id", "score"]) == clean.recommend().select(["item_id", "score"])
    assert len(fuserec.update(noisy, export(np.array([[5, 15]]))).recommend(1, where="price<0.5")) == 10


def always_kept(scorer, holdout, seed, seconds):
    return trees._learn(scorer, holdout, seed, seconds), {}


def test_the_command_updates_a_catalogue_with_no_events(rec, tmp_path, save, capsys):
    rec.save(tmp_path / "shop")
    shop, items = str(tmp_path / "shop"), str(save("Item;Title\n500;genre3 novelty\n"))
    main(["update", shop, "--items", items, "-o", shop])
    assert "101 items, 21 with no events" in capsys.readouterr().out
    assert 500 in ids(fuserec.load(shop).recommend(3, k=6))
