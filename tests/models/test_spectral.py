"""The parts made of singular vectors, against dense float64 forms."""

import numpy as np
import pytest

from fuserec.data import Ids, Interactions
from fuserec.data.arrow import text_array
from fuserec.models import spectral
from fuserec.models.itemitem import subspace
from fuserec.models.sequences import DECAY
from fuserec.testing.logs import CLUSTERS, planted
from tests.models.itemitem.test_order import ITEMS, drawn, examples, log


@pytest.fixture(autouse=True)
def converged(monkeypatch):
    monkeypatch.setattr(subspace, "ROUNDS", 30)


def test_the_low_pass_part_projects_on_the_first_singular_vectors():
    data = planted()
    r = data.to_scipy().toarray().astype(float)
    roots = np.sqrt(r.sum(0))
    vectors = np.linalg.svd(r / np.sqrt(r.sum(1))[:, None] / roots)[2][:CLUSTERS].T
    table = spectral.Spectral(rank=CLUSTERS).table(data)
    np.testing.assert_allclose(
        table.history @ table.items.T, vectors @ vectors.T / roots[:, None] * roots, atol=1e-4
    )


@pytest.mark.parametrize("largest", [1, 12])
def test_nearby_vectors_are_those_of_the_normalised_directed_counts(largest):
    histories = drawn(largest)
    inputs, targets = examples(histories, DECAY)
    counts = inputs.T @ targets + targets.T @ inputs / 2
    counts /= np.sqrt(np.outer(counts.sum(1) + spectral.SMOOTHING, counts.sum(0) + spectral.SMOOTHING))
    vectors = np.linalg.svd(counts)[2][1:6].T
    sources = counts @ vectors / np.linalg.norm(counts @ vectors, axis=1, keepdims=True)
    users, items = (Ids(text_array(map(str, range(count)))) for count in (len(histories), ITEMS))
    table = spectral.NearbyVectors(rank=5).table(Interactions(users, items, log(histories)[0]))
    np.testing.assert_allclose(table.history @ table.items.T, sources @ vectors.T, atol=2e-3)
