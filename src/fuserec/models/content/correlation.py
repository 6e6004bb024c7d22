"""Canonical correlation between the features of linked items.

With centred features F, links C and their row sums M, the directions p solve FᵀCF p = λ (FᵀMF + ridge) p.
An item's vector is its features along them, each times √λ. It needs no event of that item.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cholesky, qr, solve_triangular

from fuserec.arrays import Floats, Ints
from fuserec.data import Interactions
from fuserec.kernels.threads import one_blas_thread
from fuserec.models.content.inputs import centred_units
from fuserec.models.content.tfidf import TfIdf
from fuserec.ranking.tables import unit_rows

MOST_WORDS = 4096  # the rarer ones are left to the cosines of TF-IDF
MOST_LINKED = 50_000  # items to learn from
RIDGE = 1e-4  # as a share of all the links
SPARE_COLUMNS, ROUNDS = 32, 3
ITEMS_AT_ONCE = 1 << 15


class Features(NamedTuple):
    """Two blocks of columns with a row for each item."""

    words: Any
    """A SciPy CSR matrix."""
    vectors: Floats

    @classmethod
    def of(cls, data: Interactions, links: Any) -> "Features":
        assert data.attributes is not None
        words = TfIdf.of(data, links).to_scipy()
        masses = np.bincount(words.indices, words.data**2 * links.sum(1).repeat(np.diff(words.indptr)))
        heaviest = np.argsort(-masses, kind="stable")[:MOST_WORDS]
        blocks = [centred_units(column) for column in data.attributes.of_kind("vector").values()]
        return cls(words[:, heaviest], np.hstack([np.empty((len(data.items), 0), np.float32), *blocks]))

    @property
    def is_described(self) -> Any:
        """Whether each item has any feature."""
        return (np.diff(self.words.indptr) > 0) | self.vectors.any(1)

    def take(self, rows: Ints | slice) -> "Features":
        return Features(self.words[rows], self.vectors[rows])

    def times(self, matrix: Floats) -> Floats:
        split = self.words.shape[1]
        product: Floats = self.words @ matrix[:split] + self.vectors @ matrix[split:]
        return product

    def transposed_times(self, matrix: Floats) -> Floats:
        return np.concatenate([self.words.T @ matrix, self.vectors.T @ matrix])

    def gram(self, weights: Floats) -> Floats:
        """FᵀWF, of which only the lower triangle is filled."""
        split, width = self.words.shape[1], self.words.shape[1] + self.vectors.shape[1]
        gram = np.zeros((width, width), np.float32)
        gram[:split, :split] = (self.words.T @ (self.words * weights[:, None]).tocsr()).toarray()
        gram[split:] = self.transposed_times(self.vectors * weights[:, None]).T
        return gram


def canonical_vectors(features: Features, links: Any, rank: int) -> Floats:
    """Of length 1, or 0 for an item with no features. There are fewer columns if there are few features."""
    described = features.is_described
    linked = np.flatnonzero(described & (links.sum(1) > 0))
    linked = linked[np.argsort(-links.sum(1)[linked], kind="stable")[:MOST_LINKED]]
    among = links[linked][:, linked]
    if not among.sum():
        return np.zeros((len(described), 1), np.float32)
    with one_blas_thread():
        directions, mean = _directions(features.take(linked), among, rank)
    vectors = np.empty((len(described), directions.shape[1]), np.float32)
    for first in range(0, len(vectors), ITEMS_AT_ONCE):
        some = slice(first, first + ITEMS_AT_ONCE)
        vectors[some] = unit_rows(features.take(some).times(directions) - mean @ directions)
    vectors[~described] = 0
    return vectors


def _directions(features: Features, links: Any, rank: int) -> tuple[Floats, Floats]:
    """The directions as columns, and the features' mean. By subspace iteration on the whitened problem."""
    links = links / np.float32(links.sum())
    masses = links.sum(1)
    mean = features.transposed_times(masses[:, None])[:, 0]
    covariance = features.gram(masses) - np.outer(mean, mean)
    covariance[np.diag_indices(len(mean))] += RIDGE
    factor = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)

    def unwhitened(basis: Floats) -> Floats:
        directions: Floats = solve_triangular(factor, basis, lower=True, trans="T", check_finite=False)
        return directions

    def step(basis: Floats) -> Any:
        directions = unwhitened(basis)
        neighbours = links @ (features.times(directions) - mean @ directions)
        # These rows add up to 0, so the features on this side need no centring.
        return solve_triangular(factor, features.transposed_times(neighbours), lower=True, check_finite=False)

    basis = np.random.default_rng(0).standard_normal((len(mean), rank + SPARE_COLUMNS), np.float32)
    for _ in range(ROUNDS):
        basis = qr(step(basis), mode="economic", check_finite=False)[0]
    correlations, axes = np.linalg.eigh(basis.T @ step(basis))
    best = np.argsort(-correlations)[:rank]
    return unwhitened(basis @ axes[:, best]) * np.sqrt(np.maximum(correlations[best], 0)), mean
