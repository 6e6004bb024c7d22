from math import log2

import numpy as np
import pytest

from fuserec import FuserecError, evaluate
from fuserec.evaluation import figures
from fuserec.ranking import Factors, Neighbours, Recommender, Scorer
from tests.ranking.reference import FULL, by_bias, case, log


def with_lists(**lists):
    """A model that gives each user these one-letter items first."""
    data = log(" ".join(f"{user}:{user}" for user in lists) + " other:" + ",".join("abcdefghxyz"))
    weights = np.zeros((len(data.items),) * 2, np.float32)
    for user, items in lists.items():
        weights[data.items.find([user]), data.items.find(items)] = np.arange(len(items), 0, -1)
    return Recommender(data, Scorer(len(weights), neighbours=Neighbours.dense(weights)))


def test_the_toy_case():
    result = evaluate(with_lists(A="axb", B="xfy", C="xyz"), log("A:a,b,c,d,e B:f C:g,h"), 3)
    expected = {"recall": 0.4667, "precision": 0.3333, "hit_rate": 0.6667, "ndcg": 0.4449, "map": 0.3519}
    expected |= {"mrr": 0.5, "coverage": 6 / 14}
    assert {name: result[f"{name}@3"] for name in expected} == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("items", "truth", "metric", "value"),
    [
        ("axy", "a,b,c", "ndcg@3", 0.4693),  # the ideal list is not built from the hits found
        ("a", "a", "precision@10", 0.1),
        ("a", "a", "recall@10", 1),
        ("a", "a", "precision@1000", 0.001),
        ("ab", "a,b,c,d,e", "map@2", 1),
    ],
)
def test_the_standard_divisors(items, truth, metric, value):
    result = evaluate(with_lists(A=items), log(f"A:{truth}"), int(metric.split("@")[1]))
    assert result[metric] == pytest.approx(value, abs=5e-5)


@pytest.mark.parametrize("shape", [FULL, "factors", "dense"])
@pytest.mark.parametrize("cells", [70 * 10, 70 * 11, 70 * 12, 1], ids=["above", "at", "below", "one by one"])
def test_every_metric_equals_its_formula_in_batches_of_any_size(shape, cells, monkeypatch):
    monkeypatch.setattr(figures, "CELLS_AT_ONCE", cells)
    model, random = case(shape), np.random.default_rng(cells)
    truths = [set(random.choice(np.flatnonzero(~seen), random.integers(1, 20))) for seen in model.seen]
    test = log([(f"u{user}", f"i{item}") for user, truth in enumerate(truths) for item in truth])
    result = evaluate(model.rec, test, [1, 5, 100])
    for k in (1, 5, 100):
        values, covered = [], set()
        for user, truth in enumerate(truths):
            best = [item for item in np.argsort(-model.scores(user)) if not model.seen[user, item]][:k]
            ranks, most = [rank for rank, item in enumerate(best, 1) if item in truth], min(k, len(truth))
            covered |= set(best)
            values.append(
                {
                    "recall": len(ranks) / len(truth),
                    "precision": len(ranks) / k,
                    "hit_rate": bool(ranks),
                    "ndcg": sum(1 / log2(r + 1) for r in ranks) / sum(1 / log2(r + 2) for r in range(most)),
                    "map": sum(hits / rank for hits, rank in enumerate(ranks, 1)) / most,
                    "mrr": 1 / ranks[0] if ranks else 0,
                }
            )
        for name in values[0]:
            assert result[f"{name}@{k}"] == pytest.approx(np.mean([one[name] for one in values]))
        assert result[f"coverage@{k}"] == len(covered) / 70
    assert evaluate(model.rec, test, [1, 5, 100]) == result


def test_padding_is_never_a_hit():
    # Both lists are short, and their padding sits beside the first item, the last and an unknown one.
    result = evaluate(by_bias(log("u:b,c v:a,b w:d")), log("u:a,d,unknown v:unknown"), 5)
    assert (result["precision@5"], result["recall@5"]) == pytest.approx((2 / 5 / 2, 2 / 3 / 2))


def test_strangers_are_counted():
    result = evaluate(by_bias(log("u1:a u3:b idle:a")), log("u2:a u1:z,b,a u3:b"), 1)
    counts = {"users": 1, "unknown_users": 1, "unknown_items": 1, "seen_pairs": 2}
    assert {name: result[name] for name in counts} == counts
    assert result["recall@1"] == 0.5


@pytest.mark.parametrize("test", ["stranger:a", "u:a"])
def test_nobody_to_score_is_an_error(test):
    with pytest.raises(FuserecError, match="Nobody can be scored"):
        evaluate(by_bias(log("u:a v:b")), log(test))


def test_a_dead_model_gains_nothing_from_ties():
    data, zeros = log("u:e v:a,b,c,d"), np.zeros((5, 4), np.float32)
    rec = Recommender(data, Scorer(5, factors=Factors(zeros, zeros, unit=True)))
    assert [evaluate(rec, log(f"u:{item}"), 2)["recall@2"] for item in "abcd"] == [1, 1, 0, 0]


def test_the_test_is_matched_by_id_and_not_by_its_own_numbering():
    rec = with_lists(A="a", B="h", C="z")
    assert evaluate(rec, log("C:z B:h"), 1)["recall@1"] == 1
    assert evaluate(rec, log("C:h B:z"), 1)["recall@1"] == 0


@pytest.mark.parametrize("k", [0, [], [10, -1], 1.5, "10"])
def test_a_bad_k_is_refused(k):
    with pytest.raises(FuserecError, match="whole number"):
        evaluate(with_lists(A="a"), log("A:a"), k)
