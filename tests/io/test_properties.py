"""Seeded properties: what is written reads back, and no input brings anything but a FuserecError."""

import csv
import gzip
import io
import json
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import fuserec
from fuserec import FuserecError
from fuserec.cli.output import write
from fuserec.data.ids import tidy
from fuserec.io.formats.quoting import whole_rows
from fuserec.io.text import Block
from tests.data.logs import pairs, seeded, timed
from tests.io.test_formats import CONTENTS, SAVINGS, as_workbook, zipped

pytestmark = pytest.mark.slow

NAMES = ("user", "item", "time")
# Random ids may look like placeholders, lists or rows that a quote has swallowed.
AS_THEY_ARE = {"trust_ids": True, "item_separator": "none", "quotes": True}


def ids(alphabet):
    tidied = st.text(alphabet, min_size=1, max_size=12).map(lambda text: tidy(pa.array([text]))[0].as_py())
    return tidied.filter(bool)


def events(alphabet):
    times = st.integers(10**18, 2 * 10**18)
    return st.lists(st.tuples(ids(alphabet), ids(alphabet), times), min_size=1, max_size=12)


def delimited(separator, quoting=csv.QUOTE_MINIMAL, names=NAMES):
    def save(rows):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting).writerows([names, *rows])
        return text.getvalue()

    return save


def columns(rows):
    return dict(zip(NAMES, map(list, zip(*rows, strict=True)), strict=True))


def as_parquet(rows):
    file = io.BytesIO()
    parquet.write_table(pa.table(columns(rows)), file)
    return file.getvalue()


AWKWARD, WORDS = "07.aE ,;|:\t\n\"'\\é字😀", "07.aE-é字"
WRITERS = {
    **{repr(separator): (AWKWARD, delimited(separator)) for separator in ",;\t|"},
    "quoted": (AWKWARD, delimited(",", csv.QUOTE_ALL)),
    "gzip": (AWKWARD, lambda rows: gzip.compress(delimited(",")(rows).encode())),
    "recbole": (AWKWARD, delimited("\t", names=("user_id:token", "item_id:token", "timestamp:float"))),
    "::": (WORDS + ' ,"', lambda rows: "".join("{}::{}::{}\n".format(*row) for row in [NAMES, *rows])),
    "spaces": (WORDS, delimited(" ")),
    "jsonl": (AWKWARD, lambda rows: "\n".join(json.dumps(dict(zip(NAMES, r, strict=True))) for r in rows)),
    "parquet": (AWKWARD, as_parquet),
    "xlsx": (AWKWARD, lambda rows: as_workbook(log=[NAMES, *([u, i, str(t)] for u, i, t in rows)])),
    "pandas": (AWKWARD, lambda rows: pd.DataFrame(columns(rows))),
    "polars": (AWKWARD, lambda rows: pl.DataFrame(columns(rows))),
    "arrow": (AWKWARD, lambda rows: pa.table(columns(rows))),
}


@pytest.mark.parametrize("kind", WRITERS)
@seeded(20)
@given(st.data())
def test_write_then_read(save, kind, source):
    alphabet, writer = WRITERS[kind]
    rows = source.draw(events(alphabet))
    written = writer(rows)
    data = fuserec.read(save(written) if isinstance(written, str | bytes) else written, **AS_THEY_ARE)
    assert timed(data) == {(u, i): t for u, i, t in sorted(rows, key=lambda row: -row[2])}
    assert len(data.events) + sum(data.dropped.values()) == len(rows)


@seeded(30)
@given(st.dictionaries(ids(WORDS), st.lists(ids(WORDS), min_size=1, max_size=5), min_size=1))
def test_adjacency_write_then_read(read, lists):
    text = "".join(f"{user} {' '.join(items)}\n" for user, items in lists.items())
    assert pairs(read(text, format="adjacency", **AS_THEY_ARE)) == {
        (u, i) for u, items in lists.items() for i in items
    }


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
@seeded(40)
@given(events(AWKWARD + "=+-@\r\x1b\0\x7f␛␦\x85\u2028"))
def test_our_results_read_back(tmp_path, suffix, rows):
    users, items, _ = columns(rows).values()
    ranks = np.arange(len(rows))
    table = pa.table(
        {
            "user_id": users,
            "item_id": items,
            "score": -ranks / 2,
            "rank": ranks,
            "fallback": ranks > 1,
            "title": users,
        }
    )
    write([table], tmp_path / f"out{suffix}")
    assert pairs(fuserec.read(tmp_path / f"out{suffix}", **AS_THEY_ARE)) == set(
        zip(users, items, strict=True)
    )


@seeded(300)
@given(st.text('a,"\n', max_size=25))
def test_rows_end_where_a_csv_parser_ends_them(text):
    text += "\n"
    reader = csv.reader(io.StringIO(text + "end\n"))
    last_lines = [reader.line_num for _ in reader][:-1]
    lines = [Block(line.encode(), number) for number, line in enumerate(text.splitlines(True), 1)]
    try:
        rows = list(whole_rows(lines, b",", "log"))
    except FuserecError:
        with pytest.raises(csv.Error):
            list(csv.reader(io.StringIO(text), strict=True))
    else:
        assert [row.line + row.text.count(b"\n") - 1 for row in rows] == last_lines


def test_a_large_log_matches_a_plain_dictionary(read, monkeypatch):
    monkeypatch.setattr("fuserec.io.text.BLOCK", 8192)
    numbers = np.random.default_rng(0).integers([9000, 6, 10**6], size=(30_000, 3)).tolist()
    rows = [("é" * (u % 23) + str(u), "x" * 7 * i + "y", 10**18 + t) for u, i, t in numbers]
    expected = {(u, i): t for u, i, t in sorted(rows, key=lambda row: -row[2])}
    assert timed(read(delimited(",")(rows))) == expected


SEEDS = [
    *(text.encode() for text in SAVINGS.values()),
    *CONTENTS.values(),
    zipped(CONTENTS["csv"]),
    b"0 1 2\n1 3\n2 4 5 6\n",
    b"user,item,date,time,qty,label,title\nu,a,31/01/2024,2:05 PM,(1),yes,Mug\nv,b,1 Feb 24,14:05,2,1,Cup\n",
]
SPLINTERS = [
    *(bytes([byte]) for byte in b'\0\xff\n\r\t ,;|:"{}[]-.e09'),
    b"::",
    b"null",
    b"9" * 20,
    b"\xc2\xb2",
    b"",
]
OPTIONS = [{}] * 6 + [
    {"header": False},
    {"header": True},
    {"quotes": False},
    {"min_rating": 4},
    {"k_core": 2},
]
OPTIONS += [{"format": kind} for kind in ("csv", "tsv", "triples", "adjacency", "jsonl")]
OPTIONS += [{"user": 2, "item": 1, "time": 3}, {"encoding": "utf-16"}, {"date_order": "ymd"}]


def mangle(rng):
    content = bytearray(SEEDS[rng.integers(len(SEEDS))])
    for _ in range(rng.integers(1, 5)):
        start = rng.integers(len(content) + 1)
        content[start : start + rng.choice([0, 0, 1, 1, 9, 99])] = SPLINTERS[rng.integers(len(SPLINTERS))]
    return bytes(content), OPTIONS[rng.integers(len(OPTIONS))]


@pytest.mark.parametrize("seed", range(4))
def test_mangled_files_are_read_or_refused(save, seed):
    rng, read = np.random.default_rng(seed), 0
    for _ in range(400):
        content, options = mangle(rng)
        with suppress(FuserecError):
            read += len(fuserec.read(save(content), **options)) > 0
        with suppress(FuserecError):
            fuserec.read(save("user,item\n1,7\n"), titles=save(content, "titles"))
    assert 20 < read < 380  # both outcomes were reached
