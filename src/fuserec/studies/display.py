"""A table's cells as people read them, in a terminal or the report."""

from collections.abc import Callable
from typing import Any

from fuserec.studies.folder import Json
from fuserec.studies.tables import Table

Column = tuple[str, str, Callable[[Any], str]]


def brief(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


_TEST: list[Column] = [
    ("gain", "gain", "{:+.1%}".format),
    ("p_holm", "p", lambda p: "<0.001" if p < 0.001 else f"{p:.3f}"),
]
_PUBLISHED: list[Column] = [
    ("published_recall@20", "published recall@20", "{:.4f}".format),
    ("published_ndcg@20", "published ndcg@20", "{:.4f}".format),
    ("over_published", "ours against it", "{:+.1%}".format),
    ("source", "source", str),
]
_TIMES: list[Column] = [
    ("epoch_seconds", "s an epoch", brief),
    ("converge_seconds", "s to converge", brief),
    ("training_seconds", "s training", brief),
]
_COSTS: list[Column] = [("seconds", "total s", brief), ("memory_mb", "MB", "{:,.0f}".format)]


def cells(table: Table) -> list[dict[str, str]]:
    """Only the columns that some row fills."""
    scores = [f"{name}@{k}" for k in table.ks for name in ("recall", "ndcg")]
    columns: list[Column] = [("model", "model", str)]
    if table.study == "sparsity":
        columns = [("group", "group (items a user)", str), ("users", "users", "{:,}".format), *columns]
    columns += [("preset", "preset", str), ("epoch_chosen", "epoch", str), ("epochs", "epochs", brief)]
    columns += [("seeds", "seeds", str), *((name, name, "{:.4f}".format) for name in scores), *_TEST]
    if table.study != "sparsity":
        columns += _TIMES if table.study == "efficiency" else []
        columns += [*_COSTS, ("gpu_memory_mb", "GPU MB", "{:,.0f}".format)]
    columns = [one for one in columns + _PUBLISHED if any(row.get(one[0]) is not None for row in table.rows)]
    return [{column[1]: _cell(row, column) for column in columns} for row in table.rows]


def _cell(row: Json, column: Column) -> str:
    name, _, write = column
    text = "" if row.get(name) is None else write(row[name])
    return text if row.get(f"{name}_sd") is None else f"{text} ±{row[f'{name}_sd']:.4f}"
