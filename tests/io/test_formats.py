"""Each kind of file, and the ways in which people save it."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import datetime

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

import fuserec
from fuserec import FuserecError
from tests.data.logs import pairs, timed

ROWS = [("7", "10", "4.5", "1700000000"), ("7", "011", "3", "1700000060"), ("8", "10", "5", "1700000120")]
HEADER = ("user_id", "item_id", "rating", "timestamp")
EXPECTED = {(user, item): int(time) * 10**9 for user, item, _, time in ROWS}


def lines(separator=",", rows=(HEADER, *ROWS), cell="{}"):
    return "".join(separator.join(map(cell.format, row)) + "\n" for row in rows)


CSV = lines()
SAVINGS = {
    **{f"separated by {s!r}": lines(s) for s in (",", ";", "\t", "|", "::", " ", ", ", "  ")},
    **{f"no header, {s!r}": lines(s, ROWS) for s in (",", ";", "\t", "|", "::", " ", ", ")},
    "quoted": lines(";", cell='"{}"'),
    "quoted and spaced": lines(", ", cell='"{}"'),
    "padded": lines(cell=" {}\xa0"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "bom": "\ufeff" + CSV,
    "bom, no header": "\ufeff" + lines(rows=ROWS),
    "no last line end": CSV.strip(),
    "empty rows": "\n\n" + CSV.replace("\n", "\n\n  \n,,,\n"),
    "title rows": "Sales report\nUser,admin\n,,,\n" + CSV,
    "title row, no header": "Sales report,,,\n\n" + lines(rows=ROWS),
    "title row, spaces": "Sales report\n" + lines(" "),
    "group names": "Customer,Product,,\n" + CSV,
    "sep line": "sep=;\n" + lines(";"),
    "decimal comma": lines(";").replace(".", ","),
    "decimal comma, no header": lines(";", ROWS).replace(".", ","),
    "trailing separator": CSV.replace("\n", ",\n"),
    "trailing separator below the header": lines(rows=[HEADER]) + lines(rows=ROWS).replace("\n", ",\n"),
    "reversed": lines(rows=[row[::-1] for row in (HEADER, *ROWS)]),
    "time before rating": lines(rows=[(u, i, t, r) for u, i, r, t in ROWS]),
    "float ids": CSV.replace("\n7,", "\n7.0,"),
    "pandas index": lines(rows=[("", *HEADER), *((str(n), *row) for n, row in enumerate(ROWS))]),
    "movielens": lines(rows=[("userId", "movieId", "rating", "timestamp"), *ROWS]),
    "words": lines(rows=[("CUSTOMER ID ", "Stock Code", "Stars", "Order date"), *ROWS]),
    "recbole": lines("\t", [("user_id:token", "item_id:token", "rating:float", "timestamp:float"), *ROWS]),
    "amazon 2014": "".join(
        json.dumps({"reviewerID": u, "asin": i, "helpful": [0, 1], "overall": float(r)}
                   | {"unixReviewTime": int(t), "reviewTime": "11 14, 2023"}) + "\n"
        for u, i, r, t in ROWS
    ),
    "amazon 2023": "".join(
        json.dumps({"title": "Great", "text": "a\nb", "asin": "x", "parent_asin": i, "user_id": u}
                   | {"rating": float(r), "timestamp": int(t) * 1000}) + "\n"
        for u, i, r, t in ROWS
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", SAVINGS)
def test_savings_read_alike(read, name):
    data = read(SAVINGS[name])
    assert (timed(data), data.dropped, data.titles) == (EXPECTED, {}, None)
    assert pairs(read(SAVINGS[name], min_rating=4.5)) == {("7", "10"), ("8", "10")}


def zipped(content, name="logs/a.csv"):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "About this log")
        archive.writestr(name, content)
    return file.getvalue()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def as_parquet():
    file = io.BytesIO()
    parquet.write_table(pa.table(dict(zip(HEADER, zip(*ROWS, strict=True), strict=True))), file)
    return file.getvalue()


def as_workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


CONTENTS = {"csv": CSV.encode(), "parquet": as_parquet(), "xlsx": as_workbook(log=[HEADER, *ROWS])}
PACKINGS = [bytes, gzip.compress, bz2.compress, lzma.compress, zstd, zipped]


@pytest.mark.parametrize("pack", PACKINGS)
@pytest.mark.parametrize("kind", CONTENTS)
def test_a_file_is_known_by_its_content(read, kind, pack):
    assert timed(read(pack(CONTENTS[kind]))) == EXPECTED


@pytest.mark.parametrize(
    "content", [*(p(CSV.encode() * 9) for p in PACKINGS[1:]), *list(CONTENTS.values())[1:]], ids=len
)
def test_a_truncated_file_is_refused(read, content):
    with pytest.raises(FuserecError, match=r"log\.csv is cut short or damaged"):
        read(content[:-9])


def test_parts_of_a_folder(save):
    save(lines(rows=[row[::-1] for row in (HEADER, ROWS[0])]), "parts/0.csv")
    save(lines(rows=[ROWS[1][::-1]]), "parts/1.csv")  # takes the first part's header
    save(gzip.compress(lines("\t", [HEADER, ROWS[2]]).encode()), "parts/day=2/2.tsv.gz")
    save("", "parts/3.csv")
    save(lines(rows=[HEADER]), "parts/4.csv")
    save(b"\xff\0", "parts/.0.csv.crc")
    assert timed(fuserec.read(save("done", "parts/_SUCCESS").parent)) == EXPECTED


def test_parts_must_agree_on_having_times(save):
    parts = [save(CSV, "a.csv"), save("user,item\n9,10\n", "b.csv")]
    with pytest.raises(FuserecError, match="--time none"):
        fuserec.read(parts)
    assert pairs(fuserec.read(parts, time="none")) == {*EXPECTED, ("9", "10")}


def test_parts_joined_with_their_headers(read):
    data = read(CSV + CSV)
    assert (timed(data), data.dropped) == (EXPECTED, {"repeated header": 1, "repeated event": 3})


def test_workbook_cells_keep_their_meaning(read):
    day = datetime(2023, 11, 14, 22, 13, 20)
    rows = [
        (),
        ("Report",),
        (),
        ("user", "item", "date"),
        (17850, "007", day),
        (),
        ("NA", 123456789012345, day),
    ]
    data = read(as_workbook(log=rows))
    assert timed(data) == {("17850", "007"): 17 * 10**17, ("NA", "123456789012345"): 17 * 10**17}
    assert not data.dropped
    with pytest.raises(FuserecError, match=r"sheet 'log', row 8: the time 'soon'"):
        read(as_workbook(log=[*rows, (1, 2, "soon")]))


def test_several_sheets_need_a_choice(read):
    book = as_workbook(old=[HEADER, *ROWS[:2]], new=[HEADER, ROWS[2]])
    assert timed(read(as_workbook(notes=[("Read me",)], log=[HEADER, *ROWS]))) == EXPECTED
    with pytest.raises(FuserecError, match="'old', 'new': pass --sheet"):
        read(book)
    assert pairs(read(book, sheet="new")) == {("8", "10")}
    assert timed(read(book, sheet="all")) == EXPECTED


def test_adjacency_users_may_have_no_items(read):
    data = read("0 1 2\n1 \n2")
    assert (pairs(data), len(data.users), data.dropped) == ({("0", "1"), ("0", "2")}, 1, {"no item": 2})


def test_adjacency_lines_may_look_like_triples(read):
    data = read("".join(f"{user} 4 5\n" for user in range(2000)) + "2000 1 2 3\n")
    assert len(data) == 4003


def test_a_tab_may_follow_the_user(read):
    assert pairs(read("0\t1 2\n1\t3 4 5\n")) == pairs(read("0 1 2\n1 3 4 5\n"))


def test_triples_or_adjacency_is_the_users_choice(read):
    with pytest.raises(FuserecError, match=r"--format adjacency.*--format triples"):
        read("0 1 5\n1 2 4\n")
    assert pairs(read("0 1 5\n1 2 4\n", format="triples")) == {("0", "1"), ("1", "2")}
    assert len(read("0 1 5\n1 2 4\n", format="adjacency")) == 4
    assert pairs(read("0 1 5\n1 2 4\n0 3 5\n")) == {("0", "1"), ("1", "2"), ("0", "3")}


def test_amazon_ratings_put_the_item_first_in_2018(read):
    pair = ("A2SUAM1J3GNN3B", "0000013714")
    assert pairs(read("{},{},5.0,1252800000\n".format(*pair))) == {pair}
    assert pairs(read("{1},{0},5.0,1252800000\n".format(*pair))) == {pair}


def test_json_ids_may_change_type(read):
    text = (
        '{"user": 1, "item": 9007199254740993}\n\n{"item": "007", "user": "a"}\n{"user": null, "item": 1}\n'
    )
    data = read(text)
    assert (pairs(data), data.dropped) == ({("1", "9007199254740993"), ("a", "007")}, {"no user": 1})


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_must_be_named(read, encoding):
    content = "user,item\nann,café\n".encode(encoding)
    with pytest.raises(FuserecError, match=r"log\.csv(, line 2: | is a binary file).*--encoding"):
        read(content)
    assert pairs(read(content, encoding=encoding)) == {("ann", "café")}


def test_quoted_line_breaks_may_span_blocks(read, small_blocks):
    rows = [f'{n},"a\n\n""b"",\n",i{n},5" nail\n' for n in range(100)]
    text = "user,note,item,size\n" + "".join(rows)
    assert pairs(read(text)) == {(str(n), f"i{n}") for n in range(100)}
    with pytest.raises(FuserecError, match="line 402: expected 4 cells but found 2"):
        read(text + "1,2\n")


def test_quotes_may_be_plain_text(read):
    text = 'user\titem\tnote\n1\ta\t"Big\n2\tb\tfine\n3\tc\ta "good" one\n'
    with pytest.raises(FuserecError, match=r"(?s)line 2: a quote is not closed.*--no-quotes"):
        read(text)
    assert len(read(text, quotes=False)) == 3
