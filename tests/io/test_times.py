from datetime import UTC, date, datetime

import pandas as pd
import pytest

import fuserec
from fuserec import FuserecError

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
