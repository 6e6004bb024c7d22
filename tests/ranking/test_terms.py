"""Weightings and sums of many terms, against their formulas."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from fuserec import load
from fuserec.arrays import Rows
from fuserec.data import Events
from fuserec.ranking import Histories, Neighbours, Scorer, Weighting, top_k
from fuserec.ranking.weighting import weigh
from tests.ranking.reference import assert_best
from tests.ranking.terms import TABLES, WEIGHTINGS, amounts, shop

SCOPES = {"new": {}, "any": {"include_seen": True}, "seen": {"only_seen": True}}
MIXES = [
    TABLES,
    ("unit", "plain", "bias"),
    ("sparse", "dense", "thin"),
    ("dense",),
    ("thin", "bias", "trend"),
]


@pytest.mark.parametrize("seed", range(4))
def test_every_weighting_equals_its_formula(seed):
    model = shop(seed)
    past, found = weigh(Histories.of(model.rec.data), WEIGHTINGS)
    for user, events in enumerate(model.events):
        expected = np.column_stack([amounts(events, one, model.now, 40) for one in WEIGHTINGS])
        assert past.row(user).tolist() == sorted({event.item for event in events})
        np.testing.assert_allclose(found[past.owners() == user], expected[past.row(user)], atol=1e-5)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, [1, 1, 1]),
        ({"ordered": True}, [0.5, 0.25, 1]),
        ({"times": np.array([1, 2, 2])}, [1, 0.5, 1]),
        ({"baskets": np.array([7, 7, 3], np.int32)}, [0.5, 0.5, 1]),
    ],
    ids=["no order", "rows", "times", "baskets"],
)
def test_decay_counts_baskets_by_whatever_order_the_log_has(columns, expected):
    events = Events.from_columns(1, np.zeros(3, np.int32), np.array([1, 0, 2]), **columns)
    found = weigh(Histories(events, np.array([0]), np.array([0])), [Weighting(0.5, form="latest")])
    assert found.amounts[:, 0].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("names", MIXES, ids="+".join)
def test_each_term_has_its_own_column(names):
    model = shop(1, names)
    chosen = np.random.default_rng(0).permuted(np.tile(np.arange(-9, 40), (7, 1)), axis=1)[:, :25]
    candidates = Rows.from_padded(chosen)
    found = model.rec.scorer.term_scores(Histories.of(model.rec.data), candidates)
    expected = [model.term_scores(user)[candidates.row(user)] for user in range(7)]
    np.testing.assert_allclose(found, np.vstack(expected), atol=1e-4)


@pytest.mark.parametrize("scope", SCOPES)
def test_the_terms_add_up_to_the_ranked_scores(scope):
    rec = shop(users=300).rec  # more than one thread takes at once
    histories = Histories.of(rec.data)
    items, scores = rec.scorer.rank(histories, 9, scope)
    terms = rec.scorer.term_scores(histories, Rows.from_padded(items))
    np.testing.assert_allclose(terms @ rec.scorer.term_weights, scores[items >= 0], atol=1e-4)


@pytest.mark.parametrize("names", MIXES, ids="+".join)
@pytest.mark.parametrize("seed", range(4))
def test_every_list_holds_exactly_the_best_eligible_items(names, seed):
    model, random = shop(seed, names), np.random.default_rng(seed)
    allow = set(random.integers(40, size=25) if seed & 1 else range(40))
    deny = set(random.integers(40, size=10) if seed & 2 else ())
    filters = {"allow": [f"i{n}" for n in allow], "deny": [f"i{n}" for n in deny]} if seed else {}
    scores = [model.scores(user) for user in range(7)]
    for scope, flags in SCOPES.items():
        for k in (1, 6, 1000):
            rows = model.rec.recommend(k=k, **filters, **flags).to_pylist()
            for user in range(7):
                own = [row for row in rows if row["user_id"] == f"u{user}"]
                assert_best(own, scores[user], model.eligible(user, scope) & allow - deny, k)


def test_an_explanation_of_many_terms_adds_up():
    model = shop()
    for user in range(3):
        for item, score in list(enumerate(model.scores(user)))[::13]:
            shares = model.rec.explain(f"u{user}", f"i{item}")["contribution"].to_pylist()
            assert sum(shares) == pytest.approx(score, abs=1e-4)


def test_terms_kinds_baskets_and_rejections_come_back(tmp_path):
    rec = shop().rec
    rec.save(tmp_path)
    back = load(tmp_path)
    assert back.scorer.terms == rec.scorer.terms
    for flags in SCOPES.values():
        assert back.recommend(k=40, **flags) == rec.recommend(k=40, **flags)


@pytest.mark.parametrize("seed", range(12))
def test_a_sparse_model_is_exact_with_no_scan_of_the_catalogue(seed):
    """In whole numbers, so that ties are exact and many. Rows reach the same items, and seen ones."""
    random, size, count = np.random.default_rng(seed), 60 * top_k.SCAN_COST, 20
    pool, weights = random.integers(size, size=25), np.zeros((size, size), np.float32)
    weights[pool[:, None], random.choice(pool, (25, 8))] = random.integers(-2, 3, (25, 8))
    seen = np.zeros((count, size), bool)
    seen[np.arange(count)[:, None], random.choice(pool, (count, 4))] = True
    assert (seen @ (weights != 0).sum(1)).max() * top_k.SCAN_COST < size
    bias = random.integers(1 + seed % 3, size=size).astype(np.float32)
    allowed = random.random(size) < [2, 0.5, 0.002][seed // 4]
    allowed[pool[::2]] = True
    scorer = Scorer(size, bias=bias, neighbours=Neighbours.sparse(csr_array(weights)))
    everyone = np.arange(count)
    histories = Histories(Events(Rows.from_pairs(*seen.nonzero(), count)), everyone, everyone)
    queries = scorer.queries(histories)._replace(amounts=np.ones(seen.sum(), np.float32))
    scores = np.where(allowed & ~seen, bias + seen @ weights, -np.inf)
    for k in (3, 40, size):
        expected = np.argsort(-scores, kind="stable")[:, :k]
        best = np.take_along_axis(scores, expected, 1)
        found = scorer.top_k(queries, k, allowed)
        np.testing.assert_array_equal(found, [np.where(best > -np.inf, expected, -1), best])
