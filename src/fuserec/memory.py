"""Refuse at once the work that cannot fit."""

from fuserec import cgroups, progress
from fuserec.errors import FuserecError

WORTH_SAYING = 5e8


def available() -> int:
    """The bytes that this process could still take, within its container's limit if it has one."""
    import psutil

    free = min(psutil.virtual_memory().available, cgroups.memory_left())
    return max(int(free), 0)


def require(work: str, needed: float, free: float, advice: str, kind: str = "memory") -> None:
    """Refuse work that needs more than is free, and say what large work needs.

    Args:
        work: The subject of the message, such as "Training".
        needed: The bytes that it needs.
        free: The bytes that there are.
        advice: What the user can do about a refusal.
        kind: What the bytes are of.
    """
    need = f"{work} needs about {needed / 1e9:,.1f} GB of {kind}, and {free / 1e9:,.1f} GB is free."
    if needed > free:
        raise FuserecError(f"{need} {advice}")
    if needed > WORTH_SAYING:
        progress.say(need)
