"""Softmax over many keys and both its gradients in Triton, by the running softmax of flash attention."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def _cells(
    rows: tl.tensor, count: tl.tensor, DIM: tl.constexpr, WIDTH: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """The offsets of some rows of this program's block, and which of them exist."""
    columns = tl.arange(0, WIDTH)
    offsets = (tl.program_id(1).to(tl.int64) * count + rows[:, None]) * DIM + columns[None, :]
    return offsets, (rows[:, None] < count) & (columns[None, :] < DIM)


@triton.jit  # type: ignore[untyped-decorator]
def _tile(
    matrix: tl.tensor, rows: tl.tensor, count: tl.tensor, DIM: tl.constexpr, WIDTH: tl.constexpr
) -> tl.tensor:
    offsets, inside = _cells(rows, count, DIM, WIDTH)
    return tl.load(matrix + offsets, inside, other=0.0)


@triton.jit  # type: ignore[untyped-decorator]
def _numbers(vector: tl.tensor, rows: tl.tensor, count: tl.tensor) -> tl.tensor:
    return tl.load(vector + tl.program_id(1).to(tl.int64) * count + rows, rows < count, other=0)


@triton.jit  # type: ignore[untyped-decorator]
def attend_queries(
    queries: tl.tensor,
    keys: tl.tensor,
    scale: tl.tensor,
    weights: tl.tensor,
    cutoffs: tl.tensor,
    query_groups: tl.tensor,
    key_groups: tl.tensor,
    sums: tl.tensor,
    pulls: tl.tensor,
    by_queries: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
    DIM: tl.constexpr,
    WIDTH: tl.constexpr,
    OWN: tl.constexpr,
    OTHER: tl.constexpr,
) -> None:
    """Each query's log-sum-exp, its gradient, and the weight (`pulls`) that the keys' gradient needs."""
    rows = tl.program_id(0) * OWN + tl.arange(0, OWN)
    own = _tile(queries, rows, M, DIM, WIDTH)
    peak = tl.full((OWN,), -1e30, tl.float32)
    total = tl.zeros((OWN,), tl.float32)
    mean = tl.zeros((OWN, WIDTH), tl.float32)
    for first in range(0, N, OTHER):
        others = first + tl.arange(0, OTHER)
        other = _tile(keys, others, N, DIM, WIDTH)
        logits = tl.dot(own, tl.trans(other), input_precision="tf32x3") * scale
        logits = tl.where(others[None, :] < N, logits, -1e30)
        if key_groups is not None:
            same = _numbers(query_groups, rows, M)[:, None] == _numbers(key_groups, others, N)[None, :]
            logits = tl.where(same, logits, -1e30)
        higher = tl.maximum(peak, tl.max(logits, 1))
        powers, shrink = tl.exp(logits - higher[:, None]), tl.exp(peak - higher)
        total = total * shrink + tl.sum(powers, 1)
        mean = tl.dot(powers.to(other.dtype), other, mean * shrink[:, None], input_precision="tf32x3")
        peak = higher
    log_sum = peak + tl.log(total)
    pull = scale * _numbers(weights, rows, M) * tl.sigmoid(_numbers(cutoffs, rows, M) - log_sum)
    places = tl.program_id(1).to(tl.int64) * M + rows
    tl.store(sums + places, log_sum, rows < M)
    tl.store(pulls + places, pull, rows < M)
    offsets, inside = _cells(rows, M, DIM, WIDTH)
    tl.store(by_queries + offsets, mean * (pull / total)[:, None], inside)


@triton.jit  # type: ignore[untyped-decorator]
def attend_keys(
    queries: tl.tensor,
    keys: tl.tensor,
    scale: tl.tensor,
    query_groups: tl.tensor,
    key_groups: tl.tensor,
    sums: tl.tensor,
    pulls: tl.tensor,
    by_keys: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
    DIM: tl.constexpr,
    WIDTH: tl.constexpr,
    OWN: tl.constexpr,
    OTHER: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * OWN + tl.arange(0, OWN)
    own = _tile(keys, rows, N, DIM, WIDTH)
    gradient = tl.zeros((OWN, WIDTH), tl.float32)
    for first in range(0, M, OTHER):
        others = first + tl.arange(0, OTHER)
        other = _tile(queries, others, M, DIM, WIDTH)
        logits = tl.dot(own, tl.trans(other), input_precision="tf32x3") * scale
        shares = tl.exp(logits - _numbers(sums, others, M)[None, :]) * _numbers(pulls, others, M)[None, :]
        if key_groups is not None:
            same = _numbers(key_groups, rows, N)[:, None] == _numbers(query_groups, others, M)[None, :]
            shares = tl.where(same, shares, 0.0)
        gradient = tl.dot(shares.to(other.dtype), other, gradient, input_precision="tf32x3")
    offsets, inside = _cells(rows, N, DIM, WIDTH)
    tl.store(by_keys + offsets, gradient, inside)
