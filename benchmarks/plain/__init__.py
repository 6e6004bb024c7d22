"""Every trained method as its field writes it in PyTorch, sharing no code with the package.

With a dense float64 adjacency it is the reference that the tests hold the package to. With a COO or CSR one
in float32 it is the baseline that the benchmarks time.
"""

from .methods import METHODS
from .training import ScaledSteps

__all__ = ["METHODS", "ScaledSteps"]
