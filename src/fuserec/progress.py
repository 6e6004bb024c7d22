"""Progress, on standard error. Of several processes, only the first shows any."""

import os
import sys
from typing import Any


def bar(description: str, total: int, unit: str, done: int = 0) -> Any:
    """A tqdm bar with the time remaining. Short work shows nothing, and a log file gets few updates."""
    from tqdm import tqdm

    pause = 0.3 if sys.stderr.isatty() else 10.0
    pacing = {"delay": pause, "mininterval": pause, "disable": _silent()}
    return tqdm(
        desc=description, total=total, initial=done, unit=unit, unit_scale=True, leave=False, **pacing
    )


def say(message: str) -> None:
    if not _silent():
        print(message, file=sys.stderr)


def _silent() -> bool:
    return "WORLD_SIZE" in os.environ and os.environ.get("RANK", "0") != "0"
