"""A later file is read as the first log was, and the parts of a split read back whole."""

import io
import json
import zipfile
from dataclasses import replace

import pyarrow as pa
import pytest
from pyarrow import parquet

import fuserec
from fuserec import FuserecError
from fuserec.cli import main
from fuserec.io.reading import as_log
from fuserec.io.writing import log_table
from tests.data.logs import listed, pairs, rows, steps, titles
from tests.io.test_formats import as_workbook

RATED = "user,item,rating,date\nu,a,5,31/01/2024\nu,b,2,01/02/2024\nv,a,4,02/02/2024\nu,c,4,03/02/2024\n"
APRIL_2 = 1_712_016_000


@pytest.fixture
def later(read, save):
    """Read a second file like a first, whose reading goes through JSON as a model's does."""

    def later(first, second, overrides=None, **options):
        like = json.loads(json.dumps(read(first, **options).reading, allow_nan=False))
        source = save(second, "later") if isinstance(second, str | bytes) else second
        return as_log(source, like, **overrides or {})

    return later


def test_the_threshold_and_the_order_of_dates_are_remembered(later):
    day = "user,item,rating,date\nu,x,5,02/04/2024\nu,y,1,02/04/2024\n"
    data = later(RATED, day, min_rating=4)
    assert (rows(data), pairs(data.rejected)) == ([("u", "x", APRIL_2, None, None)], {("u", "y")})
    assert len(later(RATED, day, {"min_rating": 1}, min_rating=4)) == 2
    assert len(later(RATED, day, {"rating": "none"}, min_rating=4)) == 2
    assert len(later(RATED, day, {"min_rating": 4}, rating="none")) == 1
    assert rows(later(RATED, day, {"date_order": "mdy"}))[0][2] == APRIL_2 - 58 * 86_400


def test_columns_are_remembered_where_a_file_has_them(later):
    first, options = "who,what,user,stars,qty\nu,a,x,5,1\n", {"user": 1, "item": "what", "quantity": "none"}
    assert pairs(later(first, "qty,user,What,WHO\n0,x,b,v\n", **options)) == {("v", "b")}
    assert pairs(later(first, "user_id,item_id\nv,b\n", min_rating=4, **options)) == {("v", "b")}
    assert pairs(later(first, "who,what,user\nv,b,x\n", {"user": "user"}, **options)) == {("x", "b")}
    assert pairs(later(first, pa.table({"what": ["b"], "who": ["v"]}), **options)) == {("v", "b")}


def test_positions_are_remembered_only_for_a_file_with_no_header(later):
    first, options = "a1,u1\nb1,u1\n", {"user": 2, "item": 1}
    assert pairs(later(first, "pear,ann\n", **options)) == {("ann", "pear")}
    assert pairs(later(first, "user,item\nann,pear\n", **options)) == {("ann", "pear")}


def test_date_and_clock_are_remembered_together(later):
    text = "user,item,date,time\nu,a,2024-04-02,00:01\n"
    assert rows(later(text, text))[0][2] == APRIL_2 + 60


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
@pytest.mark.parametrize("name", ["café", "tea"])
def test_an_encoding_and_a_separator_apply_only_where_they_fit(later, encoding, name):
    first, options = "user^item\nu^thé\n".encode(encoding), {"separator": "^"}
    for second in (f"user^item\nv^{name}\n".encode(encoding), f"user,item\nv,{name}\n"):
        assert pairs(later(first, second, encoding=encoding, **options)) == {("v", name)}


def test_other_options_of_layout_are_remembered(later):
    plain = 'user\titem\nu\t"a\n'
    assert pairs(later(plain, plain, quotes=False)) == {("u", '"a')}
    assert pairs(later(plain, 'user,item\nu,"a"\n', quotes=False)) == {("u", "a")}
    assert len(later("0 1 2 3\n1 4\n", "0 1 5\n1 2 4\n")) == 4
    assert len(later("0 1 5\n0 2 4\n", "0 1 5\n1 2 4\n")) == 2
    book = as_workbook(old=[("user", "item"), ("u", "a")], new=[("user", "item"), ("v", "b")])
    assert pairs(later(book, book, sheet="new")) == {("v", "b")}


def test_order_baskets_and_targets_are_remembered(later):
    assert steps(later("user,item\nu,a\n", "user,item\nu,c\nu,b\n", ordered=True)) == "c b"
    assert steps(later("user,item\nu,a\n", "user,item\nu,c\nu,b\n", {"ordered": False}, ordered=True)) == "bc"
    day = later("user,item,order,event\nu,a,1,buy\nu,b,1,view\n", "user,item,order,event\nu,c,2,view\n")
    assert (rows(day), day.events.kinds.targets) == ([("u", "c", None, "2", "view")], ("buy",))


def test_the_k_core_and_the_titles_are_not_applied_again(later, save):
    first = "user,item\nu,a\nu,b\nv,a\nv,b\n"
    day = later(first, "user,item\nw,c\n", k_core=2, titles=save("item,title\na,Mug\n", "titles"))
    assert (pairs(day), day.titles) == ({("w", "c")}, None)


@pytest.mark.parametrize("line", ["", "u,b,1,1,buy,9\n", "u,b,5,-1,buy,9\n", "u,b,5,1,impression,9\n"])
def test_a_quiet_day_has_no_events(read, save, line):
    header = "user,item,rating,quantity,event,time\n"
    first = read(header + "u,a,5,1,buy,1\n", min_rating=4)
    day = as_log(save(header + line), first.reading)
    assert (len(day.events), len(day.users), sum(day.dropped.values())) == (0, 0, bool(line))
    assert len(day.rejected or ()) == line.startswith("u,b,1")
    assert rows(first.merge(day)) == rows(first)
    with pytest.raises(FuserecError, match=r"no rows of data|Every row"):
        read(header + line, min_rating=4)


def test_a_model_that_remembers_nothing_takes_a_quiet_day(save):
    assert len(as_log(save("user,item\n"), {})) == 0


def test_a_blank_file_is_a_quiet_day_only_where_there_is_no_header_line(later):
    assert len(later('{"user": 1, "item": 2}\n', "")) == len(later("1,2\n", "")) == 0
    with pytest.raises(FuserecError, match="is empty"):
        later(RATED, "")


def test_a_days_ratings_are_on_the_first_logs_scale(later):
    assert len(later(RATED, "user,item,rating\nu,x,1\nu,y,0\n")) == 2
    with pytest.raises(FuserecError, match="--min-rating"):
        later("user,item,rating\nu,a,1\n", "user,item,rating\nu,x,1\nu,y,0\n")


def test_a_later_row_needs_no_time(later):
    day = later(RATED, "user,item,date\nu,w,\nu,x,2024-04-02\nu,y,\nu,z,2024-04-03\n")
    assert [row[2] - APRIL_2 for row in rows(day)] == [0, 0, 0, 86_400]
    assert later(RATED, "user,item,date\nu,x,\n").times is None


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("user,item,rating\nu,a,5\nu,b,1\n", {"min_rating": 4}),
        ("user,item,is_new\nu,a,1\nu,b,0\n", {"label": "is_new"}),
        ("user,item,shop\nu,a,x\nu,b,y\n", {"drop": "shop=y"}),
        ("user,item,household\nu,a,h\n", {"user": "household"}),
        ("user,item\nu,b\nu,a\n", {"ordered": True}),
    ],
)
def test_a_log_that_was_read_without_the_memory_is_refused(read, text, option):
    like = read(text, **option).reading
    with pytest.raises(FuserecError, match=f"give {next(iter(option))}= to fuserec.read"):
        as_log(read(text), like)
    assert listed(as_log(read(text, **option), like)) == listed(read(text, **option))


def test_a_log_that_the_memory_would_not_change_is_taken(read):
    like = read("user,item,rating,event\nu,a,5,buy\n", min_rating=4).reading
    assert len(as_log(read("user,item,rating\nu,a,4\n"), like)) == 1
    assert len(as_log(read("user,item,rating\nu,a,1\n", rating="none"), like)) == 1
    assert as_log(read("user,item,event\nu,a,view\n"), like).events.kinds.targets == ("buy",)
    with pytest.raises(FuserecError, match="read already"):
        as_log(read(RATED), like, min_rating=2)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("user,item,title\nu,007,Mug\nu,7,\n", {}),
        ("user,item\nu,b\nu,a\nu,b\n", {"ordered": True}),
        ("user,item,visit\nu,b,9\nu,a,1\nu,c,\n", {"basket": "visit"}),
        ("user,item,time,event\nu,b,1,view\nu,a,1,buy\nv,c,2,dislike\n", {"target": "view", "ordered": True}),
        ("user,item,order,liked,time\nu,b,x,1,1\nu,a,x,1,2\nu,c,y,0,3\n", {}),
    ],
)
def test_a_written_log_reads_back(read, tmp_path, text, options):
    def whole(log):
        targets = log.events.kinds and log.events.kinds.targets
        return rows(log), steps(log), targets, log.titles and titles(log), log.rejected and rows(log.rejected)

    data, path = read(text, **options), tmp_path / "log.parquet"
    parquet.write_table(log_table(data), path)
    assert (whole(fuserec.read(path)), fuserec.read(path).reading) == (whole(data), data.reading)
    assert whole(as_log(path, {"user": "item_id", "label": "none", "time": "none"})) == whole(data)


def test_rejections_with_text_ids_are_written_beside_integers(read, tmp_path):
    data = replace(fuserec.read(pa.table({"user": [1], "item": [2]})), rejected=read("user,item\nann,3\n"))
    parquet.write_table(log_table(data), tmp_path / "log.parquet")
    assert pairs(fuserec.read(tmp_path / "log.parquet").rejected) == {("ann", "3")}


def test_a_part_of_a_split_remembers_the_export(save, tmp_path):
    main(
        ["split", str(save(RATED)), "-o", str(tmp_path / "parts"), "--min-rating", "4", "--at", "2024-02-03"]
    )
    train, test = (fuserec.read(tmp_path / "parts" / f"{name}.parquet") for name in ("train", "test"))
    assert (pairs(train), pairs(test)) == ({("u", "a"), ("v", "a")}, {("u", "c")})
    assert pairs(train.rejected) == {("u", "b")}
    day = as_log(save("user,item,rating,date\nu,x,5,02/04/2024\nu,y,1,02/04/2024\n"), train.reading)
    assert rows(day) == [("u", "x", APRIL_2, None, None)]


@pytest.mark.parametrize(
    ("train", "test"),
    [("train.txt.gz", "test.txt.gz"), ("a_training.csv", "a_test.csv"), ("train/0", "test/0")],
)
def test_a_folder_with_a_test_part_is_refused(save, tmp_path, train, test):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in (train, test):
            archive.write(save(RATED, f"parts/{name}"), name)
    with pytest.raises(FuserecError) as error:
        fuserec.read(tmp_path / "parts")
    assert f"Pass {tmp_path / 'parts' / train.split('/')[0]} instead" in str(error.value)
    with pytest.raises(FuserecError, match="Unpack it"):
        fuserec.read(save(content.getvalue(), "parts.zip"))
