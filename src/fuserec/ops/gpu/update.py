"""Adam in one pass, in Triton."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def update(
    values: tl.tensor,
    gradient: tl.tensor,
    first: tl.tensor,
    second: tl.tensor,
    rates: tl.tensor,
    take_first: tl.tensor,
    take_second: tl.tensor,
    penalties: tl.tensor,
    epsilon: tl.tensor,
    count: tl.tensor,
    DIM: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    cells = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = cells < count
    value = tl.load(values + cells, inside)
    slope = tl.load(gradient + cells, inside) + tl.load(penalties + cells // DIM, inside) * value
    mean, square = tl.load(first + cells, inside), tl.load(second + cells, inside)
    mean += take_first * (slope - mean)
    square += take_second * (slope * slope - square)
    tl.store(first + cells, mean, inside)
    tl.store(second + cells, square, inside)
    move = tl.load(rates) * mean / (tl.sqrt(square * tl.load(rates + 1)) + epsilon)
    tl.store(values + cells, value - move, inside)
