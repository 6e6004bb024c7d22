import numpy as np
import pytest
from fastapi.testclient import TestClient

from fuserec import FuserecError, evaluate
from fuserec.cli import main
from fuserec.ranking import Factors, Histories, Recommender, Scorer
from fuserec.serving import create_app
from tests.ranking.reference import FULL, case, log

USERS, ITEMS, TASTES = 400, 4000, 50


def clustered(spread, tail=1.0):
    """User u has ten items, all from cluster u % TASTES. Most vectors are scaled by `tail`."""
    random = np.random.default_rng(0)
    centres = random.standard_normal((TASTES, 32), np.float32)
    vectors = centres[np.arange(ITEMS) % TASTES] + spread * random.standard_normal((ITEMS, 32), np.float32)
    vectors[USERS:] *= tail
    data = log([(item % USERS, item) for item in range(ITEMS)], integer=True)
    bias = random.random(ITEMS, np.float32)
    return Recommender(data, Scorer(ITEMS, factors=Factors(vectors, vectors), bias=bias))


EXACT = clustered(1.0)


@pytest.fixture(scope="module")
def indexed():
    return EXACT.indexed(0.7)


def test_the_recall_reported_is_the_recall_found(indexed):
    found, exact = (rec.rank(Histories.of(rec.data), 10) for rec in (indexed, EXACT))
    same = found.items[:, :, None] == exact.items[:, None]
    assert 0.65 < indexed.index.recall < 0.98
    assert same.any(2).mean() == pytest.approx(indexed.index.recall, abs=0.03)
    users, ours, theirs = same.nonzero()
    np.testing.assert_allclose(found.scores[users, ours], exact.scores[users, theirs], rtol=1e-5)
    best = log(list(zip(np.arange(USERS).repeat(10), exact.items.ravel(), strict=True)))
    assert evaluate(indexed, best, 10)["recall@10"] == pytest.approx(same.any(2).mean())


@pytest.mark.parametrize("k", [10, 300, 5000])
@pytest.mark.parametrize("allow", [None, range(0, ITEMS, 3), range(5)])
def test_lists_are_still_full_and_eligible(indexed, k, allow):
    deny = EXACT.recommend(1, 3)["item_id"].to_pylist()
    found = indexed.recommend([0, 1], k, allow=allow, deny=deny).to_pylist()
    for user in (0, 1):
        eligible = set(allow or range(ITEMS)) - set(deny) - set(range(user, ITEMS, USERS))
        items = [row["item_id"] for row in found if row["user_id"] == user]
        assert set(items) <= eligible and len(set(items)) == len(items) == min(k, len(eligible))


def test_an_index_that_would_not_pay_is_not_used():
    assert clustered(30.0).indexed().index is None
    assert clustered(1.0, tail=0.1).indexed(0.7).index is None
    assert case("factors", users=1, items=2).rec.indexed().index is None


def test_what_cannot_be_indexed_is_refused():
    with pytest.raises(FuserecError, match="vectors alone"):
        case(FULL).rec.indexed()
    with pytest.raises(FuserecError, match="between 0 and 1"):
        EXACT.indexed(95)


def test_the_command_and_the_server_use_it(indexed, tmp_path, capsys):
    EXACT.save(tmp_path)
    expected = [str(item) for item in indexed.recommend()["item_id"].to_pylist()]
    main(["recommend", str(tmp_path), "--all", "--approximate", "0.7"])
    out, err = capsys.readouterr()
    assert [line.split(",")[1] for line in out.splitlines()[1:]] == expected
    assert f"finds {indexed.index.recall:.1%}" in err
    client = TestClient(create_app(tmp_path, approximate=0.7), "http://localhost")
    results = client.post("/batch", json={"users": list(range(USERS))}).json()["results"]
    assert [row["item_id"] for one in results for row in one["items"]] == expected
