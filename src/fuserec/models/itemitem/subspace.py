"""The leading directions of a sparse matrix."""

from typing import Any

import numpy as np

from fuserec.arrays import Floats
from fuserec.kernels.threads import one_blas_thread

SPARE_COLUMNS, ROUNDS = 16, 5


def right_singular_vectors(matrix: Any, rank: int) -> Floats:
    """By subspace iteration, as columns, the strongest first. There are fewer if the matrix is narrower."""
    from scipy.linalg import qr

    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], rank + SPARE_COLUMNS), np.float32)
    with one_blas_thread():
        for _ in range(ROUNDS):
            basis = qr(matrix.T @ (matrix @ basis), mode="economic", check_finite=False)[0]
        projected = matrix @ basis
        vectors: Floats = basis @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1][:, :rank]
    return vectors
