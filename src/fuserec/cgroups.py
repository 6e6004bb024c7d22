"""A container's limits, from Linux's control groups of either version.

A group is bound by the limits of every group above it. loky and its like read only the topmost one.
"""

import math
from contextlib import suppress
from pathlib import Path

MOUNT = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
# For each version: the limit's file, and the line of memory.stat for what cannot be evicted.
MEMORY_FILES = {"memory.max": "anon", "memory.limit_in_bytes": "total_rss"}


def cpu_quota() -> float:
    """The cores' worth of time that this process may use, which is infinite if there is no quota."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        with suppress(OSError, ValueError):  # no such file, or the word "max"
            quota, period = (group / "cpu.max").read_text().split()
            quotas.append(int(quota) / int(period))
        with suppress(OSError, ValueError):
            quota = (group / "cpu.cfs_quota_us").read_text()
            period = (group / "cpu.cfs_period_us").read_text()
            quotas.append(int(quota) / int(period))
    return min(quota for quota in quotas if quota > 0)  # version 1 writes -1 for none


def memory_left() -> float:
    """The bytes that this process could still take, which is infinite if there is no limit."""
    left = math.inf
    for group in _groups("memory"):
        for file, line in MEMORY_FILES.items():
            with suppress(OSError, ValueError, KeyError):  # no such file, or the word "max"
                limit = int((group / file).read_text())
                usage = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                left = min(left, limit - int(usage[line]))
    return left


def _groups(controller: str) -> list[Path]:
    """The folders of this process's group and of those above it. A container may not show them all."""
    try:
        lines = MEMBERSHIP.read_text().splitlines()
    except OSError:  # not Linux
        return []
    folders = []
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2
            root = MOUNT
        elif controller in controllers.split(","):
            root = MOUNT / controller
        else:
            continue
        group = Path(path.lstrip("/"))
        folders += [root / level for level in (group, *group.parents)]
    return folders
