"""Input that cannot be read, or that reads in two ways, gets a message that names the cause."""

import io

import pytest

import fuserec
from fuserec import FuserecError
from fuserec.io.text import MAX_LINE
from fuserec.io.values import MAX_ID
from tests.data.logs import pairs

TRIPLES = "".join(f"{n % 3} {n} 5\n" for n in range(20))
REFUSALS = [
    ("", {}, "log.csv is empty"),
    ("\ufeff \r\n\n", {}, "log.csv is empty"),
    (",,\n,,\n", {}, "no row with two filled cells"),
    ("user,item\n", {}, "no rows of data in .*log.csv"),
    ("user,item\n,a\n", {}, "Every row .* 1 with 'no user'"),
    (b"\x89PNG\r\n\x1a\n\0\0", {}, "log.csv is a binary file"),
    (bytes(range(9)) * 20, {}, "log.csv is a binary file"),
    ("user,item\na,b\n".encode("utf-16-le"), {}, "--encoding"),
    ("<!DOCTYPE html>\n<p>a, b</p>\n", {}, "web page"),
    ("Dear reader\nthis is no log\n", {}, "Cannot tell the format"),
    ("1\n2\n3\n", {}, "one column|no item"),
    ("user,item,time\na,b,1\n\nc,d", {}, "log.csv, line 4: expected 3 cells but found 2"),
    ("user,item\na,b\nc,d,e\n", {}, "line 3: expected 2 cells but found 3"),
    ('user,item\na,b\nc,"d', {}, "line 3: a quote is not closed"),
    (TRIPLES + "1 2\n", {}, "line 21: expected 3 cells but found 2"),
    ("0 1 5\n1 2 4\n2 3", {}, "--format"),
    ("1:1 2 3 4\n2:5 6\n", {}, "--format"),
    ("u1\ti1,i2\nu2\ti3,i4,i5\n", {}, "--item-separator ,"),
    ('{"user": 1, "item": 2}\n{"user": 1, "it', {}, "line 2: .* not a whole JSON object"),
    ('[{"user": 1, "item": 2}]', {}, "no list around them"),
    ('{"user": 1, "item": [2, 3]}\n', {}, "'item' holds lists of items"),
    ("who,what\n1,2\n", {}, "who  what.*--user who --item what"),
    ("col1,col2\nu1,i1\n", {}, "--user col1 --item col2"),
    ("ann,apple\nbo,pear\n", {}, "--no-header"),
    ("ann,apple\nbo,pear\n", {"user": 1, "item": 2}, "--header or --no-header"),
    ("2024-01-01,u1,5\n2024-01-02,u2,6\n", {}, "column 1 holds times.*--user 2 --item 3"),
    ("o1,u1,i1\no2,u2,i2\n", {}, "no header.*column 3 too may hold ids"),
    ("a|1,b\nc|2,d\n", {}, "--separator"),
    (
        "user_id,customer_id,item\n1,2,3\n",
        {},
        "'user_id' and 'customer_id' could each be the user.*--user user_id",
    ),
    ("user,item,item\n1,2,3\n", {}, "--item"),
    ("user,item\n1,2\n", {"time": "when"}, "--time: .* no column 'when'"),
    ("user,item\n1,2\n", {"item": 3}, "no column '3'"),
    ("user,item\n1,2\n", {"user": "item", "item": 2}, "both mean"),
    ("user,item\n1,2\n", {"min_rating": 3}, "--rating"),
    ("user,item\n1,2\n", {"k_core": 2}, "--k-core 2 leaves nothing"),
    ("user,item\n1,2\n", {"users": "x"}, "no reading option 'users'"),
    ("user,item\n1,2\n", {"encoding": "gzip"}, "not a text encoding"),
    ("user,item\n1,2\n", {"separator": "ab"}, "--separator"),
    ("user,item\n1,2\n", {"format": "parquet"}, "log.csv"),
    ("user,item\n1,2\n", {"format": "xlsx"}, "log.csv"),
    ("user,item,rating\n,2,x\n1,2,good\n", {}, "line 3: the rating 'good' .* --rating none"),
    ("user;item;rating\n1;2;1,234\n", {}, "thousands or decimals"),
]


@pytest.mark.parametrize(("content", "options", "message"), REFUSALS)
def test_refusal(read, content, options, message):
    with pytest.raises(FuserecError, match=f"(?s){message}"):
        read(content, **options)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Report\nwhat,who\napple,ann\n", {"user": "WHO", "item": "what"}),
        ("what,who\napple,ann\n", {"user": 2, "item": 1, "header": True}),
        ("ann,apple\n", {"header": False}),
        ("ann apple\n", {"format": "adjacency"}),
        ("user^item\nann^apple\n", {"separator": "^"}),
        ("user_id,customer_id,item\n1,ann,apple\n", {"user": "customer_id"}),
        ("user,item,rating\nann,apple,good\n", {"rating": "none"}),
    ],
)
def test_the_named_option_settles_it(read, content, options):
    assert pairs(read(content, **options)) == {("ann", "apple")}


@pytest.mark.parametrize("source", ["missing.csv", [], None, {"user": [1]}, [("ann", "apple")], b"a,b"])
def test_what_is_no_log(source):
    with pytest.raises(FuserecError, match=r"Cannot read|nothing to read"):
        fuserec.read(source)


def test_limit_on_ids(read):
    assert pairs(read(f"user,item\na,{'x' * MAX_ID}\n")) == {("a", "x" * MAX_ID)}
    with pytest.raises(FuserecError, match=r"line 2: .*limit of 1,024 bytes") as error:
        read(f"user,item\na,{'x' * (MAX_ID + 1)}\n")
    assert "x" * 100 not in str(error.value)


def test_limit_on_lines(read):
    assert len(read("user,item,note\n" + "a,b,".ljust(MAX_LINE, "x") + "\n")) == 1
    with pytest.raises(FuserecError, match=r"line 2: .*limit of 4 MiB"):
        read("user,item,note\n" + "a,b,".ljust(MAX_LINE + 1, "x") + "\n")


@pytest.mark.parametrize(("start", "filler"), [(b"", b"x"), (b'user,item\na,"', b"x\n")])
def test_endless_input_is_refused_early(monkeypatch, start, filler):
    stream = io.BufferedReader(io.BytesIO(start + filler * 8 * MAX_LINE))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stream))
    with pytest.raises(FuserecError, match="standard input, line"):
        fuserec.read("-")
    assert stream.tell() < 2 * MAX_LINE


@pytest.mark.parametrize(
    ("row", "bad"),
    [
        ("u,i{},1\n", "u,i,x\n"),
        ("u i{} 1\n", "u i x\n"),
        ('{{"user":"u","item":"i{}","time":1}}\n', '{"user":"u","item":"i","time":"x"}\n'),
    ],
)
def test_the_line_is_right_in_a_later_block(read, small_blocks, row, bad):
    header = "" if "user" in row else row.replace("u", "user").replace("i{}", "item").replace("1", "time")
    with pytest.raises(FuserecError, match="line 203: the time 'x'"):
        read((header or "\n") + " \n" + "".join(row.format(n) + "\n" for n in range(100)) + bad)
