"""The user-item graph on a device."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from fuserec.arrays import Rows

T = TypeVar("T")


@dataclass(eq=False)
class Graph:
    """A symmetric adjacency A in CSR form. Nodes are the users and then the items.

    The normalised adjacency is diag(scale) A diag(scale), so edges need no values.
    """

    users: int
    indptr: Tensor
    indices: Tensor
    _derived: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, pairs: Rows, items: int, device: torch.device) -> Graph:
        """The graph of a log.

        Args:
            pairs: Each user's distinct items, in rising order.
            items: The number of items.
            device: Where the graph is to be.
        """
        by_item = pairs.transpose(items)
        indptr = np.concatenate([pairs.indptr, by_item.indptr[1:] + len(pairs.indices)])
        indices = np.concatenate([pairs.indices, by_item.indices])
        indices[: len(pairs.indices)] += pairs.height
        return cls(pairs.height, torch.from_numpy(indptr).to(device), torch.from_numpy(indices).to(device))

    @property
    def nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def items(self) -> int:
        return self.nodes - self.users

    @property
    def pairs(self) -> int:
        """The number of user-item pairs. Pair p joins its user to node `indices[p]`."""
        return len(self.indices) // 2

    @cached_property
    def degrees(self) -> Tensor:
        return self.indptr.diff()

    @cached_property
    def scale(self) -> Tensor:
        """Degree to the power -1/2. It is 1 for a node with no edges, whose sums are empty anyway."""
        return self.degrees.clamp(min=1).float().rsqrt()

    def derived(self, make: Callable[..., T], *arguments: Any) -> T:
        """`make(self, *arguments)`, computed once: for the layouts and buffers that kernels reuse.

        Args:
            make: A function of the graph.
            arguments: Its further arguments, which must be hashable.
        """
        key = (make, *arguments)
        if key not in self._derived:
            self._derived[key] = make(self, *arguments)
        found: T = self._derived[key]
        return found

    def subgraph(self, keep: Tensor) -> Graph:
        """The same nodes with only the marked pairs, normalised by the degrees that are left.

        Args:
            keep: A mask over the pairs.
        """
        kept = torch.cat([keep, keep[self.derived(_item_order)]])
        counts = torch.nn.functional.pad(kept.cumsum(0), (1, 0))
        return Graph(self.users, counts[self.indptr], self.indices[kept])


def _item_order(graph: Graph) -> Tensor:
    """The pair behind each edge on the items' side."""
    return graph.indices[: graph.pairs].argsort(stable=True)
