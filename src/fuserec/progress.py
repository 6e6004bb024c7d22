"""Progress bars, on standard error."""

import sys
from typing import Any


def bar(description: str, total: int, unit: str) -> Any:
    """A tqdm bar with the time remaining. Short work shows nothing, and a log file gets few updates."""
    from tqdm import tqdm

    pause = 0.3 if sys.stderr.isatty() else 10.0
    return tqdm(
        desc=description, total=total, unit=unit, unit_scale=True, leave=False, delay=pause, mininterval=pause
    )
