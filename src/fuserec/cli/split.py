"""`fuserec split`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from fuserec.cli.reading import Data, ReadOptions, read_data
from fuserec.errors import FuserecError


def split(
    data: Data,
    /,
    *,
    output: Annotated[Path, Parameter(name=("-o", "--output"))],
    by: Literal["random", "time", "last"] = "random",
    test: float = 0.2,
    at: str | None = None,
    seed: int = 0,
    options: ReadOptions = ReadOptions(),
) -> None:
    """Divide a log into train.parquet and test.parquet.

    Args:
        output: The folder for the two files.
        by: Hold out a random share of each user's baskets, the log's latest share, or each user's last.
        test: The share to hold out.
        at: Hold out everything from this date on, such as 2024-01-31 or 2024-01-31T14:05, and no share.
        seed: Fixes the random choice.
    """
    from fuserec.cli.output import write
    from fuserec.io.writing import log_table

    if options.items is not None:
        raise FuserecError("A split divides only the log. Give --items to `train`.")
    paths = output / "train.parquet", output / "test.parquet"
    for path in paths:
        if path.exists():
            raise FuserecError(f"{path} exists. Remove it, or choose another folder.")
    parts = read_data(data, options).split(test, by, seed, at=at)
    output.mkdir(parents=True, exist_ok=True)
    for part, path in zip(parts, paths, strict=True):
        write([log_table(part)], path)
        print(f"{path}: {len(part):,} interactions")
