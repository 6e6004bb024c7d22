"""Offsets past 2^31 and 2^32. The arrays are sparse files, of which only the end is ever touched."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from fuserec import FuserecError, models, ops
from fuserec.arrays import Rows
from fuserec.ops import Graph
from fuserec.ops.cpu import rows
from fuserec.training import memory
from fuserec.training.distributed import ProcessGroup

CPU = torch.device("cpu")
# The entries lie on both sides of each boundary.
far = pytest.mark.parametrize("offset", [2**31 - 100, 2**32 - 100])


@pytest.fixture
def shifted(tmp_path_factory):
    def shift(values, offset):
        path, shape = tmp_path_factory.mktemp("far") / "array", (offset + len(values), *values.shape[1:])
        array = np.asarray(np.memmap(path, values.dtype, "w+", shape=shape))
        path.unlink()
        array[offset:] = values
        return array

    return shift


@pytest.fixture
def graph(data):
    return Graph.of(data.pairs, len(data.items), CPU)


@far
def test_rows_are_read(offset, data, shifted):
    moved, wanted = (
        Rows(data.pairs.indptr + offset, shifted(data.pairs.indices, offset)),
        np.array([200, -1, 0, 9]),
    )
    np.testing.assert_equal(tuple(moved.take(wanted)), tuple(data.pairs.take(wanted)))


def test_pairs_of_the_largest_numbers_are_kept_apart():
    users, items = np.array([70_000, 70_000, 1], np.int32), np.array([2**31 - 1, 0, 2**31 - 1], np.int32)
    pairs = Rows.from_pairs(users, items, 70_001)
    assert pairs.row(70_000).tolist() == [0, 2**31 - 1]
    assert pairs.contains(users, items).all() and not pairs.contains(users - 1, items).any()
    assert Rows.from_sizes(np.full(3, 2**31 - 1, np.int32), items).indptr[-1] == 3 * (2**31 - 1)


@far
def test_propagation_reads_far_edges(offset, graph, shifted):
    moved = Graph(
        graph.users, graph.indptr + offset, torch.from_numpy(shifted(graph.indices.numpy(), offset))
    )
    table = torch.randn(graph.nodes, 64, generator=torch.Generator().manual_seed(0))
    near, distant = (ops.choose("cpu").propagate([g, g], table, [[0, 0.5, 0.5]]) for g in (graph, moved))
    assert near.any() and distant.equal(near)


@far
def test_sampling_reads_far_pairs(offset, data, graph, shifted):
    picks, out = np.arange(len(data)), np.empty((3, len(data)), np.int64)
    draws = np.random.default_rng(0).integers(1 << 62, size=len(data))
    indices, owners = shifted(graph.indices.numpy(), offset), shifted(data.pairs.owners(), offset)
    rows.sample(graph.users, graph.indptr.numpy() + offset, indices, owners, picks + offset, draws, out)
    np.testing.assert_array_equal(out, ops.Plain(CPU).sample(graph, torch.tensor(picks), torch.tensor(draws)))


def test_rows_are_gathered_from_a_table_of_more_than_2_to_the_32_numbers(shifted):
    values, first, out = np.arange(640, dtype=np.float32).reshape(10, 64), 2**26 - 5, torch.empty(10, 64)
    table, scale = (torch.from_numpy(shifted(a, first)) for a in (values, np.ones(10, np.float32)))
    ops.choose("cpu").gather(table, scale, torch.arange(10) + first, 1.0, out, add=False)
    np.testing.assert_array_equal(out, values)


def test_more_nodes_than_32_bits_can_number_are_refused():
    class Vast(SimpleNamespace):
        def __len__(self):
            return 2**32

    with pytest.raises(FuserecError, match=r"under 2\^31"):
        memory.check(models.MF(), Vast(users=range(2**30), items=range(2**30)), ProcessGroup(CPU), "tuned")
