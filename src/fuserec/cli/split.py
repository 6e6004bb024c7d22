"""`fuserec split`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from fuserec.cli.reading import Data, ReadOptions, read_data
from fuserec.errors import FuserecError

if TYPE_CHECKING:
    import pyarrow as pa

    from fuserec.data import Interactions


def split(
    data: Data,
    /,
    *,
    output: Annotated[Path, Parameter(name=("-o", "--output"))],
    by: Literal["random", "time", "last"] = "random",
    test: float = 0.2,
    seed: int = 0,
    options: ReadOptions = ReadOptions(),
) -> None:
    """Divide a log into train.parquet and test.parquet.

    Args:
        output: The folder for the two files.
        by: Hold out a random share of each user's pairs, the log's latest share, or each user's last.
        test: The share to hold out.
        seed: Fixes the random choice.
    """
    from fuserec.cli.output import write

    paths = output / "train.parquet", output / "test.parquet"
    if taken := [path for path in paths if path.exists()]:
        raise FuserecError(f"{taken[0]} exists. Remove it, or choose another folder.")
    parts = read_data(data, options).split(test, by, seed)
    output.mkdir(parents=True, exist_ok=True)
    for part, path in zip(parts, paths, strict=True):
        write([_table(part)], path)
        print(f"{path}: {len(part):,} interactions")


def _table(log: "Interactions") -> "pa.Table":
    import pyarrow as pa

    from fuserec.data.arrow import take, to_arrow

    rows = log.events.rows
    columns = {"user_id": log.users.take(rows.owners()), "item_id": log.items.take(rows.indices)}
    if log.times is not None:
        columns["time"] = to_arrow(log.times).cast(pa.timestamp("ns"))
    if log.titles is not None:
        columns["title"] = take(log.titles, rows.indices)
    return pa.table(columns)
