"""A single point in time that a caller gives, such as the date of a split."""

from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import SupportsInt

import numpy as np

from fuserec.errors import FuserecError

Moment = str | float | date | np.datetime64
"""ISO 8601 text, a date or a time, or Unix seconds. With no zone it is in UTC."""

_EPOCH = datetime.fromtimestamp(0, UTC)
_LIMIT = 9 * 10**18  # about where 64 bits end


def nanoseconds(moment: Moment) -> int:
    """The time since 1970, as a log keeps it."""
    try:
        if isinstance(moment, Real):
            since = timedelta(seconds=float(moment))
        else:
            parsed = datetime.fromisoformat(str(moment))
            since = parsed.replace(tzinfo=parsed.tzinfo or UTC) - _EPOCH
    except (ValueError, OverflowError):
        since = timedelta.max
    count = since // timedelta(microseconds=1) * 1000
    if abs(count) > _LIMIT:
        raise FuserecError(f"Write a time as 2024-01-31, 2024-01-31T14:05 or Unix seconds, not {moment!r}.")
    return count


def shown(time: SupportsInt, unit: str | None) -> str:
    """A time of a log. Where its `unit` is "number" the times are no dates, and show as the file had them."""
    if unit == "number":
        return f"{int(time) / 10**9:.15g}"
    return str(np.datetime64(int(time) // 10**9, "s")).replace("T", " ")
