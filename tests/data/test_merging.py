"""Joining exports, against what one export of the whole log gives."""

import numpy as np
import pyarrow as pa
import pytest

import fuserec
from fuserec.data import Events
from fuserec.io.reading import as_log
from tests.data.logs import rows, steps

COLUMNS = ("user", "item", "time", "basket", "event")


def stream(seed):
    """Rows in the order of time, with repeats and ties."""
    rng, lines = np.random.default_rng(seed), []
    for basket in range(80):
        user = f"u{rng.integers(6)}"
        for item in rng.choice(12, rng.integers(1, 4), replace=False):
            lines.append((user, f"i{item}", 100 + basket, f"b{basket}", str(rng.choice(["view", "buy"]))))
    return lines


def table(lines, names):
    return pa.table({name: [line[COLUMNS.index(name)] for line in lines] for name in names})


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "extra", [["time"], ["basket"], ["time", "basket"], ["time", "event"], ["basket", "event"]], ids="+".join
)
def test_overlapping_exports_add_no_repeats(seed, extra):
    lines, names = stream(seed), ["user", "item", *extra]
    start, end = sorted(np.random.default_rng(seed).integers(20, len(lines), size=2))
    old = fuserec.read(table(lines[:end], names))
    merged = old.merge(as_log(table(lines[start:], names), old.reading))
    blanked = [
        tuple(cell if name in names else None for name, cell in zip(COLUMNS, line, strict=True))
        for line in lines
    ]
    assert rows(merged) == sorted(blanked, key=lambda line: line[0])
    assert rows(merged.merge(old)) == rows(merged)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("start", [0, 40])
def test_overlapping_exports_with_only_an_order(seed, start):
    lines, names = stream(seed), ["user", "item"]
    old = fuserec.read(table(lines[:120], names), ordered=True)
    merged = old.merge(as_log(table(lines[start:], names), old.reading))
    assert [row[:2] for row in rows(merged)] == sorted((line[:2] for line in lines), key=lambda line: line[0])


def test_a_later_repeat_is_kept(read):
    old = read("user,item\nu,a\nu,b\n", ordered=True)
    assert steps(old.merge(read("user,item\nu,c\nu,a\n", ordered=True))) == "a b c a"
    assert steps(read("user,item,time\nu,a,1\n").merge(read("user,item,time\nu,a,2\n"))) == "a a"


def test_an_untimed_day_erases_no_time(read):
    old, day = read("user,item,time\nu,b,1\nv,a,7\n"), read("user,item\nu,a\nu,b\n")
    merged = old.merge(day)
    assert [row[:3] for row in rows(merged)] == [("u", "b", 1), ("u", "a", 7), ("v", "a", 7)]
    assert merged.times[1] > merged.times[2]
    assert rows(merged.merge(day)) == rows(merged)


def test_a_later_like_undoes_a_rejection(read):
    header = "user,item,time,liked\n"
    old = read(header + "u,a,1,1\nu,b,2,0\nu,c,2,0\n")
    merged = old.merge(read(header + "u,b,3,1\nu,a,3,0\n"))
    assert [row[1] for row in rows(merged.exclusions)] == ["c", "a"]


@pytest.mark.parametrize("unit", [1, 10**8, 10**9, 10**17])
def test_events_are_in_order_of_time_and_then_of_row(unit):
    times = np.random.default_rng(0).integers(-40, 40, 300) * unit
    events = Events.from_columns(1, np.zeros(300, np.int32), np.arange(300), times)
    assert events.items.tolist() == sorted(range(300), key=times.__getitem__)
