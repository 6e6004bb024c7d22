"""Small logs in layouts that people really have. Every value in them is invented."""

import csv
import io
import re
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pyarrow as pa
import pytest
from pyarrow import parquet

import fuserec
from fuserec import FuserecError
from fuserec.cli import main
from fuserec.data.summary import summarise
from fuserec.io.reading import as_log
from tests.data.logs import listed, pairs, titles
from tests.io.advice import advised

FOLDER = Path(__file__).parent / "cases"
USUAL, SPAN = (4, 5, 12), ["2024-03-10 09:00:00", "2024-03-21 10:17:00"]
# The users, items and pairs; the times; and what a refusal must say, if there is one.
CASES = {
    "mixed_space_then_tab.txt": (USUAL, None, ""),
    "no_header_event_first.csv": (USUAL, SPAN, "column 1 holds kinds of event.*--user 2 --item 3"),
    "no_header_event_middle.csv": (USUAL, None, "column 2 holds kinds of event.*--user 1 --item 3"),
    "no_header_event_last.csv": (USUAL, SPAN, ""),
    "no_header_row_number.csv": (USUAL, SPAN, "column 1 is a row number.*--user 2 --item 3"),
    "taobao_behavior.csv": (USUAL, SPAN, ""),
    "yoochoose_clicks.dat": (USUAL, SPAN, ""),
    "steam_200k.csv": (USUAL, None, ""),
    "konect_pairs.txt": (USUAL, None, ""),
    "konect_times.txt": (USUAL, SPAN, ""),
    "unclosed_quote.tsv": (USUAL, None, "line 4.*--no-quotes"),
    "lastfm_360k.tsv": (USUAL, None, "line 3.*--no-quotes"),
    "recbole_history.inter": ((4, 4, 4), None, ""),
    "recbole_item_seq.inter": (USUAL, None, "(?i:item_id:token_seq)' holds lists"),
    "deskdrop.csv": (USUAL, SPAN, ""),
    "person_and_session.csv": (USUAL, SPAN, ""),
    "complete_journey.csv": (USUAL, SPAN, ""),
    "shopify_orders.csv": (USUAL, ["2024-03-10 14:00:00", "2024-03-19 15:03:00"], ""),
    "event_remove_from_cart.csv": (USUAL, SPAN, ""),
    "event_impression.csv": (USUAL, SPAN, ""),
    "event_unlike.csv": (USUAL, SPAN, ""),
    "order_status.csv": (USUAL, SPAN, ""),
    "personalize.csv": ((4, 5, 18), [SPAN[0], "2024-03-27 10:59:00"], ""),
    "is_liked_true_false.csv": (USUAL, None, ""),
    "feedback_plus_minus.csv": (USUAL, None, ""),
    "rejected_items.csv": (USUAL, None, ""),
    "placeholder_zero.csv": (USUAL, SPAN, "'0' has 67%"),
    "placeholder_minus_one.csv": (USUAL, SPAN, "'-1' has 67%"),
    "placeholder_anonymous.csv": (USUAL, SPAN, "(?i:'anonymous') has 67%"),
    "placeholder_guest.csv": (USUAL, SPAN, "(?i:'guest') has 67%"),
    "time_zeros.csv": ((4, 5, 10), SPAN, ""),
    "time_mmdd.csv": (USUAL, ["511", "1111"], ""),
    "time_is_duration.csv": (USUAL, None, "durations.*--time none"),
    "time_view_time.csv": (USUAL, SPAN, ""),
    "time_counter_74000.csv": (USUAL, ["74000", "74550"], ""),
    "time_counter_75000.csv": (USUAL, ["75100", "75650"], ""),
    "time_period.csv": (USUAL, ["2024-03-10 00:00:00", "2024-03-21 00:00:00"], ""),
    "tafeng.csv": (USUAL, ["2000-11-10 00:00:00", "2000-11-21 00:00:00"], ""),
    "time_showtime.csv": (USUAL, SPAN, ""),
    "gorse_export.csv": (USUAL, SPAN, ""),
    "foursquare.csv": (USUAL, SPAN, ""),
    "diginetica_order.csv": ((4, 3, 12), ["2024-03-10 00:00:00", "2024-03-13 00:00:00"], "(?i:sessionId)"),
    "last_basket.csv": ((3, 6, 15), [SPAN[0], "2024-03-19 10:03:00"], ""),
}
DATES = ("%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S", "%d %b %Y %H:%M:%S")


def found(data):
    summary = summarise(data)
    return (summary["users"], summary["items"], summary["interactions"]), summary["time_span"]


def saved_again(text):
    """With another letter case, spelling of dates or separator."""
    yield from (text, text.upper(), text.lower())
    for spelling in DATES:
        spelled = lambda time, to=spelling: datetime.fromisoformat(time[1]).strftime(to)  # noqa: E731
        yield re.sub(r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)(\.\d+Z)?", spelled, text)
    for separator in ";\t|" if "," in text else "":
        file = io.StringIO()
        csv.writer(file, delimiter=separator).writerows(csv.reader(io.StringIO(text)))
        yield file.getvalue()


@pytest.mark.parametrize("name", CASES)
def test_a_case_is_read_rightly_however_it_is_saved(save, name):
    counts, span, refusal = CASES[name]
    for text in dict.fromkeys(saved_again((FOLDER / name).read_text())):
        data, said = advised(save(text))
        assert found(data) == (counts, span), text
        assert re.search(f"(?s){refusal}", said) if refusal else not said, text


@pytest.mark.parametrize("name", ["netflix_blocks.txt", "netflix_one_movie.txt"])
def test_the_netflix_layout_is_named(name):
    with pytest.raises(FuserecError, match="Netflix Prize"):
        fuserec.read(FOLDER / name)


@pytest.mark.parametrize("name", ["taobao_behavior.csv", "yoochoose_clicks.dat", "no_header_row_number.csv"])
def test_categories_and_row_numbers_are_no_ratings(name):
    assert "rating" not in advised(FOLDER / name)[0].reading


def test_what_else_the_cases_hold():
    def read(name, **options):
        return fuserec.read(FOLDER / name, **options)

    assert read("steam_200k.csv").events.repeat_count == 8
    assert "not read: 'item_id_list:token_seq'" in read("recbole_history.inter").notes[0]
    assert "event = 'EVENT_TYPE'; not read: 'EVENT_VALUE'" in read("personalize.csv").notes[0]
    assert titles(read("shopify_orders.csv"))["SKU-501"] == "Mug"
    assert read("time_zeros.csv").dropped == {"no time": 2}
    assert {
        item for _, item in pairs(read("diginetica_order.csv", user="sessionId").split(by="last")[1])
    } == {"501"}
    assert len(read("last_basket.csv").split(by="last")[1]) == 9
    assert {("101", "504"), ("101", "505")} <= pairs(read("rejected_items.csv").exclusions)


def test_a_threshold_for_each_kind_of_event(capsys):
    flags = ["--drop", "EVENT_TYPE=watch and EVENT_VALUE<=0", "--drop", "EVENT_TYPE=rate and EVENT_VALUE<=1"]
    main(["inspect", str(FOLDER / "personalize.csv"), *flags])
    assert "interactions    12" in capsys.readouterr().out


def test_a_counter_keeps_its_scale_in_a_later_file():
    first = fuserec.read(FOLDER / "time_counter_74000.csv")
    merged = first.merge(as_log(FOLDER / "time_counter_75000.csv", first.reading))
    assert (found(merged)[1], listed(merged)[:3]) == (["74000", "75650"], listed(first)[:3])


@pytest.mark.parametrize("option", ["titles", "items"])
def test_the_id_column_of_a_table_of_items_is_the_one_that_matches(option):
    log, books = FOLDER / "goodbooks/ratings.csv", {option: FOLDER / "goodbooks/books.csv"}
    assert titles(fuserec.read(log, **books))["1"] == "Tide Tables"
    assert titles(fuserec.read(log, id_column="book_id", **books))["1"] == "The Ninth Lock"


def test_two_id_columns_that_both_match_need_a_choice(read, save):
    with pytest.raises(FuserecError, match=r"'item_id' and 'id' .*--id-column"):
        read("user,item\nu,1\nu,2\n", titles=save("id,item_id,title\n1,2,Mug\n2,1,Pot\n", "titles"))


USERS, ITEMS = [101 + int(n) for n in "010213230123"], [501 + int(n) for n in "001231042430"]
LOG = pa.table({"user_id": USERS, "item_id": ITEMS})
OTHER = pa.table({"user_id": [101, 102, 105], "item_id": [504, 506, 506]})


@pytest.fixture
def parts(tmp_path):
    def parts(tables):
        for name, table in tables.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            parquet.write_table(table, tmp_path / name)
        return fuserec.read(tmp_path)

    return parts


@pytest.mark.parametrize(
    "folder", ["date=2024-03-1{}", "year=2024/month=3/day=1{}", "dt=2024-03-1{} 00%3A00"]
)
def test_partitions_by_date(parts, folder):
    data = parts({f"{folder.format(day)}/0.parquet": LOG.slice(4 * day, 4) for day in range(3)})
    assert found(data) == (USUAL, ["2024-03-10 00:00:00", "2024-03-12 00:00:00"])


def test_partitions_by_event(parts):
    assert found(parts({"event=purchase/0.parquet": LOG, "event=impression/0.parquet": OTHER}))[0] == USUAL


def test_a_delta_table_is_refused(parts, save):
    save("{}", "_delta_log/00000000000000000000.json")
    with pytest.raises(FuserecError, match="_delta_log"):
        parts({"0.parquet": OTHER, "1.parquet": LOG})


def test_decimal_and_binary_ids(parts):
    users = pa.array([UUID(int=(0xF0 << 120) + user).bytes for user in USERS], pa.binary(16))
    items = pa.array(map(Decimal, ITEMS), pa.decimal128(38, 10))
    data = parts({"0.parquet": pa.table({"user_id": users, "item_id": items})})
    assert (found(data)[0], listed(data)[0]) == (USUAL, ("f0" + "65".zfill(30), "501"))


def test_a_date_beside_a_time_of_day(parts):
    times = [datetime(2024, 3, 10, 9) + timedelta(days=n // 4, minutes=7 * n) for n in range(12)]
    days, clocks = pa.array(time.date() for time in times), pa.array(time.time() for time in times)
    data = parts({"0.parquet": LOG.append_column("date", days).append_column("time", clocks)})
    assert found(data) == (USUAL, [SPAN[0], "2024-03-12 10:17:00"])
