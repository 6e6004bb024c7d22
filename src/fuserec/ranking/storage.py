"""A model on disk: a folder that holds one safetensors file, so that a rename replaces all of it at once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fuserec import __version__, files
from fuserec.arrays import Floats, Rows
from fuserec.data import Events, Ids, Interactions
from fuserec.errors import FuserecError
from fuserec.ranking.scorer import Factors, Neighbours, Scorer

FORMAT = 1
FILE = files.MODEL_FILE
Arrays = dict[str, NDArray[Any]]


def write(
    folder: Path, data: Interactions, scorer: Scorer, info: Mapping[str, Any], state: Mapping[str, Floats]
) -> None:
    factors, neighbours = scorer.factors, scorer.neighbours
    arrays = {
        "labels.users": _pack(data.users.text),
        "labels.items": _pack(data.items.text),
        "labels.titles": None if data.titles is None else _pack(data.titles),
        "history.indptr": data.events.rows.indptr,
        "history.indices": data.events.rows.indices,
        "history.times": data.times,
        "bias": scorer.bias,
        **{f"state.{name}": values for name, values in state.items()},
    }
    if factors:
        arrays |= {
            "factors.items": factors.items,
            "factors.history": factors.history,
            "factors.own": factors.own,
        }
    if neighbours:
        arrays |= {f"neighbours.{name}": values for name, values in neighbours.rows._asdict().items()}
        arrays["neighbours.weights"] = neighbours.weights
    header = {
        "format": FORMAT,
        "written_by": f"fuserec {__version__}",
        "integer_ids": [data.users.integer, data.items.integer],
        "unit_users": bool(factors and factors.unit),
        "history_power": neighbours.power if neighbours else 0.0,
        "info": info,
    }
    with files.lock(folder):
        files.write_arrays(folder / FILE, {name: a for name, a in arrays.items() if a is not None}, header)


def read(folder: Path) -> tuple[Interactions, Scorer, dict[str, Any], Arrays]:
    if not (folder / FILE).is_file():
        problem = f"it is not a folder holding {FILE}" if folder.exists() else "there is no such folder"
        raise FuserecError(f"No model at {folder}: {problem}.")
    arrays, header = files.read_arrays(folder / FILE)
    try:
        if header["format"] > FORMAT:
            raise FuserecError(f"{folder} was saved by {header['written_by']}. Upgrade fuserec to open it.")
        data = _interactions(arrays, header)
        scorer = _scorer(len(data.items), arrays, header)
        _check_shapes(data, scorer)
        state = {name.removeprefix("state."): a for name, a in arrays.items() if name.startswith("state.")}
        return data, scorer, header["info"], state
    except FuserecError:
        raise
    except (LookupError, StopIteration, OSError, TypeError, ValueError, pa.ArrowException) as error:
        raise FuserecError(f"{folder / FILE} is damaged: {error!r}.") from None


def _interactions(arrays: Arrays, header: Mapping[str, Any]) -> Interactions:
    integer_users, integer_items = header["integer_ids"]
    return Interactions(
        Ids(_unpack(arrays["labels.users"]), integer_users),
        Ids(_unpack(arrays["labels.items"]), integer_items),
        Events(Rows(arrays["history.indptr"], arrays["history.indices"]), arrays.get("history.times")),
        _unpack(arrays["labels.titles"]) if "labels.titles" in arrays else None,
    )


def _scorer(size: int, arrays: Arrays, header: Mapping[str, Any]) -> Scorer:
    factors = neighbours = None
    if "factors.items" in arrays:
        vectors = arrays["factors.items"], arrays["factors.history"], arrays.get("factors.own")
        factors = Factors(*vectors, header["unit_users"])
    if "neighbours.weights" in arrays:
        rows = Rows(arrays["neighbours.indptr"], arrays["neighbours.indices"])
        neighbours = Neighbours(rows, arrays["neighbours.weights"], header["history_power"])
    return Scorer(size, factors, arrays.get("bias"), neighbours)


def _check_shapes(data: Interactions, scorer: Scorer) -> None:
    """The kernels check no bounds, so a file's sizes and indices must be right before they see it."""
    users, items = len(data.users), len(data.items)
    shapes: list[tuple[NDArray[Any] | None, tuple[int, ...]]] = [(scorer.bias, (items,))]
    fine = _is_matrix(data.events.rows, users, items, len(data.events))
    fine &= data.titles is None or len(data.titles) == items
    fine &= data.times is None or data.times.shape == (len(data.events),)
    if factors := scorer.factors:
        dim = factors.items.shape[-1]
        shapes += [
            (factors.items, (items, dim)),
            (factors.history, (items, dim)),
            (factors.own, (users, dim)),
        ]
    if neighbours := scorer.neighbours:
        count = len(neighbours.weights)
        shapes.append((neighbours.weights, (count,)))
        whole = not len(neighbours.rows.indices) and (neighbours.rows.sizes == items).all()
        fine &= _is_matrix(neighbours.rows, items, items, count) and (
            whole or len(neighbours.rows.indices) == count
        )
    if not fine or any(a is not None and (a.shape != shape or a.dtype != np.float32) for a, shape in shapes):
        raise ValueError("its arrays do not fit together")


def _is_matrix(rows: Rows, height: int, width: int, count: int) -> bool:
    return bool(
        (rows.indptr.dtype.name, rows.indices.dtype.name, rows.indptr.shape)
        == ("int64", "int32", (height + 1,))
        and (rows.indptr[0], rows.indptr[-1]) == (0, count)
        and (rows.sizes >= 0).all()
        and 0 <= rows.indices.min(initial=0) <= rows.indices.max(initial=0) < width
    )


def _pack(texts: pa.Array) -> NDArray[np.uint8]:
    """A text column as the bytes of an Arrow stream."""
    sink, batch = pa.BufferOutputStream(), pa.record_batch([texts], ["text"])
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _unpack(packed: NDArray[Any]) -> pa.Array:
    texts = pa.ipc.open_stream(pa.py_buffer(packed.reshape(len(packed)))).read_next_batch().column(0)
    texts.validate(full=True)
    return texts
