"""`fuserec export`."""

from pathlib import Path
from typing import Annotated

import fuserec
from fuserec.cli.flags import OUTPUT
from fuserec.cli.inputs import protect
from fuserec.cli.queries import Model, model_file, plain_warnings, tell


def export(model: Model, /, *, output: Annotated[Path, OUTPUT]) -> None:
    """Write ids and vectors as Parquet and NumPy, for a database that ranks by inner product.

    Args:
        output: A folder that is new, empty or an earlier export.
    """
    protect([model_file(model)], [output])
    rec = fuserec.load(model)
    with plain_warnings():
        rec.export(output)
    tell(f"Wrote the vectors of {len(rec.data.users):,} users and {len(rec.data.items):,} items to {output}")
