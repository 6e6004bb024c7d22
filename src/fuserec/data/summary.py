"""A log in a few figures."""

from typing import Any

import numpy as np

from fuserec.arrays import Ints
from fuserec.data.arrow import take
from fuserec.data.catalogue import Column
from fuserec.data.events import Events
from fuserec.data.interactions import Interactions
from fuserec.data.moments import shown


def summarise(data: Interactions) -> dict[str, Any]:
    """Counts, density, degrees, time span, dropped rows and the most popular items, ready for JSON.

    Args:
        data: A log with at least one event.
    """
    catalogue, data = _catalogue(data), data.warm
    events = data.events
    top = np.argsort(-data.item_degrees, kind="stable")[:5]
    columns = {"item_id": take(data.items.text, top).to_pylist(), "users": data.item_degrees[top].tolist()}
    if data.titles is not None:
        columns["title"] = take(data.titles, top).to_pylist()
    return {
        "users": len(data.users),
        "items": len(data.items),
        "interactions": len(data),
        "events": len(events),
        "repeats": events.targets.repeat_count,
        "baskets": _baskets(events),
        "kinds": _kinds(events),
        "targets": None if events.kinds is None else list(events.kinds.targets),
        "rejections": len(data.rejected or ()),
        "dropped": dict(data.dropped),
        "density": len(data) / len(data.users) / len(data.items),
        "items_per_user": _spread(data.pairs.sizes),
        "users_per_item": _spread(data.item_degrees),
        "time_span": None
        if data.times is None
        else [shown(end(data.times), data.time_unit) for end in (np.min, np.max)],
        "top_items": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        "catalogue": catalogue,
    }


def _catalogue(data: Interactions) -> dict[str, Any] | None:
    if data.catalogue is None:
        return None
    return {
        "items": len(data.catalogue),
        "new_items": int(data.is_new.sum()),
        "unlisted_items": len(data.items) - len(data.catalogue),
        "columns": [_column(name, column) for name, column in data.catalogue.columns.items()],
    }


def _column(name: str, column: Column) -> dict[str, Any]:
    import pyarrow.compute as pc

    kind, values = column
    if kind == "vector":
        contents = f"{values.type.list_size} numbers"
    elif kind == "number":
        contents = " to ".join(f"{end or 0:g}" for end in pc.min_max(values).as_py().values())
    else:
        distinct = (values.flatten() if kind == "tags" else values).drop_null().unique()
        examples = ", ".join(repr(text[:30]) for text in distinct[:2].to_pylist())
        contents = f"{len(distinct):,} distinct, such as {examples}"
    return {"column": name, "read_as": kind, "missing": values.null_count, "values": contents}


def _baskets(events: Events) -> int | None:
    """Named, or made of a user's events of one time."""
    if events.baskets is None and (events.times is None or events.ordered):
        return None
    return int(events.steps[-1]) + 1


def _kinds(events: Events) -> dict[str, int] | None:
    if events.kinds is None:
        return None
    counts = np.bincount(events.kinds.codes, minlength=len(events.kinds.names))
    return {events.kinds.names[code]: int(counts[code]) for code in np.argsort(-counts, kind="stable")}


def _spread(degrees: Ints) -> dict[str, int]:
    values = np.percentile(degrees, [0, 50, 90, 99, 100], method="lower")
    return dict(zip(("min", "median", "p90", "p99", "max"), values.tolist(), strict=True))
