"""Whatever `fit` takes, `evaluate`, `update` and `recommend_from_history` take too."""

import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import coo_array

import fuserec
from fuserec.cli import main

FIRST = {"user": [0, 0, 1, 1, 2, 2, 2], "item": [0, 1, 1, 2, 0, 2, 3]}
LATER = {"user": [0, 1, 3], "item": [2, 3, 0]}
SOURCES = {
    "path": lambda columns, path: path,
    "text": lambda columns, path: str(path),
    "paths": lambda columns, path: [path, str(path)],
    "pandas": lambda columns, path: pd.DataFrame(columns),
    "polars": lambda columns, path: pl.DataFrame(columns),
    "lazy": lambda columns, path: pl.LazyFrame(columns),
    "arrow": lambda columns, path: pa.table(columns),
    "batch": lambda columns, path: pa.record_batch(columns),
    "tables": lambda columns, path: [pa.table(columns)[:1], pa.table(columns)[1:]],
    "scipy": lambda columns, path: coo_array(([1] * len(columns["user"]), tuple(columns.values()))),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("later", SOURCES)
@pytest.mark.parametrize("first", ["path", "pandas", "scipy"])
def test_every_source_gives_the_same_answers(first, later, save):
    def source(kind, columns):
        return SOURCES[kind](columns, save(pd.DataFrame(columns).to_csv(index=False)))

    rec = fuserec.ItemKNN().fit(source(first, FIRST))
    log, given = fuserec.read(pa.table(LATER)), source(later, LATER)
    result = fuserec.evaluate(rec, given, 2)
    assert result == fuserec.evaluate(rec, log, 2) and (result["users"], result["recall@2"]) == (2, 1)
    found, expected = (rec.recommend_from_history(one) for one in (given, log))
    assert found.drop_columns("user_id") == expected.drop_columns("user_id") and len(found) == 5
    assert (
        fuserec.update(rec, given).data.fingerprint == rec.data.merge(log).fingerprint != rec.data.fingerprint
    )


def test_only_targets_count_and_repeats_only_when_seen_items_are_included(save, tmp_path, capsys):
    first = "user,item,event\nu,a,buy\nu,b,view\nv,a,buy\nv,b,buy\nw,a,buy\nw,b,buy\nw,c,buy\n"
    fuserec.Popular().fit(save(first)).save(tmp_path / "model")
    test = save("user,item,event\nu,a,buy\nu,b,buy\nu,c,view\nv,c,cart\n")

    def evaluate(*options):
        main(["evaluate", str(tmp_path / "model"), str(test), "-k", "1", "-k", "2", "--json", *options])
        result = json.loads(capsys.readouterr().out)
        return [result[name] for name in ("users", "seen_pairs", "recall@1", "recall@2")]

    assert evaluate() == [1, 1, 1, 1]
    assert evaluate("--include-seen") == [1, 0, 0.5, 1]
