import zoneinfo
from datetime import UTC, date, datetime

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import fuserec
from fuserec import FuserecError
from fuserec.cli import main
from fuserec.data.summary import summarise
from fuserec.io.reading import as_log

SECOND = 10**9
MOMENT = int(datetime(2024, 1, 31, 14, 5, tzinfo=UTC).timestamp()) * SECOND
MIDNIGHT = MOMENT - (14 * 60 + 5) * 60 * SECOND


@pytest.fixture
def times(read):
    def times(*cells, **options):
        rows = "".join(f"u;{n};{cell}\n" for n, cell in enumerate(cells))
        return read("user;item;date\n" + rows, **options).times.tolist()

    return times


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31 14:05", "2024-01-31T14:05:00Z", "2024-01-31T15:05:00+01:00", "2024-01-31 14:05:00 UTC"),
        *(
            "2024/1/31 9:05 -0500",
            "31/01/2024 14:05",
            "1/31/2024 2:05:00 PM",
            "1/31/24 14:05",
            "31.01.2024, 14:05",
        ),
        *(
            "31 Jan 2024 14:05",
            "January 31st, 2024 2:05pm",
            "Wed, 31 Jan 2024 14:05:00 GMT",
            "31-Jan-24 14:05",
        ),
        *("1706709900", " 1706709900.0", "1706709900000", "1706709900000000", "1706709900000000000"),
        *("1.7067099E+09", "20240131140500", "45322.5868055556", "45322,5868055556"),
    ],
)
def test_spellings_of_one_moment(times, cell):
    assert times(cell) == [MOMENT]


@pytest.mark.parametrize("cell", ["2024-01-31", "20240131", "31/1/2024", "45322", "1/31/2024 12:00 AM"])
def test_spellings_of_one_day(times, cell):
    assert times(cell) == [MIDNIGHT]


@pytest.mark.parametrize(
    "cell",
    [
        "1706709900.000000001",
        "1706709900000.000001",
        "2024-01-31 14:05:00.000000001",
        "31/1/2024 14:05:00,000000001",
    ],
)
def test_every_digit_is_kept(times, cell):
    assert times(cell) == [MOMENT + 1]


def test_spellings_may_be_mixed(times):
    assert times("1706709900", "1706709900000") == [MOMENT] * 2
    assert times("2024-01-31T14:05Z", "2024-01-31 14:05", "31 Jan 2024 14:05") == [MOMENT] * 3


def test_day_or_month_first_is_the_users_choice(times):
    with pytest.raises(FuserecError, match=r"'01/02/2024'.*--date-order dmy or --date-order mdy"):
        times("01/02/2024")
    assert times("01/02/2024", date_order="dmy") == times("2024-02-01")
    assert times("01/02/2024", date_order="mdy") == times("2024-01-02")
    with pytest.raises(FuserecError, match=r"line 2: .*not a date in mdy order"):
        times("31/01/2024", date_order="mdy")


def test_a_late_row_settles_the_order_of_all(times, small_blocks):
    early = ["01/02/2024"] * 100
    assert times(*early, "31/01/2024") == times(*["2024-02-01"] * 100, "2024-01-31")
    with pytest.raises(FuserecError, match="mix day-first and month-first"):
        times("01/31/2024", *early, "31/01/2024")


@pytest.mark.parametrize("cell", ["soon", "2024-02-30", "2024-01-31 25:00", "9999-12-31", "1e40", "14:05"])
def test_what_is_no_time(times, cell):
    with pytest.raises(FuserecError, match=r"line 4: the time .*--time none"):
        times("", "2024-01-31", cell)


def test_date_and_clock_in_two_columns(read):
    assert read("user,item,date,time\nu,a,2024-01-31,14:05\n").times.tolist() == [MOMENT]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (pd.Timestamp("2024-01-31 15:05:00.000000001", tz="Europe/Paris"), MOMENT + 1),
        (datetime(2024, 1, 31, 14, 5), MOMENT),
        (date(2024, 1, 31), MIDNIGHT),
        (1706709900.5, MOMENT + SECOND // 2),
    ],
)
def test_typed_times(value, expected):
    data = fuserec.read(pd.DataFrame({"user": [1, 2], "item": [1, 2], "time": [value, None]}))
    assert (data.times.tolist(), data.dropped) == ([expected], {"no time": 1})


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31 14:05:00 +0000 UTC", "Wed Jan 31 15:05:00 +0100 2024", "31/Jan/2024:09:05:00 -0500"),
        *(
            "Wed Jan 31 2024 15:05:00 GMT+0100 (Central European Time)",
            "2024-01-31 06:05 PST",
            "202401311405",
        ),
        *("2024-01-31 09:05:00 America/New_York", "January 31, 2024 at 2:05\u202fp.m."),
    ],
)
def test_zones_need_no_database_on_the_system(times, cell):
    zoneinfo.reset_tzpath([])
    zoneinfo.ZoneInfo.clear_cache()
    try:
        assert times(cell) == [MOMENT]
    finally:
        zoneinfo.reset_tzpath()


def test_a_named_zone_has_summer_time(times):
    assert times("2024-07-01 14:00 Europe/Paris") == times("2024-07-01 12:00")


def test_the_zone_of_a_typed_column_is_never_looked_up():
    column = pa.array([MOMENT], pa.timestamp("ns", "Nowhere/Known"))
    assert fuserec.read(pa.table({"user": [1], "item": [1], "seen": column})).times.tolist() == [MOMENT]


def test_any_other_spelling_has_a_pattern(times):
    with pytest.raises(FuserecError, match="--time-format"):
        times("14h05 31.01.2024")
    assert times("14h05 31.01.2024", "", time_format="%Hh%M %d.%m.%Y") == [MOMENT]
    with pytest.raises(FuserecError, match=r"line 3: .*does not fit"):
        times("310124", "310224", time_format="%d%m%y")


@pytest.mark.parametrize(
    ("cell", "blank"),
    [
        ("20240131", "0"),
        ("1706659200000", "-1"),
        ("45322", "0"),
        ("2024-01-31", "1970-01-01"),
        ("31.1.2024", "0001-01-01"),
    ],
)
def test_what_stands_for_no_time(times, cell, blank):
    assert times(blank, cell, blank) == [MIDNIGHT]


def test_the_unit_is_that_of_the_first_log(read, save):
    def later(first, second):
        like = read(f"user,item,ts\nu,a,{first}\n").reading
        return as_log(save(f"user,item,ts\nu,b,{second}\n"), like).times.tolist()

    assert later("45000", "20240131") == [20240131 * SECOND]
    assert later("499999999", "500000001") == [500000001 * SECOND]
    assert later("45000.5", "45322") == later("1700000000", "2024-01-31") == [MIDNIGHT]
    for first, second in (("7", "2024-01-31"), ("2024-01-31", "7")):
        with pytest.raises(FuserecError, match="cannot be put in order"):
            later(first, second)


def test_numbers_stay_numbers_in_a_split(save, tmp_path):
    main(["split", str(save("user,item,time\nu,a,7\nu,b,9\n")), "--at", "8", "-o", str(tmp_path / "parts")])
    assert parquet.read_table(tmp_path / "parts/test.parquet")["time"].to_pylist() == [9]
    assert summarise(fuserec.read(tmp_path / "parts/train.parquet"))["time_span"] == ["7", "7"]
