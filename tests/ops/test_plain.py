"""The plain definitions against dense float64 forms."""

import numpy as np
import pytest
import torch

from fuserec import ops
from fuserec.errors import FuserecError

PLAIN = ops.choose("cpu", "plain")


def normalised(matrix):
    users, items = matrix.shape
    adjacency = np.block([[np.zeros((users, users)), matrix], [matrix.T, np.zeros((items, items))]])
    degrees = np.maximum(adjacency.sum(1), 1)
    return torch.tensor(adjacency / np.sqrt(np.outer(degrees, degrees)))


def test_propagate_is_a_polynomial_in_the_normalised_adjacency(matrix, graph_on):
    graph, dense = graph_on("cpu"), normalised(matrix)
    table = torch.randn(graph.nodes, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    table.requires_grad_()
    rows = torch.tensor([3, 3, 0, 100])
    got = PLAIN.propagate([graph] * 2, table, [[0.5, 0, 2]], rows)[0]
    wanted = (0.5 * table + 2 * dense @ dense @ table)[rows]
    torch.testing.assert_close(got, wanted)
    torch.testing.assert_close(*(torch.autograd.grad(x.square().sum(), table) for x in (got, wanted)))


def test_a_subgraph_is_normalised_by_its_own_degrees(matrix, graph_on):
    keep = np.random.default_rng(1).random(matrix.sum()) < 0.5
    thinned = matrix.copy()
    thinned[matrix] = keep
    graph = graph_on("cpu").subgraph(torch.from_numpy(keep))
    identity = torch.eye(graph.nodes, dtype=torch.float64)
    torch.testing.assert_close(PLAIN.propagate([graph], identity, [[0, 1]])[0], normalised(thinned))


def test_contrast_by_hand():
    queries, keys = torch.tensor([[[1.0, 0]]]), torch.tensor([[[1.0, 0], [0, 1], [-1, 0]]])
    ratio = np.exp(1) / (np.exp(2) + 1 + np.exp(-2))
    loss = PLAIN.contrast(queries, keys, torch.tensor([[0.5]]), 0.5, floor=0.1)
    assert loss.item() == pytest.approx(-np.log(ratio + 0.1))


def test_successive_draws_name_each_missing_item_once(matrix, graph_on):
    graph = graph_on("cpu")
    for user in range(1, len(matrix)):
        missing = np.flatnonzero(~matrix[user])
        picks = graph.indptr[user].repeat(len(missing))
        users, positives, negatives = PLAIN.sample(
            graph, picks, torch.arange(len(missing)) + 7 * len(missing)
        )
        assert (users == user).all() and matrix[user, positives - graph.users].all()
        assert (negatives - graph.users).tolist() == missing.tolist()


def test_a_user_with_every_item_gets_the_positive_as_negative(graph_on):
    _, positives, negatives = PLAIN.sample(graph_on("cpu"), torch.arange(20), torch.arange(20))
    assert torch.equal(positives, negatives)


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_an_absent_device_is_named(device):
    with pytest.raises(FuserecError, match=f"no device '{device}'"):
        ops.choose(device)
