"""Made-up logs with power-law degrees and planted tastes, for the demo, tests and benchmarks."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints, Rows
from fuserec.data.arrow import text_array, to_arrow, to_numpy
from fuserec.data.events import Events
from fuserec.data.ids import Ids
from fuserec.data.interactions import Interactions
from fuserec.kernels.threads import thread_count

USERS_AT_ONCE = 1 << 16
FIRST_DAY = 19_723  # 1 January 2024
STRAY = 0.15  # the share of events that follow popularity alone
GENRES = ["Space", "Detective", "Cookery", "Garden", "Pirate", "Jazz", "Mountain", "Dragon", "Chess", "Ocean"]
KINDS = ["Stories", "Handbook", "Atlas", "Diaries", "Almanac", "Letters", "Primer", "Legends"]


def synthetic(users: int, items: int, pairs: int, genres: int | None = None, seed: int = 0) -> Interactions:
    """A log of about this size. Item i has genre i % genres, and each user likes two genres."""
    rng, genres = np.random.default_rng(seed), genres or max(round(items**0.5 / 2), 2)
    activity = rng.pareto(2.2, users) + 0.35
    wanted = np.clip(rng.poisson(activity * (pairs / activity.sum())), 2, items // 2 + 2)
    groups = np.split(wanted, range(USERS_AT_ONCE, users, USERS_AT_ONCE))
    with ThreadPoolExecutor(thread_count()) as pool:
        parts = list(pool.map(partial(_histories, items, genres), groups, [rng, *rng.spawn(len(groups) - 1)]))
    rows = Rows.from_sizes(
        np.concatenate([p.sizes for p in parts]), np.concatenate([p.indices for p in parts])
    )
    everything = Interactions(_numbered(users), _numbered(items), Events(rows))
    return everything if everything.item_degrees.all() else everything.select(np.ones(len(everything), bool))


def shop(users: int, items: int, events: int, seed: int = 0) -> Interactions:
    """A year of timed baskets, about this size, with tastes, repeats, sequels and seasons.

    Args:
        users: The number of users.
        items: The number of items. Item i is often followed by item i + 1.
        events: The number of events.
        seed: Fixes every draw.
    """
    rng, tastes = np.random.default_rng(seed), synthetic(users, items, round(0.6 * events), seed=seed)
    numbers = to_numpy(tastes.items.text.cast(pa.int64()))
    owners, liked = tastes.pairs.owners(), numbers[tastes.pairs.indices]
    # Shopping is on every fifth day, so that there are baskets, and each item has a season.
    seasons = rng.random(items)[liked] * 365
    days = np.where(rng.random(len(liked)) < 0.3, seasons, rng.random(len(liked)) * 365) // 5 * 5
    again, sequels = (rng.integers(len(liked), size=round(0.2 * events)) for _ in range(2))
    owners = np.concatenate([owners, owners[again], owners[sequels]])
    liked = np.concatenate([liked, liked[again], (liked[sequels] + 1) % items])
    days = np.concatenate([days, rng.random(len(again)) * 365 // 5 * 5, days[sequels] + 1])
    times = (FIRST_DAY + days.astype(np.int64)) * 86_400 * 10**9 + owners * np.int64(10**6)
    log = Interactions(
        tastes.users, _numbered(items), Events.from_columns(len(tastes.users), owners, liked, times)
    )
    return log.select(np.ones(len(log.events), bool))


def bookshop(seed: int = 0) -> Interactions:
    """A small synthetic log whose items have titles that show their genre."""
    data = synthetic(2000, 800, 40_000, len(GENRES), seed)
    places = (divmod(int(item), len(GENRES)) for item in data.items.text.to_pylist())
    titles = (f"{GENRES[genre]} {KINDS[n % len(KINDS)]}, part {n // len(KINDS) + 1}" for n, genre in places)
    readers = text_array(f"reader-{user}" for user in data.users.text.to_pylist())
    return replace(data, users=Ids(readers), titles=text_array(titles))


def _histories(items: int, genres: int, sizes: Ints, rng: np.random.Generator) -> Rows:
    tastes, part = rng.integers(genres, size=(len(sizes), 2)), Rows.empty(len(sizes))
    for _ in range(3):  # draw again for the repeats
        owners = np.repeat(np.arange(len(sizes)), sizes - part.sizes)
        choice = rng.random(len(owners))
        genre = tastes[owners, (choice > 0.7).astype(np.int64)]
        genre[choice < STRAY] = rng.integers(genres, size=np.count_nonzero(choice < STRAY))
        # The share of draws within the first x of a genre is x^(1/3).
        place = (rng.random(len(owners)) ** 3 * ((items - 1 - genre) // genres + 1)).astype(np.int64)
        part = part.union(Rows.from_pairs(owners, place * genres + genre, len(sizes)))
    return part


def _numbered(count: int) -> Ids:
    return Ids(to_arrow(np.arange(count)).cast(pa.string()), integer=True)
