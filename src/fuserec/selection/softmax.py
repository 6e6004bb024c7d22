"""How likely the held-out items are under a softmax over each user's shortlist.

That is smooth, and far less noisy than NDCG itself. Each list's scores are standardised first, since their
scale changes no order.
"""

from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Mask

SHARPNESS = 0.05, 3.0  # the least and the most that standardised scores are multiplied by


class Surprise(NamedTuple):
    loss: float
    by_score: Floats
    by_sharpness: float


class Shortlists(NamedTuple):
    """Each array has a row for each user and a column for each place."""

    worth: Floats
    """What a hit at each place is worth, and 0 where there is none."""
    listed: Mask

    def mean(self, values: Floats) -> Floats:
        """Over each list."""
        means: Floats = np.einsum("ij,ij->i", values, self.listed.astype(values.dtype)) / self.listed.sum(1)
        return means.astype(values.dtype)[:, None]

    def centred(self, values: Floats) -> Floats:
        """Less each list's mean, and 0 in its empty places."""
        differences: Floats = (values - self.mean(values)) * self.listed
        return differences

    def surprise(self, scores: Floats, sharpness: float) -> Surprise:
        """-Σ worth · log softmax(sharpness · standardised scores), with its gradients."""
        standard = self.centred(scores)
        spread = np.sqrt(self.mean(standard * standard)) + 1e-12
        standard /= spread
        powers = np.exp(sharpness * standard) * self.listed
        totals, wanted = powers.sum(1, keepdims=True), self.worth.sum(1, keepdims=True)
        of_hits = (self.worth * standard).sum(dtype=float)
        loss = (wanted * np.log(totals)).sum(dtype=float) - sharpness * of_hits
        pull = powers * (wanted / totals) - self.worth
        along = pull * standard
        by_score = (pull - standard * self.mean(along)) * (sharpness / spread)
        return Surprise(float(loss), by_score, float(along.sum(dtype=float)))

    def best_sharpness(self, scores: Floats) -> float:
        from scipy.optimize import minimize_scalar

        found = minimize_scalar(
            lambda sharpness: self.surprise(scores, float(sharpness)).loss,
            bounds=SHARPNESS,
            options={"xatol": 0.02},
        )
        return float(found.x)
