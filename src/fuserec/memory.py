"""Refuse at once the work that cannot fit."""

from pathlib import Path

from fuserec import progress
from fuserec.errors import FuserecError

WORTH_SAYING = 2e9
CGROUP = Path("/sys/fs/cgroup/memory.max")


def available() -> int:
    """The bytes that this process could still take, within its container's limit if it has one."""
    import psutil

    free = int(psutil.virtual_memory().available)
    if CGROUP.is_file() and (limit := CGROUP.read_text().strip()).isdigit():
        return min(free, int(limit) - int(psutil.Process().memory_info().rss))
    return free


def require(work: str, needed: float, free: float, advice: str, kind: str = "memory") -> None:
    need = f"{work} needs about {needed / 1e9:.1f} GB of {kind}, and {free / 1e9:.1f} GB is free."
    if needed > free:
        raise FuserecError(f"{need} {advice}")
    if needed > WORTH_SAYING:
        progress.say(need)
