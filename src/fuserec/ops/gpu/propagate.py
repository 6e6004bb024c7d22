"""Sums over a graph's edges in Triton: a warp for each node, and several for a hub."""

import triton
import triton.language as tl

SEGMENT = tl.constexpr(256)  # a node with more edges is a hub, summed in pieces of this size
EDGES = tl.constexpr(16)  # rows in flight for each warp


@triton.jit  # type: ignore[untyped-decorator]
def link(
    rows: tl.tensor, head: tl.tensor, following: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr
) -> None:
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = places < count
    nodes = tl.load(rows + places, inside, other=0)
    tl.store(following + places, tl.atomic_xchg(head + nodes, places, inside), inside)


@triton.jit  # type: ignore[untyped-decorator]
def _sum_rows(
    source: tl.tensor,
    indices: tl.tensor,
    head: tl.tensor,
    start: tl.tensor,
    end: tl.tensor,
    columns: tl.tensor,
    DIM: tl.constexpr,
    WIDTH: tl.constexpr,
    ONLY_LINKED: tl.constexpr,
) -> tl.tensor:
    """The sum of the rows of `source` named by `indices[start:end]`, or of rows start to end themselves."""
    total = tl.zeros((EDGES, WIDTH), tl.float32)
    while start < end:
        rows = start + tl.arange(0, EDGES)
        wanted = rows < end
        if indices is not None:
            rows = tl.load(indices + rows, wanted, other=0).to(tl.int64)
        if ONLY_LINKED:
            wanted &= tl.load(head + rows, wanted, other=-1) >= 0
        tile = tl.load(source + rows[:, None] * DIM + columns[None, :], wanted[:, None], other=0.0)
        total += tile.to(tl.float32)
        start += EDGES
    return tl.sum(total, 0)


@triton.jit  # type: ignore[untyped-decorator]
def sum_segments(
    indptr: tl.tensor,
    indices: tl.tensor,
    hubs: tl.tensor,
    starts: tl.tensor,
    source: tl.tensor,
    partials: tl.tensor,
    head: tl.tensor,
    DIM: tl.constexpr,
    WIDTH: tl.constexpr,
    LINKED: tl.constexpr,
) -> None:
    segment = tl.program_id(0).to(tl.int64)
    node = tl.load(hubs + segment)
    if LINKED == "targets":  # noqa: SIM102 - the outer test is made at compile time
        if tl.load(head + node) < 0:
            return
    columns = tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)
    start = tl.load(starts + segment)
    end = tl.minimum(start + SEGMENT, tl.load(indptr + node + 1))
    total = _sum_rows(source, indices, head, start, end, columns, DIM, WIDTH, LINKED == "sources")
    tl.store(partials + segment * DIM + columns, total)


@triton.jit  # type: ignore[untyped-decorator]
def hop(
    indptr: tl.tensor,
    indices: tl.tensor,
    scale: tl.tensor,
    segment_bounds: tl.tensor,
    partials: tl.tensor,
    source: tl.tensor,
    target: tl.tensor,
    post: tl.tensor,
    head: tl.tensor,
    following: tl.tensor,
    seeds: tl.tensor,
    weight: tl.tensor,
    directions: tl.tensor,
    picks: tl.tensor,
    DIM: tl.constexpr,
    WIDTH: tl.constexpr,
    LINKED: tl.constexpr,
) -> None:
    """See `Hop`."""
    node = tl.program_id(0).to(tl.int64)
    place = tl.load(head + node).to(tl.int64)
    if LINKED == "targets":  # noqa: SIM102
        if place < 0:
            return
    columns = tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)
    start, end = tl.load(indptr + node), tl.load(indptr + node + 1)
    if end - start > SEGMENT:
        first, last = tl.load(segment_bounds + node), tl.load(segment_bounds + node + 1)
        total = _sum_rows(partials, None, head, first, last, columns, DIM, WIDTH, False)
    else:
        total = _sum_rows(source, indices, head, start, end, columns, DIM, WIDTH, LINKED == "sources")
    total *= tl.load(scale + node)
    if picks is not None:
        move = tl.load(directions + tl.load(picks + node) * DIM + columns)
        total += tl.where(total > 0, move, tl.where(total < 0, -move, 0.0))
    if seeds is not None:
        while place >= 0:
            total += weight * tl.load(seeds + place * DIM + columns)
            place = tl.load(following + place).to(tl.int64)
    tl.store(target + node * DIM + columns, total * tl.load(post + node))


@triton.jit  # type: ignore[untyped-decorator]
def seed(
    target: tl.tensor,
    post: tl.tensor,
    head: tl.tensor,
    following: tl.tensor,
    seeds: tl.tensor,
    weight: tl.tensor,
    nodes: tl.tensor,
    DIM: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """A `Hop` with no source, for many nodes at once: a warp each would spend its time being launched."""
    rows = tl.program_id(0).to(tl.int64) * EDGES + tl.arange(0, EDGES)
    columns = tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)
    inside = rows < nodes
    total = tl.zeros((EDGES, WIDTH), tl.float32)
    if seeds is not None:
        places = tl.load(head + rows, inside, other=-1).to(tl.int64)
        while tl.max(places) >= 0:
            total += tl.load(
                seeds + places[:, None] * DIM + columns[None, :], places[:, None] >= 0, other=0.0
            )
            places = tl.load(following + places, places >= 0, other=-1).to(tl.int64)
    total *= weight * tl.load(post + rows, inside, other=0.0)[:, None]
    tl.store(target + rows[:, None] * DIM + columns[None, :], total, inside[:, None])


@triton.jit  # type: ignore[untyped-decorator]
def gather(
    layer: tl.tensor,
    post: tl.tensor,
    rows: tl.tensor,
    weight: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    DIM: tl.constexpr,
    WIDTH: tl.constexpr,
    ADD: tl.constexpr,
) -> None:
    places = tl.program_id(0).to(tl.int64) * EDGES + tl.arange(0, EDGES)
    columns = tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)
    inside = places < count
    nodes = tl.load(rows + places, inside, other=0)
    values = tl.load(layer + nodes[:, None] * DIM + columns[None, :]).to(tl.float32)
    values *= (weight / tl.load(post + nodes))[:, None]
    out += places[:, None] * DIM + columns[None, :]
    if ADD:
        values += tl.load(out, inside[:, None], other=0.0)
    tl.store(out, values, inside[:, None])
