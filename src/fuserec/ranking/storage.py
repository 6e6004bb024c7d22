"""A model on disk: a folder that holds one safetensors file, so that a rename replaces all of it at once."""

import math
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fuserec import files
from fuserec.arrays import Floats, Rows
from fuserec.data import Catalogue, Events, Ids, Interactions, Kinds
from fuserec.data.catalogue import Column
from fuserec.data.events import NO_BASKET
from fuserec.data.interactions import ASIDES
from fuserec.errors import FuserecError
from fuserec.ranking import migration
from fuserec.ranking.features import feature_count
from fuserec.ranking.histories import ListName
from fuserec.ranking.info import Info
from fuserec.ranking.migration import Arrays, Header
from fuserec.ranking.pipeline import Pipeline
from fuserec.ranking.scorer import Scorer, Term
from fuserec.ranking.tables import LARGEST, Factors, Neighbours, Table
from fuserec.ranking.trees import Trees
from fuserec.ranking.weighting import Form, Weighting
from fuserec.version import __version__

FORMAT = 2
FILE = files.MODEL_FILE


class Saved(NamedTuple):
    """The fields of a `Recommender` that are kept."""

    data: Interactions
    scorer: Scorer
    info: Info
    state: Mapping[str, Floats]
    pipelines: Mapping[ListName, Pipeline]
    fallback: Floats | None


def write(folder: Path, model: Saved) -> None:
    arrays: dict[str, NDArray[Any] | None] = {"fallback": model.fallback}
    arrays |= _named("state", model.state)
    header: Header = {"format": FORMAT, "written_by": f"fuserec {__version__}", "info": model.info}
    for name, log in (("log", model.data), *((name, getattr(model.data, name)) for name in ASIDES)):
        if log:
            header[name], content = _log_content(log)
            arrays |= _named(name, content)
    header["tables"] = {}
    for name, table in model.scorer.tables.items():
        header["tables"][name], content = _table_content(table)
        arrays |= _named(f"tables.{name}", content)
    header["terms"] = _terms_content(model.scorer)
    header["lists"] = {scope: _terms_content(pipeline.scorer) for scope, pipeline in model.pipelines.items()}
    for scope, pipeline in model.pipelines.items():
        if pipeline.trees is not None:
            arrays |= _named(f"trees.{scope}", pipeline.trees._asdict())
    with files.lock(folder):
        files.write_arrays(folder / FILE, {name: a for name, a in arrays.items() if a is not None}, header)
        # They led to this model or to none, and may hold the vector of a user whom it has forgotten.
        shutil.rmtree(folder / files.CHECKPOINTS, ignore_errors=True)


def read(folder: Path) -> Saved:
    """The tables are not yet checked against the log. `Recommender` does that."""
    if not (folder / FILE).is_file():
        problem = f"it is not a folder holding {FILE}" if folder.exists() else "there is no such folder"
        raise FuserecError(f"No model at {folder}: {problem}.")
    arrays, header = files.read_arrays(folder / FILE)
    try:
        if header["format"] > FORMAT:
            raise FuserecError(f"{folder} was saved by {header['written_by']}. Upgrade fuserec to open it.")
        if header["format"] == 1:
            arrays, header = migration.from_format_1(arrays, header)
        return _model(arrays, header)
    except FuserecError:
        raise
    except (LookupError, StopIteration, OSError, TypeError, ValueError, pa.ArrowException) as error:
        raise FuserecError(f"{folder / FILE} is damaged: {error!r}.") from None


def _model(arrays: Arrays, header: Header) -> Saved:
    asides: dict[str, Any] = {
        name: _log(_under(name, arrays), header[name]) for name in ASIDES if name in header
    }
    data = replace(_log(_under("log", arrays), header["log"]), **asides)
    tables = {
        name: _table(_under(f"tables.{name}", arrays), about) for name, about in header["tables"].items()
    }
    scorer = Scorer(len(data.items), **tables)
    scorer = scorer.with_terms(_terms(header["terms"], scorer))
    pipelines = {}
    for scope, content in header["lists"].items():
        _require(scope in get_args(ListName))
        own = scorer if content == header["terms"] else scorer.with_terms(_terms(content, scorer))
        saved_trees = _under(f"trees.{scope}", arrays)
        trees = Trees(**saved_trees) if saved_trees else None
        _require(trees is None or trees.fits(feature_count(own)))
        pipelines[scope] = Pipeline(own, trees)
    fallback = arrays.get("fallback")
    _require(fallback is None or fallback.dtype == np.float32)
    return Saved(data, scorer, header["info"], _under("state", arrays), pipelines, fallback)


def _log_content(log: Interactions) -> tuple[Header, Mapping[str, NDArray[Any] | None]]:
    events, kinds = log.events, log.events.kinds
    header = {
        "integer_ids": [log.users.integer, log.items.integer],
        "ordered": events.ordered,
        "kinds": kinds and {"names": kinds.names, "targets": kinds.targets},
        "reading": dict(log.reading),
    }
    texts = {"users": log.users.text, "items": log.items.text, "titles": log.titles}
    texts["basket_names"] = None if log.baskets is None else log.baskets.text
    if log.catalogue is not None:
        columns = log.catalogue.columns
        header["catalogue"] = {name: column.kind for name, column in columns.items()}
        header["text_model"] = log.catalogue.text_model
        texts["catalogue"] = log.catalogue.ids.text
        texts |= {f"catalogue.{number}": column.values for number, column in enumerate(columns.values())}
    arrays: dict[str, NDArray[Any] | None] = {
        name: _pack(text) for name, text in texts.items() if text is not None
    }
    arrays |= events.rows._asdict()
    arrays["times"], arrays["quantities"] = events.times, events.quantities
    arrays["baskets"] = None if events.baskets is None else events.baskets.astype(np.int32, copy=False)
    arrays["kinds"] = None if kinds is None else kinds.codes.astype(np.int16, copy=False)
    return header, arrays


def _log(arrays: Arrays, header: Header) -> Interactions:
    """The kernels check no bounds, so sizes and indices must be right before they see them."""
    integer_users, integer_items = header["integer_ids"]
    users, items = Ids(_unpack(arrays["users"]), integer_users), Ids(_unpack(arrays["items"]), integer_items)
    titles = _unpack(arrays["titles"]) if "titles" in arrays else None
    baskets = Ids(_unpack(arrays["basket_names"])) if "basket_names" in arrays else None
    rows = Rows(arrays["indptr"], arrays["indices"])
    _require(rows.is_matrix(len(users), len(items), len(rows.indices)))
    _require(titles is None or len(titles) == len(items))
    for name, dtype in (
        ("times", "int64"),
        ("baskets", "int32"),
        ("kinds", "int16"),
        ("quantities", "float32"),
    ):
        _require(
            name not in arrays or (arrays[name].shape == rows.indices.shape and arrays[name].dtype == dtype)
        )
    kinds = None
    if header["kinds"]:
        kinds = Kinds(arrays["kinds"], tuple(header["kinds"]["names"]), tuple(header["kinds"]["targets"]))
        _require(0 <= kinds.codes.min() <= kinds.codes.max() < len(kinds.names) and kinds.targets)
    if baskets is not None and "baskets" in arrays:
        _require(NO_BASKET <= arrays["baskets"].min() <= arrays["baskets"].max() < len(baskets))
    events = Events(
        rows, arrays.get("times"), arrays.get("baskets"), kinds, header["ordered"], arrays.get("quantities")
    )
    log = Interactions(users, items, events, titles, baskets, reading=header["reading"])
    return replace(log, catalogue=_catalogue(arrays, header)) if "catalogue" in header else log


def _catalogue(arrays: Arrays, header: Header) -> Catalogue:
    ids = Ids(_unpack(arrays["catalogue"]), header["integer_ids"][1])
    columns = {
        name: Column(kind, _unpack(arrays[f"catalogue.{number}"]))
        for number, (name, kind) in enumerate(header["catalogue"].items())
    }
    _require(all(len(column.values) == len(ids) for column in columns.values()))
    return Catalogue(ids, columns, header["text_model"])


def _table_content(table: Table) -> tuple[Header, Mapping[str, NDArray[Any] | None]]:
    if isinstance(table, Factors):
        return {"unit": table.unit}, {"items": table.items, "history": table.history, "own": table.own}
    if isinstance(table, Neighbours):
        return {"power": table.power}, {**table.rows._asdict(), "weights": table.weights}
    return {}, {"values": table}


def _table(arrays: Arrays, header: Header) -> Table:
    _require(all(a.dtype == np.float32 for name, a in arrays.items() if name not in Rows._fields))
    if "unit" in header:
        _require(arrays["items"].ndim == 2)
        return Factors(arrays["items"], arrays["history"], arrays.get("own"), header["unit"])
    if "power" in header:
        table = Neighbours(Rows(arrays["indptr"], arrays["indices"]), arrays["weights"], header["power"])
        _require(table.rows.indptr.dtype == np.int64 and table.rows.indices.dtype == np.int32)
        # Once the tables are stacked, wrong lengths no longer show.
        _require(len(table.weights) == (len(table.rows.indices) or table.rows.indptr[-1]))
        _require(not table.is_dense or len(table.weights) == table.rows.height**2)
        _require(math.isfinite(table.power))
        return table
    return arrays["values"]


def _terms_content(scorer: Scorer) -> list[Header]:
    return [term._asdict() | {"weighting": term.weighting._asdict()} for term in scorer.terms]


def _terms(content: list[Header], scorer: Scorer) -> list[Term]:
    terms = [Term(**term)._replace(weighting=Weighting(**term["weighting"])) for term in content]
    for table, (decay, lifetime, kind, form), weight, _ in terms:
        _require(table in scorer.tables and abs(weight) < LARGEST)
        _require(0 <= decay <= 1 and (lifetime is None or lifetime > 0))
        _require(isinstance(kind, str | None) and form in get_args(Form))
    return terms


def _named(prefix: str, arrays: Mapping[str, NDArray[Any] | None]) -> dict[str, NDArray[Any] | None]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("its arrays do not fit together")


def _pack(texts: pa.Array) -> NDArray[np.uint8]:
    """A column as the bytes of an Arrow stream."""
    sink, batch = pa.BufferOutputStream(), pa.record_batch([texts], ["text"])
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _unpack(packed: NDArray[Any]) -> pa.Array:
    texts = pa.ipc.open_stream(pa.py_buffer(packed.reshape(len(packed)))).read_next_batch().column(0)
    texts.validate(full=True)
    return texts
