"""Results as DataFrames."""

from typing import Any

import pyarrow as pa

from fuserec.errors import FuserecError


def to_pandas(result: pa.Table) -> Any:
    """A query's result as a pandas DataFrame. Integer ids stay integers, even beside a missing one.

    Args:
        result: What any query gave.
    """
    try:
        import pandas  # type: ignore[import-untyped, unused-ignore]
    except ImportError:
        raise FuserecError(
            "A DataFrame needs pandas: run `pip install pandas`. Without it, a result has `to_pylist()`."
        ) from None
    frame = result.to_pandas()
    # Arrow would make such a column floats, which round a long id.
    nullable = {pa.int64(): pandas.Int64Dtype(), pa.uint64(): pandas.UInt64Dtype()}
    for name, column in zip(result.column_names, result.columns, strict=True):
        if column.null_count and column.type in nullable:
            frame[name] = column.to_pandas(types_mapper=nullable.get)
    return frame
