"""One log in many layouts. Each is read rightly, by itself or with the flags that its refusal gives."""

from datetime import UTC, datetime, timedelta
from random import Random
from zlib import crc32

import pytest

from fuserec import FuserecError
from tests.data.logs import pairs, timed
from tests.io.advice import advised

START = datetime(2024, 3, 10, 9, tzinfo=UTC)


def rows(count=60):
    """What a layout may write of each row. The pairs are distinct."""
    rng = Random(0)
    chosen = rng.sample([(user, item) for user in range(101, 113) for item in range(501, 515)], count)
    for number, (user, item) in enumerate(chosen, 1):
        time = START + timedelta(hours=7 * number)
        yield {
            **{"u": user, "i": item, "n": number, "t": time, "e": int(time.timestamp())},
            "plays": int(rng.paretovariate(0.6)),
            "serial": time.timestamp() / 86_400 + 25_569,
            **{"hash": f"{crc32(bytes([number])):x}", "few": rng.randint(1, 5), "many": rng.randint(1, 5000)},
            **{"bit": rng.randint(0, 1), "group": 70 + item % 3, "visit": f"9{user}{number % 2}"},
            **{"act": rng.choice(["view", "cart", "purchase"]), "word": rng.choice(["tap", "open", "keep"])},
        }


ROWS = list(rows(80))
WANTED, OTHERS = ROWS[:60], ROWS[60:]
PAIRS = {(str(row["u"]), str(row["i"])) for row in WANTED}
# The header, a row that is wanted, and any that is not.
LAYOUTS = {
    "WooCommerce": (
        "Order Number,Order Status,Order Date,Email (Billing),Customer ID,SKU,Item #,Quantity (- Refund)",
        "{n},Completed,{t:%F %R},c{u}@x.com,{u},{i},{few},1", "{n},Refunded,{t:%F %R},c{u}@x.com,{u},{i},1,1",
    ),
    "WooCommerce's lookup table": (
        "order_item_id,order_id,product_id,customer_id,date_created,product_qty",
        "{n},{n},{i},{u},{t:%F %T},{few}", "{n},{n},{i},0,{t:%F %T},1",
    ),
    "GA4": (
        "event_date,event_timestamp,event_name,user_pseudo_id,ga_session_id,item_id,first_timestamp",
        "{t:%Y%m%d},{e}000000,view_item,{u},{visit},{i},1700000{u}000000",
        "{t:%Y%m%d},{e}000000,page_view,{u},{visit},(not set),1700000{u}000000",
    ),
    "GA4, nested": (
        "", '{{"event_timestamp": {e}000000, "user_pseudo_id": "{u}", "items": [{{"item_id": "{i}"}}]}}',
        '{{"event_timestamp": {e}000000, "user_pseudo_id": "{u}", "items": []}}',
    ),
    "Segment": ("", '{{"userId": "{u}", "properties": {{"product_id": "{i}"}}, "timestamp": "{t:%FT%TZ}"}}'),
    "Steam reviews": ("app_id,date,is_recommended,user_id", "{i},{e},true,{u}", "{i},{e},false,{u}"),
    "German": ("Kunde;Artikel;Datum;Menge", "{u};{i};{t:%d.%m.%Y %R};{few}", "{u};{i};;-1"),
    "a person under an unusual name": ("session_id,author_id,item_id", "{visit},{u},{i}"),
    "a kind of item": ("user_id,item,object_id", "{u},{word},{i}"),
    "a flag": ("customer_id,sku,is_returned", "{u},{i},false", "{u},{i},true"),
    "a date of cancelling": ("customer,sku,cancelled_at", "{u},{i},", "{u},{i},2025-01-01"),
    "a status under another name": ("customer,sku,outcome", "{u},{i},shipped", "{u},{i},returned"),
    "events under another name": ("user,item,verb", "{u},{i},{act}", "{u},{i},disliked"),
    "an answer": ("user,item,response", "{u},{i},Yes", "{u},{i},No"),
    "no answer": ("user,item,is_mobile", "{u},{i},{bit}"),
    "negative amounts": ("customer,product,line_total", "{u},{i},{many}.50", "{u},{i},-{many}.50"),
    "other dates": ("user,item,birth_date,premiere", "{u},{i},1990-01-01,19{group}-01-01"),
    "two dates": ("user,item,ship_date,sale_date", "{u},{i},2025-01-1{few},{t:%F %T}"),
    "a phone number": ("user,item,contact", "{u},{i},1{u}555123"),
    "a position in a video": ("user,item,timestamp,created", "{u},{i},{many},{e}"),
    "blank dates": ("user,item,time", "{u},{i},{t:%F %T}", "{u},{i},0000-00-00 00:00:00"),
    "walk-in customers": ("customer_id,sku", "{u},{i}", "Walk-in,{i}"),
    "a user who is everyone": ("customer_id,sku", "{u},{i}", "\n".join(["99999,{i}"] * 4)),
    "a row's own id first": ("", "{hash},{u},{i},{e}"),
    "an order first": ("", "{visit},{u},{i},{e}"),
    "a time first": ("", "{e},{u},{i}"),
    "unusual events first": ("", "{word},{u},{i},{e}"),
    "a stray word in the first row": ("NA,,4,1710061200", "{u},{i},{few},{e}"),
    "play counts": ("", "{u}\t{i}\t{plays}"),
    "serial days": ("", "{u},{i},{serial}"),
    "marks for thousands": ("", "{u}\t{i}\t{e:,}"),
    "a rating in the middle": ("", "{u},{few},{i}"),
    "a category in the middle": ("", "{u},{group},{i}"),
    "a status last": ("", "{u},{i},{e},shipped", "{u},{i},{e},cancelled"),
    "Gowalla": ("", "{u}\t{t:%FT%TZ}\t30.{i}1\t-97.{i}3\t{i}"),
    "SNAP": ("# Directed graph\n# FromNodeId\tToNodeId", "{u}\t{i}"),
    "NumPy": ("# user_id item_id rating", "{u} {i} {few}"),
    "Matrix Market": ("%%MatrixMarket matrix coordinate real general\n% Comment\n112 514 60", "{u} {i} 1.0"),
}  # fmt: skip


def check(data, has_times):
    assert {(str(user), str(item)) for user, item in pairs(data)} == PAIRS
    if has_times:
        assert sorted(timed(data).values()) == [row["e"] * 10**9 for row in WANTED]
    else:
        assert data.times is None


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout(save, name):
    header, wanted, *other = LAYOUTS[name]
    lines = [wanted.format(**row) for row in WANTED] + [one.format(**row) for row in OTHERS for one in other]
    check(
        advised(save("\n".join([header, *lines]).strip()))[0],
        any(mark in wanted for mark in ("{t", "{e", "{serial")),
    )


TIMES = [
    "{e}",
    "{e}000",
    "{t:%F %T}",
    "{t:%FT%T%z}",
    "{t:%d/%m/%Y %R}",
    "{t:%d %b %Y %I:%M %p}",
    "{t:%Y%m%d%H%M}",
]
NAMES = {
    "{u}": ["user_id", "Customer No", "personId", "HOUSEHOLD_KEY", "billing_customer_id"],
    "{i}": ["item_id", "Lineitem sku", "contentId", "PRODUCT_CODE", "items.item_id"],
    "time": ["timestamp", "TRANSACTION_DT", "showTime", "Period", "when"],
}
EXTRAS = {
    "{n}": "row", "{hash}": "event_id", "{few}": "rating", "{act}": "action", "{visit}": "session_id",
    "{group}": "category_id", "{many}": "view_time", "{few}.99": "price", "web": "channel",
}  # fmt: skip


def random_layout(rng):
    columns = {cell: rng.choice(NAMES[cell]) for cell in ("{u}", "{i}")}
    has_times, has_header = rng.random() < 0.7, rng.random() < 0.5
    if has_times:
        columns[rng.choice(TIMES)] = rng.choice(NAMES["time"])
    columns |= rng.sample(sorted(EXTRAS.items()), rng.randint(0, 3))
    cells = rng.sample(list(columns), len(columns))
    if not has_header:  # then only their order tells users from items
        first, second = sorted(map(cells.index, ("{u}", "{i}")))
        cells[first], cells[second] = "{u}", "{i}"
        cells.sort(key=lambda cell: cell in ("{visit}", "{group}", "{many}"))  # and these from either
    separator = rng.choice([",", ";", "\t", "|"])
    lines = [separator.join(cells).format(**row) for row in WANTED]
    return "\n".join([separator.join(map(columns.get, cells))] * has_header + lines), has_times


@pytest.mark.parametrize("seed", range(3))
def test_random_layouts_are_never_misread(save, seed):
    rng, unrefused = Random(seed), 0
    for _ in range(50):
        text, has_times = random_layout(rng)
        data, said = advised(save(text))
        try:
            check(data, has_times)
        except AssertionError:
            pytest.fail(f"{text[:200]}\n{said}\n{data.notes}")
        unrefused += not said
    assert unrefused > 25


def test_a_row_with_no_user_takes_the_next_column(read):
    text = "user_id,anonymous_id,item\n5,a1,x\n,5,y\nNULL,a2,x\n0,a2,y\n,,z\n"
    data = read(text, user=["user_id", "anonymous_id"])
    assert pairs(data) == {("5", "x"), ("guest:5", "y"), ("a2", "x"), ("a2", "y")}
    assert data.dropped == {"no user": 1}


@pytest.mark.parametrize(
    ("options", "items"),
    [
        ({"keep": "shop=de,AT"}, "ab"),
        ({"keep": ["shop=DE", "shop=AT", "seconds>=30"]}, "b"),
        ({"keep": "shop!=DE"}, "bcd"),
        ({"drop": ["shop=", "3=FR"]}, "ab"),
        ({"drop": "shop=DE,AT and seconds<30"}, "bcd"),
    ],
)
def test_rows_are_kept_by_their_values(read, options, items):
    data = read("user,item,shop,seconds\nu,a,DE,5\nu,b,AT,30\nu,c,FR,5\nu,d,,\n", **options)
    assert (pairs(data), sum(data.dropped.values())) == ({("u", item) for item in items}, 4 - len(items))


@pytest.mark.parametrize(
    ("condition", "message"), [("shop", "COLUMN=VALUE"), ("x=1", "no column"), ("shop<3", "line 2")]
)
def test_a_condition_that_cannot_hold(read, condition, message):
    with pytest.raises(FuserecError, match=message):
        read("user,item,shop\nu,a,DE\n", keep=condition)


def test_a_guest_may_be_a_real_user(read):
    assert (
        len(
            read("user,item\n" + "".join(f"{user},{item}\n" for user in ("NA", "bo", "cy") for item in "abc"))
        )
        == 9
    )
    assert len(read("user,item\nann,a\nbo,a\nguest,a\nguest,b\nguest,c\n", trust_ids=True)) == 5


def test_a_status_holds_for_all_the_lines_of_an_order(read, small_blocks):
    header = "Email,Financial Status,Created at,Lineitem sku\n"
    orders = [("refunded" if n % 2 else "paid", f"c{n}@x.com", f"2024-03-{n + 1:02}") for n in range(30)]
    lines = [
        f"{email},{status},{day},a\n{email},,{day},b\n{email},,{day},c\n" for status, email, day in orders
    ]
    data = read(header + "".join(lines) + "z@x.com,refunded,2024-04-01,\nz@x.com,,2024-04-01,b\n")
    assert (len(data.users), len(data), data.dropped["status is 'refunded'"]) == (15, 45, 46)


@pytest.mark.parametrize(
    ("row", "message"),
    [("7{bit}{few},{u},{i}", "column 3 too may hold ids"), ("{u},{i},{serial:.0f}", "--time 3")],
)
def test_a_third_column_that_is_no_count(read, row, message):
    with pytest.raises(FuserecError, match=message):
        read("\n".join(row.format(**one) for one in WANTED))
