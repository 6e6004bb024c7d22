"""A later log whose ids only look new is refused, and an honest one never is."""

import numpy as np
import pyarrow as pa
import pytest

import fuserec
from fuserec import FuserecError
from fuserec.data.matching import check_ids


def log(users, items, user="{}", item="{}"):
    columns = {"user_id": [user.format(one) for one in users], "item_id": [item.format(one) for one in items]}
    return fuserec.read(pa.table(columns))


def draw(users, items, rows, seed, skew=1.0):
    """Rows of numbers, where the same users are busy and the same items popular whatever the seed."""
    tastes, random = np.random.default_rng(users + items), np.random.default_rng(seed)
    weights = [tastes.lognormal(0, skew * spread, size) for size, spread in ((users, 0.8), (items, 1.4))]
    return [random.choice(len(one), rows, p=one / one.sum()) for one in weights]


SHAPES = [(900, 1700), (3000, 600), (340, 280)]


@pytest.mark.parametrize("names", [("u{}", "i{}"), ("{}", "{}")], ids=["text", "integers"])
@pytest.mark.parametrize("skew", [0, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_swapped_columns_are_refused(shape, skew, names):
    known = log(*draw(*shape, 30_000, 0, skew), *names)
    users, items = draw(*shape, 600, 1, skew)
    check_ids(known, log(users, items, *names))
    with pytest.raises(FuserecError, match=r"swapped.*--accept-new-ids"):
        check_ids(known, log(items, users, *names[::-1]))


def test_popularity_shows_a_swap_where_users_and_items_have_the_same_ids():
    known = log(*draw(500, 500, 40_000, 0))
    users, items = draw(500, 500, 2000, 1)
    check_ids(known, log(users, items))
    with pytest.raises(FuserecError, match="swapped"):
        check_ids(known, log(items, users))


def test_a_swapped_day_of_anonymous_visits_is_refused():
    known, items = log(*draw(900, 1700, 30_000, 0)), draw(900, 1700, 300, 1)[1]
    with pytest.raises(FuserecError, match="swapped"):
        check_ids(known, log(items, range(300), item="visit-{}"))


@pytest.mark.parametrize("rows", [1, 3, 10, 50, 2000])
@pytest.mark.parametrize("skew", [0, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_honest_days_of_overlapping_integers_pass(shape, skew, rows):
    known = log(*draw(*shape, 30_000, 0, skew))
    for seed in range(1, 3):
        users, items = draw(*shape, rows, seed, skew)
        next_users, next_items = (size + np.arange(rows) // 3 for size in shape)
        check_ids(known, log(users, items))
        check_ids(known, log(next_users, items))
        check_ids(known, log(users, next_items))
        check_ids(known, log(range(rows), items, user="visit-{}"))


@pytest.mark.parametrize("role", ["user", "item"])
@pytest.mark.parametrize("rows", [1, 400])
@pytest.mark.parametrize(("before", "now", "verb"), [("{:04}", "{}", "lost"), ("{}", "{:04}", "gained")])
def test_changed_zeros_are_refused(role, rows, before, now, verb):
    """Ids from 1000 up have no zeros to lose, so most of the day still matches."""
    numbers = np.arange(5000)
    known = log(numbers, numbers % 4000, **{role: before})
    day = numbers[7::11][:rows]
    check_ids(known, log(day, day, **{role: before}))
    with pytest.raises(FuserecError, match=f"{role} ids have {verb} leading zeros.*'{now.format(7)}'"):
        check_ids(known, log(day, day, **{role: now}))


def test_ids_whose_zeros_matter_pass():
    both = log(["007", "7", "008", "009", "010"], "abcde")
    check_ids(both, log(["8", "9", "10"], "abc"))
    padded = log(range(50), range(50), user="{:03}", item="i{}")
    check_ids(padded, log(["7", "8", "9", "007", "011", "012", "013"], "abcdefg"))
