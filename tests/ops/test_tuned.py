"""The tuned kernels against the plain definitions, run in float64."""

import pytest
import torch

from fuserec.ops import Noise, Plain
from fuserec.ops.plain import Moments


def randn(*shape, like, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed)).to(like.device)


def assert_matches(tuned, function, *inputs, loose=1e-2):
    """Compare the value, and the gradient by each input of a random projection of it."""
    results = []
    for ops, dtype in ((tuned, torch.float32), (Plain(tuned.device), torch.float64)):
        leaves = [tensor.to(dtype).requires_grad_() for tensor in inputs]
        value = function(ops, *leaves)
        projection = randn(value.numel(), like=tuned, seed=9).view(value.shape).to(dtype)
        results.append([value.detach(), *torch.autograd.grad(value, leaves, projection)])
    for got, wanted in zip(*results, strict=True):
        assert got.shape == wanted.shape
        assert (got - wanted).norm() <= (loose if tuned.half else 2e-5) * wanted.norm()


@pytest.mark.parametrize(
    ("dim", "mixes", "rows"),
    [
        (64, [[0, 0, 0.5, 0.5]], 40),
        (10, [[0.5, 0.5], [1, 0]], None),
        (96, [[0, 1, 0], [0.2, 0.3, 0.5]], 400),
        (64, [[0, 1]], 1),
    ],
)
def test_propagate(tuned, graph_on, dim, mixes, rows):
    graph = graph_on(tuned.device)
    if rows:
        rows = torch.randint(graph.nodes, (rows,), generator=torch.Generator().manual_seed(1)).to(
            tuned.device
        )
        rows[::7] = 0
    graphs = [graph] * (len(mixes[0]) - 1)
    table = randn(graph.nodes, dim, like=tuned)
    assert_matches(tuned, lambda ops, table: ops.propagate(graphs, table, mixes, rows), table)


def test_propagate_over_different_graphs_with_isolated_nodes_and_noise(tuned, graph_on):
    graph = graph_on(tuned.device)
    graphs = [graph.subgraph(randn(graph.pairs, like=tuned, seed=seed) > 0) for seed in (1, 2)]
    assert (graphs[0].degrees == 0).any()
    picks = (torch.arange(2 * graph.nodes, device=tuned.device) % 5).view(2, -1)
    noise = Noise(randn(5, 20, like=tuned).abs() / 10, picks)
    table = randn(graph.nodes, 20, like=tuned)
    # Rounding flips the sign of a few coordinates near zero, and so the noise on them.
    assert_matches(
        tuned, lambda ops, table: ops.propagate(graphs, table, [[1, 1, 1]], None, noise), table, loose=3e-2
    )


@pytest.mark.parametrize("shape", [(1, 130, 264, 64), (3, 33, 71, 10), (2, 1, 2, 96), (1, 5, 9, 288)])
@pytest.mark.parametrize("variant", ["mean", "grouped", "floored"])
def test_contrast(tuned, shape, variant):
    blocks, height, count, dim = shape
    queries = randn(blocks, height, dim, like=tuned, seed=1) / dim**0.5
    keys = randn(blocks, count, dim, like=tuned, seed=2) / dim**0.5
    options = {"floor": 1e-2} if variant == "floored" else {}
    if variant == "grouped":
        groups = [torch.arange(n, device=tuned.device).expand(blocks, n) for n in (height, count)]
        options = {"groups": (groups[0] % 2, (groups[1] + 1) % 3 - 1)}
        options["weights"] = randn(blocks, height, like=tuned, seed=4).abs()
    positives = randn(blocks, height, like=tuned, seed=3) / 4
    assert_matches(
        tuned, lambda ops, *x: ops.contrast(*x, 0.2, **options), queries, keys, positives, loose=2e-2
    )


@pytest.mark.parametrize("grouped", [False, True])
def test_contrast_where_long_vectors_might_overflow(tuned, grouped):
    queries, keys = (randn(2, 70, 32, like=tuned, seed=seed) / 8 for seed in (1, 2))
    queries[..., 0], keys[..., 0] = 10, 0  # so the kernels must look for each peak
    numbers = torch.arange(70, device=tuned.device).expand(2, -1) % 3
    options = {"groups": (numbers, numbers)} if grouped else {}
    positives = randn(2, 70, like=tuned, seed=3)
    assert_matches(tuned, lambda ops, *x: ops.contrast(*x, 0.1, **options), queries, keys, positives)


def test_contrast_survives_logits_that_overflow_exp(tuned):
    vectors = tuned.unit(randn(1, 8, 32, like=tuned)).requires_grad_()
    loss = tuned.contrast(vectors, vectors, torch.zeros(1, 8, device=tuned.device), 0.005)
    assert loss.item() == pytest.approx(200, rel=1e-2)
    assert torch.autograd.grad(loss, vectors)[0].isfinite().all()


def test_contrast_passes_on_nan(tuned):
    vectors = randn(1, 8, 32, like=tuned)
    vectors[0, 3, 3] = torch.nan
    assert not tuned.contrast(vectors, vectors, torch.zeros(1, 8, device=tuned.device), 0.2).isfinite()


def test_unit_and_bpr(tuned):
    triples = randn(3, 2, 17, 10, like=tuned)
    assert_matches(tuned, lambda ops, x: ops.unit(x), triples)
    assert_matches(tuned, lambda ops, x: ops.bpr(x), triples)


@pytest.mark.parametrize("dim", [10, 64])
def test_fuse(tuned, dim):
    def fused(ops, triples):
        return torch.cat([part.flatten() for part in ops.fuse(triples, 0.6, 1.4)])

    assert_matches(tuned, fused, randn(3, 2, 17, dim, like=tuned))


def test_a_zero_vector_and_a_huge_margin_stay_finite(tuned):
    triples = torch.tensor([[[10.0, 0]], [[0, 0]], [[20, 0]]], device=tuned.device, requires_grad=True)
    assert tuned.bpr(triples).item() == 200
    assert tuned.unit(triples)[1].tolist() == [[0, 0]]
    assert torch.autograd.grad(tuned.bpr(triples) + tuned.unit(triples).sum(), triples)[0].isfinite().all()


def test_sample(tuned, graph_on):
    graph = graph_on(tuned.device)
    picks = torch.arange(graph.pairs, device=tuned.device).repeat(5)
    draws = torch.randint(2**62, picks.shape, generator=torch.Generator().manual_seed(0)).to(tuned.device)
    assert torch.equal(tuned.sample(graph, picks, draws), Plain(tuned.device).sample(graph, picks, draws))


def test_update_is_adam_with_a_penalty_on_rows(tuned):
    values, penalties = randn(50, 10, like=tuned), randn(50, like=tuned, seed=1).abs()
    for ops in (tuned, Plain(tuned.device)):
        ours, moments = values.clone(), Moments(torch.zeros_like(values), torch.zeros_like(values))
        theirs = values.double().requires_grad_()
        adam = torch.optim.Adam([theirs], lr=0.1, betas=(0.8, 0.9))
        for step in range(1, 5):
            gradient = randn(50, 10, like=tuned, seed=step)
            rates = values.new_tensor([0.1 / (1 - 0.8**step), 1 / (1 - 0.9**step)])
            ops.update(ours, gradient, moments, rates, (0.8, 0.9), penalties)
            theirs.grad = gradient + penalties[:, None] * theirs.detach()
            adam.step()
        torch.testing.assert_close(ours, theirs.detach().float())
