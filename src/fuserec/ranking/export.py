"""A model's vectors, for a database that ranks by inner product."""

import json
import warnings
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from fuserec import files
from fuserec.arrays import Floats
from fuserec.data import Interactions
from fuserec.data.arrow import to_arrow
from fuserec.errors import FuserecError
from fuserec.ranking.histories import Histories
from fuserec.ranking.pipeline import Pipeline
from fuserec.ranking.scorer import Scorer

MANIFEST = "fuserec-export.json"


class PartialExportWarning(UserWarning):
    """The exported vectors give only a part of the model's score."""


def item_side(scorer: Scorer) -> Floats:
    """The items' vectors, with any bias as a last column."""
    if not scorer.factors:
        raise FuserecError("This model has no vectors to export. Write its lists with `recommend --all`.")
    return scorer.item_vectors if scorer.bias is None else np.column_stack([scorer.item_vectors, scorer.bias])


def user_side(scorer: Scorer, vectors: Floats) -> Floats:
    """Users' vectors, with a 1 to meet any bias."""
    return vectors if scorer.bias is None else np.column_stack([vectors, np.ones(len(vectors), np.float32)])


def write(folder: Path, data: Interactions, pipeline: Pipeline) -> None:
    from pyarrow import parquet

    files.check_folder(folder, MANIFEST, "an earlier export")
    scorer = pipeline.scorer
    is_whole = not scorer.neighbours and pipeline.trees is None
    items = item_side(scorer)
    users = user_side(scorer, scorer.user_vectors(Histories.of(data)))
    manifest = {"dimension": items.shape[1], "metric": "inner product", "whole_score": is_whole}
    with files.naming_failures(folder), ExitStack() as finish:  # no file is replaced until all are written

        def new(name: str) -> Path:
            return finish.enter_context(files.replacing(folder / name))

        for kind, ids, values in (("user", data.users, users), ("item", data.items, items)):
            columns = {f"{kind}_id": ids.take(np.arange(len(ids)))}
            if kind == "item" and data.titles is not None:
                columns["title"] = data.titles
            # Not .npy, whose text is either pickled or padded to the longest id.
            new(f"{kind}_ids.json").write_text(json.dumps(columns[f"{kind}_id"].to_pylist()) + "\n")
            np.save(new(f"{kind}_vectors.npy"), values)
            columns["vector"] = pa.FixedSizeListArray.from_arrays(to_arrow(values.ravel()), values.shape[1])
            parquet.write_table(pa.table(columns), new(f"{kind}s.parquet"))
        new(MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    # An export by 0.1 has these. Left beside new vectors, they would silently name the wrong rows.
    for stale in ("user_ids.npy", "item_ids.npy"):
        (folder / stale).unlink(missing_ok=True)
    if not is_whole:
        message = (
            "The model's item-item part cannot be written as vectors, nor can trees, so lists from this "
            "export will differ from the model's. For an exact export, train with --model hfgcl."
        )
        warnings.warn(message, PartialExportWarning, stacklevel=3)
