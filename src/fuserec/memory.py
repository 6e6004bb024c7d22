"""Refuse at once the work that cannot fit."""

from contextlib import suppress
from pathlib import Path

from fuserec import progress
from fuserec.errors import FuserecError

WORTH_SAYING = 5e8
CGROUP = Path("/sys/fs/cgroup")
# For each version of cgroups: the limit's file, and the line of memory.stat for what cannot be evicted.
LIMITS = {"memory.max": "anon", "memory/memory.limit_in_bytes": "total_rss"}


def available() -> int:
    """The bytes that this process could still take, within its container's limit if it has one."""
    import psutil

    free = int(psutil.virtual_memory().available)
    for name, line in LIMITS.items():
        with suppress(OSError, ValueError, KeyError):  # no such limit
            limit, lines = CGROUP / name, (CGROUP / name).with_name("memory.stat").read_text().splitlines()
            free = min(free, int(limit.read_text()) - int(dict(map(str.split, lines))[line]))
    return max(free, 0)


def require(work: str, needed: float, free: float, advice: str, kind: str = "memory") -> None:
    need = f"{work} needs about {needed / 1e9:,.1f} GB of {kind}, and {free / 1e9:,.1f} GB is free."
    if needed > free:
        raise FuserecError(f"{need} {advice}")
    if needed > WORTH_SAYING:
        progress.say(need)
