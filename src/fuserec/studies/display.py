"""A table's cells as people read them, in a terminal or the report."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fuserec.studies.folder import Json
from fuserec.studies.tables import Table


class _Column(NamedTuple):
    key: str
    heading: str
    format: Callable[[Any], str]


def brief(number: float) -> str:
    """`number` to three digits, or whole if it has more."""
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


_GROUP = [_Column("group", "group (items a user)", str), _Column("users", "users", "{:,}".format)]
_MODEL = [
    _Column("model", "model", str),
    _Column("preset", "preset", str),
    _Column("epoch_chosen", "epoch", str),
    _Column("epochs", "epochs", brief),
    _Column("seeds", "seeds", str),
]
_SIGNIFICANCE = [
    _Column("gain", "gain", "{:+.1%}".format),
    _Column("p_holm", "p", lambda p: "<0.001" if p < 0.001 else f"{p:.3f}"),
]
_TIMES = [
    _Column("epoch_seconds", "s an epoch", brief),
    _Column("converge_seconds", "s to converge", brief),
    _Column("training_seconds", "s training", brief),
]
_COSTS = [
    _Column("seconds", "total s", brief),
    _Column("memory_mb", "MB", "{:,.0f}".format),
    _Column("gpu_memory_mb", "GPU MB", "{:,.0f}".format),
]
_PUBLISHED = [
    _Column("published_recall@20", "published recall@20", "{:.4f}".format),
    _Column("published_ndcg@20", "published ndcg@20", "{:.4f}".format),
    _Column("over_published", "ours against it", "{:+.1%}".format),
    _Column("source", "source", str),
]


def cells(table: Table) -> list[dict[str, str]]:
    """The rows of `table` as text, with only the columns that some row fills."""
    metrics = [f"{name}@{k}" for k in table.ks for name in ("recall", "ndcg")]
    scores = [_Column(metric, metric, "{:.4f}".format) for metric in metrics]
    columns = _MODEL + scores + _SIGNIFICANCE
    if table.study == "sparsity":
        columns = _GROUP + columns
    elif table.study == "efficiency":
        columns += _TIMES + _COSTS
    else:
        columns += _COSTS
    columns += _PUBLISHED
    filled = [column for column in columns if any(row.get(column.key) is not None for row in table.rows)]
    return [{column.heading: _cell(row, column) for column in filled} for row in table.rows]


def _cell(row: Json, column: _Column) -> str:
    value, spread = row.get(column.key), row.get(f"{column.key}_sd")
    text = "" if value is None else column.format(value)
    return text if spread is None else f"{text} ±{spread:.4f}"
