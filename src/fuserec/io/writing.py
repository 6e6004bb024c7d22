"""A log as a table that reads back, with no options, to the same events."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fuserec.data.arrow import take, text_array, to_arrow
from fuserec.data.interactions import Interactions, Reading
from fuserec.io.table import METADATA_KEY, Saved

_ROLES = {"user_id": "user", "item_id": "item"}  # the other columns are named as their roles are


def log_table(data: Interactions) -> pa.Table:
    """A row for each event, and then one for each rejection, whose `label` is false.

    The schema's metadata, which Parquet keeps, holds the targets, `ordered` and how the log was first read.

    Args:
        data: The log.
    """
    table = _events(data)
    if data.rejected is not None:
        table = _with_rejections(table, _events(replace(data.rejected, reading=data.reading)))
    saved = Saved(_how_to_read(data, table), dict(data.reading))
    return table.replace_schema_metadata({METADATA_KEY: json.dumps(saved._asdict())})


def _events(data: Interactions) -> pa.Table:
    events = data.events
    columns = {"user_id": data.users.take(events.rows.owners()), "item_id": data.items.take(events.items)}
    if events.times is not None:
        is_dated = data.time_unit != "number"
        columns["time"] = (
            to_arrow(events.times).cast(pa.timestamp("ns")) if is_dated else to_arrow(events.times / 1e9)
        )
    if events.baskets is not None:
        codes = events.baskets
        columns["basket"] = data.baskets.take(codes) if data.baskets else to_arrow(codes, codes >= 0)
    if events.kinds is not None:
        columns["event"] = take(text_array(events.kinds.names), events.kinds.codes)
    if events.quantities is not None:
        columns["quantity"] = to_arrow(events.quantities)
    if data.titles is not None:
        columns["title"] = take(data.titles, events.items)
    return pa.table(columns)


def _with_rejections(events: pa.Table, rejections: pa.Table) -> pa.Table:
    columns = {}
    for name in events.column_names:
        ours = events[name]
        theirs = rejections[name] if name in rejections.column_names else pa.nulls(len(rejections), ours.type)
        kind = ours.type if ours.type == theirs.type else pa.string()  # only one side's ids may be integers
        both = [pa.table({name: column.cast(kind)}) for column in (ours, theirs)]
        columns[name] = pa.concat_tables(both)[name]
    columns["label"] = to_arrow(np.arange(len(events) + len(rejections)) < len(events))
    return pa.table(columns)


def _how_to_read(data: Interactions, table: pa.Table) -> Reading:
    reading = {_ROLES.get(name, name): name for name in table.column_names}
    targets = {} if data.events.kinds is None else {"target": list(data.events.kinds.targets)}
    return {**reading, **targets, "ordered": data.events.ordered, "time_unit": data.time_unit}
