"""A part that keeps only the graph's smoothest directions: an ideal low-pass filter."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.sparse import LARGE_CATALOGUE
from fuserec.selection.part import Cost, Part

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Factors

SPARE_COLUMNS, ROUNDS = 16, 6  # of the subspace iteration


class Spectral(Part):
    """Projects a history on the first right singular vectors V of the normalised graph: D^-½ V Vᵀ D^½."""

    cost = Cost(0.1, 1.0)
    ladders = {"rank": (16, 32, 64, 128)}
    prior_power = 1.0

    rank: int = Field(32, ge=1, le=1024)
    """The number of singular vectors."""

    def table(self, data: Interactions) -> Factors:
        import numpy as np

        from fuserec.kernels.threads import one_blas_thread
        from fuserec.ranking import Factors

        pairs, roots = data.pairs, np.sqrt(data.item_degrees, dtype=np.float32)
        values = 1 / (np.sqrt(pairs.sizes, dtype=np.float32).repeat(pairs.sizes) * roots[pairs.indices])
        graph = pairs.to_scipy(len(roots), values)
        basis = np.random.default_rng(0).standard_normal((len(roots), self.rank + SPARE_COLUMNS), np.float32)
        with one_blas_thread():
            for _ in range(ROUNDS):
                basis = np.linalg.qr(graph.T @ (graph @ basis))[0]
            projected = graph @ basis
            vectors = basis @ np.linalg.eigh(projected.T @ projected)[1][:, -self.rank :]
        return Factors(vectors * roots[:, None], vectors / roots[:, None])

    def scales_to(self, data: Interactions) -> bool:
        """On a large catalogue a few directions add little, and would slow every query."""
        return len(data.items) <= LARGE_CATALOGUE

    def caption(self) -> str:
        return f"rank {self.rank}"
