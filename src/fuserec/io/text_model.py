"""A vector column made from a catalogue's words by a sentence model. Only reading needs that model."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec import progress
from fuserec.data.arrow import text_scalar, to_arrow, to_numpy
from fuserec.data.catalogue import TEXT_VECTORS, Catalogue, Column
from fuserec.errors import FuserecError

ITEMS_AT_ONCE = 2048


def with_text_vectors(catalogue: Catalogue, given: str | None, earlier: str | None) -> Catalogue:
    """The catalogue, with a vector for each item that has text if a model is named.

    Args:
        catalogue: As it was read.
        given: A sentence-transformers model's name or folder. Only this one may be downloaded.
        earlier: The one that an earlier catalogue was read with.
    """
    name = given or earlier
    texts = [column.values for column in catalogue.of_kind("text").values()]
    if given and not texts:
        raise FuserecError("--text-model needs a column of text, and the catalogue has none.")
    if name is None or not texts or not len(catalogue):
        return catalogue
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise FuserecError(
            "--text-model needs sentence-transformers: install fuserec's extra `text`."
        ) from None
    try:
        model = SentenceTransformer(str(name), local_files_only=given is None)
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise FuserecError(
            f"Cannot load the text model {name!r}: {reason}. Name it with --text-model."
        ) from None

    blank = text_scalar("")
    sentences = pc.binary_join_element_wise(*(one.fill_null(blank) for one in texts), text_scalar(" "))
    sentences = pc.utf8_trim_whitespace(sentences)
    blocks = []
    with progress.bar("Reading the items' text", len(sentences), " items") as bar:
        for first in range(0, len(sentences), ITEMS_AT_ONCE):
            some = sentences[first : first + ITEMS_AT_ONCE].to_pylist()
            blocks.append(np.asarray(model.encode(some, show_progress_bar=False), np.float32))
            bar.update(len(some))
    vectors = np.concatenate(blocks)
    is_blank = to_arrow(to_numpy(pc.binary_length(sentences)) == 0)
    values = pa.FixedSizeListArray.from_arrays(to_arrow(vectors.ravel()), vectors.shape[1], mask=is_blank)
    columns = {**catalogue.columns, TEXT_VECTORS: Column("vector", values)}
    return replace(catalogue, columns=columns, text_model=str(name))
