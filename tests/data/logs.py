"""What the tests of reading share."""

from dataclasses import replace

import numpy as np
from hypothesis import HealthCheck, settings

from fuserec.data import Events


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=HealthCheck,
    )


def listed(data):
    """The user and item of each event."""
    users, items = data.users.take(data.events.rows.owners()), data.items.take(data.events.items)
    return list(zip(users.to_pylist(), items.to_pylist(), strict=True))


def pairs(data):
    return set(listed(data))


def timed(data):
    """Each pair's earliest time."""
    return dict(zip(listed(data)[::-1], data.times[::-1].tolist(), strict=True))


def with_times(data, times=None):
    """The same pairs at these times, by default in a random order."""
    times = np.random.default_rng(0).permutation(len(data)) * 10**9 if times is None else times
    events = Events.from_columns(len(data.users), data.pairs.owners(), data.pairs.indices, times)
    return replace(data, events=events)


def titles(data):
    return dict(zip(data.items.text.to_pylist(), data.titles.to_pylist(), strict=True))


def rows(data):
    """Each event as (user, item, seconds, basket, kind), with None for what the log lacks."""
    events, absent = data.events, [None] * len(data.events)
    times = absent if data.times is None else (data.times // 10**9).tolist()
    baskets = absent if data.baskets is None else data.baskets.take(events.baskets).to_pylist()
    kinds = absent if events.kinds is None else [events.kinds.names[code] for code in events.kinds.codes]
    return [(*pair, *rest) for pair, *rest in zip(listed(data), times, baskets, kinds, strict=True)]


def steps(data):
    """The items of each basket, in order, such as "ab c"."""
    words = [""] * (data.events.steps[-1] + 1)
    for step, (_, item) in zip(data.events.steps, listed(data), strict=True):
        words[step] += item
    return " ".join(words)
