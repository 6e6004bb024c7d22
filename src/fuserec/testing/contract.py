"""What any model promises, whatever its maths."""

import math
from itertools import product
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pytest

from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.evaluation import evaluate
from fuserec.io.reading import read
from fuserec.models import Model, Popular, Trained, update
from fuserec.ranking import Recommender, load
from fuserec.testing.logs import CLUSTERS, all_scores, log_of, planted, scattered, timed, visits

QUICK = {"dim": 32, "epochs": 6, "learning_rate": 0.02, "batch_size": 256, "patience": 2}
BATCH = 16
LISTS: tuple[dict[str, Any], ...] = {}, {"include_seen": True}, {"only_seen": True}
AWKWARD: dict[str, Any] = {
    "one pair": [[1]],
    "one user": [[1, 1, 1, 1]],
    "one item": [[1], [1], [1]],
    "a user with every item": [[1, 1], [1, 0]],
    "nothing shared": np.eye(5),
    "100 users and 3 items": np.eye(3)[np.arange(100) % 3] + np.eye(100, 3, 1),
    "less than a batch": scattered(BATCH - 1),
    "exactly a batch": scattered(BATCH),
    "more than a batch": scattered(BATCH + 1),
}


class ModelContract:
    """Subclass this under a name that pytest collects:

    class TestMine(ModelContract):
        model = Mine()

    Settings that `model` was given are kept. A trained model's size and schedule are otherwise made small.
    A model whose class has `needs`, such as `("order",)`, is tested on logs with times.
    """

    model: ClassVar[Model]
    personal: ClassVar[bool] = True
    """False for a model that gives everyone the same scores, and so cannot learn tastes."""

    @classmethod
    def quick(cls, **changes: Any) -> Model:
        """The model under test, with the changes if it is trained.

        Args:
            **changes: Settings, by name.
        """
        if not isinstance(cls.model, Trained):
            return cls.model
        small = {name: value for name, value in QUICK.items() if name not in cls.model.model_fields_set}
        return cls.model.with_settings(**small | changes)

    @classmethod
    def suited(cls, data: Interactions) -> Interactions:
        """The log, with times if the model needs them.

        Args:
            data: The log.
        """
        return timed(data) if getattr(cls.model, "needs", ()) else data

    @pytest.fixture(scope="class")
    @classmethod
    def parts(cls) -> tuple[Interactions, Interactions]:
        data = cls.suited(planted())
        return data.split(0.2, "random" if data.times is None else "time")

    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls) -> Recommender:
        """Fitted on events with times, baskets, repeats and kinds, less the last few."""
        return cls.quick(epochs=1).fit(visits()[:-200], device="cpu")

    @pytest.fixture(scope="class")
    @classmethod
    def rec(cls, parts: tuple[Interactions, Interactions]) -> Recommender:
        return cls.quick().fit(parts[0], device="cpu")

    def assert_follows(self, lists: pa.Table, clusters: Any) -> None:
        """Most of the listed items are in these clusters, where chance would give one in twenty.

        Args:
            lists: A table of recommendations.
            clusters: The cluster that each row should be in.
        """
        assert not any(lists["fallback"].to_pylist())
        if self.personal:
            assert np.mean(lists["item_id"].to_numpy() % CLUSTERS == clusters % CLUSTERS) > 0.5

    def test_learns_planted_clusters(
        self, rec: Recommender, parts: tuple[Interactions, Interactions]
    ) -> None:
        lists = rec.recommend(k=3)
        self.assert_follows(lists, lists["user_id"].to_numpy())
        ours, popular = (evaluate(one, parts[1], k=[10]) for one in (rec, Popular().fit(parts[0])))
        assert ours["ndcg@10"] >= (2 if self.personal else 1) * popular["ndcg@10"]

    def test_the_seed_decides_the_model(self) -> None:
        model, data = self.quick(epochs=2, batch_size=BATCH), self.suited(log_of(scattered(40)))
        first, again, other = (all_scores(model.fit(data, seed, device="cpu")) for seed in (0, 0, 1))
        np.testing.assert_array_equal(first, again)
        assert not (isinstance(model, Trained) and np.array_equal(first, other))

    def test_survives_saving(self, rec: Recommender, tmp_path: Path) -> None:
        rec.save(tmp_path / "model")
        loaded = load(tmp_path / "model")
        assert loaded.recommend(k=20).equals(rec.recommend(k=20))
        assert type(self.model)(**loaded.info["settings"]).model_dump(mode="json") == rec.info["settings"]

    def test_serves_new_users_from_their_histories(self, rec: Recommender) -> None:
        histories = [range(cluster, 8 * CLUSTERS, CLUSTERS) for cluster in range(CLUSTERS)]
        lists = [rec.recommend_from_history(list(history), k=3) for history in histories]
        for history, found in zip(histories, lists, strict=True):
            assert not set(found["item_id"].to_pylist()) & set(history)
        self.assert_follows(pa.concat_tables(lists), np.arange(CLUSTERS).repeat(3))

    def test_an_explanation_adds_up_to_the_score(self, rec: Recommender) -> None:
        for user, history in ((7, []), (7, [2]), (None, [1, 5, 9])):
            lists = rec.recommend_from_history(history, k=3, user=user)
            for item, score in zip(lists["item_id"].to_pylist(), lists["score"].to_pylist(), strict=True):
                shares = rec.explain(user, item, history=history)["contribution"].to_numpy()
                assert shares.sum() == pytest.approx(score, abs=1e-4 * float(np.abs(shares).sum()))

    def test_an_update_learns_new_users_and_items(self, rec: Recommender, tmp_path: Path) -> None:
        rec.save(tmp_path / "model")
        old = load(tmp_path / "model")
        sizes = len(rec.data.users) + CLUSTERS, len(rec.data.items) + CLUSTERS
        new = update(old, self.suited(planted(*sizes, seed=1).split(0.5)[0]))
        assert len(new.data.users) == sizes[0] and len(new.data.items) > len(rec.data.items)
        for users in (range(len(rec.data.users)), range(len(rec.data.users), len(new.data.users))):
            lists = new.recommend(list(users), k=2)
            self.assert_follows(lists, lists["user_id"].to_numpy())
        np.testing.assert_array_equal(all_scores(old), all_scores(rec))

    def test_gives_three_lists_from_events(self, shop: Recommender) -> None:
        events = visits()[:-200].to_pylist()
        # An item that was only viewed is still new.
        bought = {(event["user"], event["item"]) for event in events if event["event"] == "purchase"}
        every = set(product({event["user"] for event in events}, {event["item"] for event in events}))
        for flags, wanted in zip(LISTS, (every - bought, every, bought), strict=True):
            lists = shop.recommend(k=100, **flags).to_pydict()
            assert sorted(zip(lists["user_id"], lists["item_id"], strict=True)) == sorted(wanted)
            assert np.isfinite(lists["score"]).all()

    def test_explains_each_list_from_events(self, shop: Recommender) -> None:
        fresh: Any = [{"item": 3, "kind": "view"}, {"item": 7, "kind": "purchase"}, 11, 7]
        for flags, (user, history) in product(LISTS, ((7, []), (7, fresh), (None, fresh))):
            for row in shop.recommend_from_history(history, k=2, user=user, **flags).to_pylist():
                shares = shop.explain(user, row["item_id"], history=history, **flags)[
                    "contribution"
                ].to_numpy()
                assert shares.sum() == pytest.approx(row["score"], abs=1e-4 * float(np.abs(shares).sum()))

    def test_each_list_survives_saving(self, shop: Recommender, tmp_path: Path) -> None:
        shop.save(tmp_path / "model")
        loaded = load(tmp_path / "model")
        assert loaded.data.events.fingerprint == shop.data.events.fingerprint
        for flags in LISTS:
            assert loaded.recommend(**flags).equals(shop.recommend(**flags))

    def test_an_overlapping_export_counts_once(self, shop: Recommender) -> None:
        assert update(shop, visits()[-1000:-200]) is shop
        updated = update(shop, visits()[-1000:], device="cpu")
        assert updated.data.events.fingerprint == read(visits()).events.fingerprint
        assert set(updated.pipelines) == set(shop.pipelines)

    @pytest.mark.filterwarnings("error::RuntimeWarning")
    @pytest.mark.parametrize("shape", AWKWARD)
    def test_fits_an_awkward_log(self, shape: str) -> None:
        data = self.suited(log_of(AWKWARD[shape]))
        lists = self.quick(epochs=2, batch_size=BATCH).fit(data).recommend(k=100)
        assert len(lists) == len(data.users) * len(data.items) - len(data)  # every unseen pair, and no other
        assert np.isfinite(lists["score"].to_numpy()).all()

    def test_fits_with_each_preset(self) -> None:
        for preset in self.model.presets:
            rec = self.quick(epochs=1).with_settings(preset=preset).fit(self.suited(log_of(scattered(30))))
            assert rec.info["settings"]["preset"] == preset and rec.info["validation"] is None

    def test_refuses_bad_settings_by_name(self) -> None:
        numbers = [name for name, value in self.model if type(value) in (int, float)]
        mistakes: list[tuple[str, Any]] = [("no_such_setting", 1), ("preset", "best")]
        mistakes += [(name, value) for name in numbers for value in ("many", math.nan)]
        mistakes += [(name, 0) for name in numbers if name in QUICK]
        mistakes += [("preset", name) for name in ("paper", "fast") if name not in self.model.presets]
        for name, value in mistakes:
            with pytest.raises(FuserecError, match=name):
                self.model.with_settings(**{name: value})
