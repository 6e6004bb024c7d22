import numpy as np
import pytest

from fuserec.arrays import Rows
from fuserec.auto import pruning
from fuserec.ranking import Neighbours


@pytest.mark.parametrize("sample", [1 << 18, 2000])
@pytest.mark.parametrize("share", [0, 0.06, 0.5])
def test_the_smallest_weights_go_up_to_their_share(share, sample, monkeypatch):
    monkeypatch.setattr(pruning, "SAMPLE", sample)
    rng = np.random.default_rng(0)
    dense = rng.standard_normal((200, 200), np.float32) * (rng.random((200, 200)) < rng.random((200, 1)))
    dense[[0, 7, -1]], degrees = 0, rng.integers(1, 100, 200)
    whole = Neighbours(Rows.from_pairs(*dense.nonzero(), 200), dense[dense != 0], 0.5)
    rows, weights, power = pruning.without_smallest(whole, degrees, share)
    left = rows.to_scipy(200, weights).toarray()
    assert power == 0.5 and np.array_equal(left, np.where(abs(dense) >= abs(weights).min(), dense, 0))
    lost = (degrees @ (dense - left) ** 2).sum() / (degrees @ dense**2).sum()
    assert lost == pytest.approx(share, rel=0.15, abs=1e-6)


def test_no_weights_stay_none():
    assert not len(
        pruning.without_smallest(Neighbours(Rows.empty(3), np.empty(0, np.float32)), np.ones(3), 0.1).weights
    )
