"""What the tests of reading share."""

from hypothesis import HealthCheck, settings


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=HealthCheck,
    )


def listed(data):
    users, items = data.users.take(data.pairs.owners()), data.items.take(data.pairs.indices)
    return list(zip(users.to_pylist(), items.to_pylist(), strict=True))


def pairs(data):
    return set(listed(data))


def timed(data):
    return dict(zip(listed(data), data.times.tolist(), strict=True))


def titles(data):
    return dict(zip(data.items.text.to_pylist(), data.titles.to_pylist(), strict=True))
