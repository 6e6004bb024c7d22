"""A table's cells as people read them, in a terminal or the report."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fuserec.evaluation.figures import PARTS
from fuserec.studies.folder import Json
from fuserec.studies.standings import p_value
from fuserec.studies.tables import Table


class _Column(NamedTuple):
    key: str
    heading: str
    format: Callable[[Any], str]


def brief(number: float) -> str:
    """`number` to three digits, or whole if it has more."""
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


_GROUP = [_Column("group", "group (items a user)", str), _Column("users", "users", "{:,}".format)]
_MODEL = _Column("model", "model", str)
_PROTOCOL = [
    _Column("preset", "preset", str),
    _Column("epoch_chosen", "epoch", str),
    _Column("epochs", "epochs", brief),
    _Column("help", "help", str),
    _Column("seeds", "seeds", str),
]
_SIGNIFICANCE = [
    _Column("gain", "gain", "{:+.1%}".format),
    _Column("p_holm", "p", p_value),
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
    columns = [_MODEL, *scores, *_SIGNIFICANCE, *_PROTOCOL]
    if table.study == "sparsity":
        columns = _GROUP + columns
    elif table.study == "efficiency":
        columns += _TIMES + _COSTS
    else:
        columns += _COSTS
    return _filled(table.rows, columns + _PUBLISHED)


def details(table: Table) -> list[dict[str, str]]:
    """The tested metric's intervals and its figures for some users and items, unless the rows are groups."""
    if table.study == "sparsity":
        return []
    rows = [
        row | {"interval": _ends(row, table.metric), "gain_interval": _ends(row, "gain")}
        for row in table.rows
    ]
    columns = [
        _MODEL,
        _Column("interval", f"{table.metric}, 95% interval", lambda ends: "{:.4f} to {:.4f}".format(*ends)),
        _Column("gain_interval", "gain, 95% interval", lambda ends: "{:+.1%} to {:+.1%}".format(*ends)),
        *(_Column(f"{table.metric}_{end}", title, "{:.4f}".format) for end, title in PARTS.items()),
    ]
    return _filled(rows, columns)


def _ends(row: Json, name: str) -> tuple[float, float] | None:
    return None if row[f"{name}_low"] is None else (row[f"{name}_low"], row[f"{name}_high"])


def _filled(rows: list[Json], columns: list[_Column]) -> list[dict[str, str]]:
    filled = [column for column in columns if any(row.get(column.key) is not None for row in rows)]
    return [{column.heading: _cell(row, column) for column in filled} for row in rows]


def _cell(row: Json, column: _Column) -> str:
    value, spread = row.get(column.key), row.get(f"{column.key}_sd")
    text = "" if value is None else column.format(value)
    return text if spread is None else f"{text} ±{spread:.4f}"
