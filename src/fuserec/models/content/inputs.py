"""A catalogue's columns as matrices, with a row for each item of the log."""

from typing import Any

import numpy as np

from fuserec.arrays import Floats
from fuserec.data import Interactions
from fuserec.data.arrow import to_numpy
from fuserec.data.catalogue import Column
from fuserec.ranking.tables import unit_rows

WIDEST_VECTOR = 1024  # a wider column is projected at random


def word_matrix(data: Interactions) -> tuple[Any, Floats]:
    """A binary SciPy CSR matrix of items by words, and each word's inverse document frequency."""
    assert data.catalogue is not None
    words = data.catalogue.words
    matrix = words.bags.take(data.catalogue.ids.find(data.items)).to_scipy(len(words.columns))
    return matrix, np.log((len(data.catalogue) + 1) / matrix.sum(0), dtype=np.float32)


def centred_units(column: Column) -> Floats:
    """A missing vector is 0. Embeddings tend to share one large direction, which says nothing."""
    present = to_numpy(column.values.is_valid())
    vectors = to_numpy(column.values.flatten()).reshape(-1, column.values.type.list_size)
    if vectors.shape[1] > WIDEST_VECTOR:
        shape = vectors.shape[1], WIDEST_VECTOR
        vectors = vectors @ np.random.default_rng(0).standard_normal(shape, np.float32)
    units = np.zeros((len(present), vectors.shape[1]), np.float32)
    if len(vectors):
        units[present] = unit_rows((vectors - vectors.mean(0)) / (np.abs(vectors).max() or np.float32(1)))
    return units
