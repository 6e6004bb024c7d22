"""`fuserec export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fuserec
from fuserec.cli.queries import Model, plain_warnings, tell


def export(model: Model, /, *, output: Annotated[Path, Parameter(name=("-o", "--output"))]) -> None:
    """Write ids and vectors as Parquet and NumPy, for a database that ranks by inner product.

    Args:
        output: A folder that is new, empty or an earlier export.
    """
    rec = fuserec.load(model)
    with plain_warnings():
        rec.export(output)
    tell(f"Wrote the vectors of {len(rec.data.users):,} users and {len(rec.data.items):,} items to {output}")
