"""The item-item models against dense float64 forms."""

import numpy as np
import pytest

from fuserec import FuserecError, memory, models
from fuserec.models.itemitem import ridge
from fuserec.ranking.popularity import TIE_BREAK
from fuserec.testing.logs import all_scores, log_of


def cosine(r):
    lengths = np.linalg.norm(r, axis=0)
    return r.T @ r / np.outer(lengths, lengths)


def walk(r, alpha=0.7, beta=0.4):
    return (r.T / r.sum(0)[:, None]) ** alpha @ (r / r.sum(1)[:, None]) ** alpha / r.sum(0) ** beta


@pytest.mark.parametrize("k", [1, 6, 200])
@pytest.mark.parametrize(
    ("model", "dense"), [(models.ItemKNN(), cosine), (models.RP3beta(alpha=0.7, beta=0.4), walk)]
)
def test_each_item_keeps_its_strongest_weights(model, dense, k, data):
    r, rec = (
        data.to_scipy().toarray().astype(float),
        model.with_settings(preset="paper", neighbours=k).fit(data),
    )
    whole, neighbours = dense(r) * (1 - np.eye(r.shape[1])), rec.scorer.neighbours["neighbours"]
    kept = neighbours.rows.to_scipy(r.shape[1], neighbours.weights).toarray()
    # Which of two equal weights is kept is left open.
    np.testing.assert_allclose(np.sort(kept)[:, -k:], np.sort(whole)[:, -k:], rtol=1e-5)
    assert np.count_nonzero(kept, axis=1).max() <= k
    np.testing.assert_allclose(all_scores(rec), r @ (whole * (kept > 0)), rtol=1e-5, atol=2 * TIE_BREAK)


@pytest.mark.parametrize("strip", [16, 512])
def test_ease_is_the_published_closed_form(strip, data, monkeypatch):
    monkeypatch.setattr(ridge, "STRIP", strip)
    r = data.to_scipy().toarray().astype(float)
    inverse = np.linalg.inv(r.T @ r + 5 * np.eye(r.shape[1]))
    weights = np.eye(r.shape[1]) - inverse / inverse.diagonal()
    rec = models.EASE(preset="paper", penalty=5).fit(data)
    np.testing.assert_allclose(all_scores(rec), r @ weights, atol=1e-5)


def test_ease_refuses_a_catalogue_beyond_memory_and_names_another_model(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 10**6)
    with pytest.raises(FuserecError, match=r"EASE on 1,000 items.*rp3beta"):
        models.EASE(preset="paper").fit(log_of(np.ones((2, 1000))))
