"""A catalogue's columns are told apart, and its ids are held against the log's."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import fuserec
from fuserec import FuserecError
from fuserec.cli import main
from fuserec.io.reading import as_log

LOG = pa.table({"user": ["u", "u", "v", "v"], "item": ["1", "2", "2", "3"]})
COLUMNS = {
    "title": ("text", ["Red mug", "Blue mug, large", None, "Tea pot"]),
    "brand": ("category", ["Acme", "Acme", "Bolt", None]),
    "genres": ("tags", [["Action", "Drama"], ["Drama"], None, ["Sci-Fi"]]),
    "price": ("number", [1.5, 1200.0, None, 3.0]),
    "embedding": ("vector", [[0.5, -1.0, 2.0, 0.25], None, [1.0, 0.0, 0.0, 1.5], [0.0, 0.0, 1.0, 1.0]]),
}
TABLE = pa.table({"item": [1, 2, 3, 4]} | {name: values for name, (_, values) in COLUMNS.items()})
CSV = """item,title,brand,genres,price,embedding
1,Red mug,Acme,Action|Drama,1.5,"[0.5, -1, 2, 0.25]"
2,"Blue mug, large",Acme,Drama,1200,
3,,Bolt,,N/A,"[1, 0, 0, 1.5]"
4,Tea pot,,Sci-Fi,3,"[0, 0, 1, 1]"
"""
SPREADSHEET = """Our products;;;;;

ITEM;title;brand;genres;price;embedding\r
4.0;Tea pot ;;['Sci-Fi'];3,00 €;0 0 1 1\r
;;;;;\r
1.0;Red mug;Acme;['Action', 'Drama'];1,50 €;0.5 -1 2 0.25\r
2.0;Blue mug, large;Acme;['Drama'];1.200,00 €;\r
3.0;;Bolt;[];on request;1 0 0 1.5\r
Total;;;;1.204,50 €;\r
"""


def columns_of(log):
    return {name: (kind, values.to_pylist()) for name, (kind, values) in log.attributes.columns.items()}


def one_column(name, cells):
    items = pa.table({"item": np.arange(1, len(cells) + 1), name: cells})
    return columns_of(fuserec.read(LOG, items=items))[name]


@pytest.mark.parametrize("form", ["csv", "spreadsheet", "jsonl", "parquet", "arrow", "pandas", "polars"])
def test_every_form_gives_the_same_catalogue(form, save, tmp_path):
    parquet.write_table(TABLE, tmp_path / "items.parquet")
    sources = {
        "csv": save(CSV, "items.csv"),
        "spreadsheet": save(SPREADSHEET, "sheet.csv"),
        "jsonl": save("\n".join(map(json.dumps, TABLE.to_pylist())), "items.jsonl"),
        "parquet": tmp_path / "items.parquet",
        "arrow": TABLE,
        "pandas": pd.DataFrame(TABLE.to_pylist()),
        "polars": pl.from_arrow(TABLE),
    }
    log = fuserec.read(LOG, items=sources[form])
    assert columns_of(log) == COLUMNS
    assert log.is_new.tolist() == [False, False, False, True]
    assert log.titles.to_pylist() == COLUMNS["title"][1]
    assert log.warm.fingerprint == fuserec.read(LOG).fingerprint


@pytest.mark.parametrize(
    ("name", "cells", "kind", "values"),
    [
        ("category_id", [7, 12, None], "category", ["7", "12", None]),
        ("sellerId", [7.0, 12.0, None], "category", ["7", "12", None]),
        ("zip", ["007", "120", "33"], "category", ["007", "120", "33"]),
        ("year", ["1995", "2001", ""], "number", [1995, 2001, None]),
        ("price", ["$1,299.50", "$3", "$1,000"], "number", [1299.5, 3, 1000]),
        ("stock", ["12", "1.500", "2.345"], "number", [12, 1500, 2345]),
        ("litres", ["12", "1.125", "2.5"], "number", [12, 1.125, 2.5]),
        ("price", ["４．５", "#DIV/0!", "inf"], "number", [4.5, None, None]),
        ("added", ["15.01.2024", "1.2.2024", ""], "category", ["15.01.2024", "1.2.2024", None]),
        ("weight", [1.0, np.inf, np.nan], "number", [1, None, None]),
        ("in_stock", [True, False, True], "category", ["true", "false", "true"]),
        ("tags", ["sale, new", "new", ""], "tags", [["sale", "new"], ["new"], None]),
        ("path", ["Home > Mugs", "Home", "Toys"], "tags", [["Home", "Mugs"], ["Home"], ["Toys"]]),
        ("tree", [[["a", "b"], ["c"]], None, [["a"]]], "tags", [["a", "b", "c"], None, ["a"]]),
        ("tree", ["[['a, b', 'c'], ['d']]", "[]", "[['c']]"], "tags", [["a, b", "c", "d"], None, ["c"]]),
        ("shelves", [[3, 4], [5], [3, 9, 1]], "tags", [["3", "4"], ["5"], ["3", "9", "1"]]),
        ("about", ["a b", "c d", "e f"], "text", ["a b", "c d", "e f"]),
        ("about", ["红色杯子", "蓝色杯子", "茶壶"], "text", ["红色杯子", "蓝色杯子", "茶壶"]),
    ],
)
def test_a_column_is_told_by_its_values_and_its_name(name, cells, kind, values):
    assert one_column(name, cells) == (kind, values)


def test_a_kind_can_be_given_and_is_remembered():
    first = fuserec.read(LOG, items=TABLE, item_column=["Price=category", "embedding=none"])
    assert columns_of(first)["price"] == ("category", ["1.5", "1200", None, "3"])
    assert "embedding" not in columns_of(first)
    changes = pa.table({"ITEM": [9, 1], "PRICE": [4.5, 2.5], "embedding": [[1.5] * 4] * 2})
    merged = first.merge(as_log((), first.reading, items=changes))
    assert columns_of(merged)["price"] == ("category", ["2.5", "1200", None, "3", "4.5"])
    assert columns_of(merged)["brand"][1] == ["Acme", "Acme", "Bolt", None, None]
    assert "embedding" not in columns_of(merged)


def test_a_header_with_no_usual_name_and_no_header_at_all(save):
    named = fuserec.read(LOG, items=save("ref,colour\n1,red\n2,red\n"))
    assert columns_of(named) == {"colour": ("category", ["red", "red", None])}
    bare = fuserec.read(LOG, items=save("1::Heat (1995)::Action|Crime\n2::Up (2009)::Family\n"))
    assert [kind for kind, _ in columns_of(bare).values()] == ["text", "tags"]


def test_given_titles_win_and_reach_new_items(save):
    log = fuserec.read(LOG, items=TABLE, titles=save("item,title\n1,Mug\n4,Pot\n"))
    assert log.titles.to_pylist() == ["Mug", "Blue mug, large", None, "Pot"]


def test_an_exact_copy_of_a_row_does_no_harm(save):
    assert columns_of(fuserec.read(LOG, items=save(CSV + CSV.splitlines()[1]))) == COLUMNS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("item,brand\n1,a\n2,b\n1,c\n", r"'1' is repeated with other values .*line 2.*line 4"),
        ("id,brand,code\n7,a,1\n8,b,2\n9,c,3\n", r"Only 0 of the log's 3 items.*'7'.*'code' matches 3"),
        ("item,brand\n001,a\n002,b\n003,c\n", "gained leading zeros"),
        ("item,brand\n1,\n2,\n", "no column with values"),
        ("item,brand\n", "Only 0 of the log's 3 items"),
        ("item,v\n1,[.1 .2 .3]\n2,[.1 .2 .3]\n3,[.1 .2]\n", "line 4: the cell of 'v' is not a list of 3"),
    ],
)
def test_a_bad_catalogue_is_refused_with_its_cause(text, cause, save):
    with pytest.raises(FuserecError, match=cause):
        fuserec.read(LOG, items=save(text))


def test_inspect_shows_how_each_column_was_read(save, capsys):
    log = save("user,item\nu,1\nv,2\nv,5\n")
    main(["inspect", str(log), "--items", str(save(CSV, "items.csv")), "--json"])
    catalogue = json.loads(capsys.readouterr().out)["catalogue"]
    assert (catalogue["items"], catalogue["new_items"], catalogue["unlisted_items"]) == (4, 2, 1)
    kinds = {one["column"]: one["read_as"] for one in catalogue["columns"]}
    assert kinds == {name: kind for name, (kind, _) in COLUMNS.items()}


def test_only_a_text_model_that_is_named_may_be_downloaded(monkeypatch):
    loaded = []

    def load(name, local_files_only):
        loaded.append((name, local_files_only))
        return SimpleNamespace(encode=lambda texts, **_: [[len(text), 1] for text in texts])

    monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=load))
    fuserec.read(LOG, items=TABLE)
    first = fuserec.read(LOG, items=TABLE, text_model="small")
    assert columns_of(first)["text_model"] == ("vector", [[7, 1], [15, 1], None, [7, 1]])
    later = as_log((), first.reading, items=pa.table({"item": [9], "title": ["Cup"]}))
    assert columns_of(later)["text_model"] == ("vector", [[3, 1]])
    assert loaded == [("small", False), ("small", True)]
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(FuserecError, match="extra `text`"):
        fuserec.read(LOG, items=TABLE, text_model="small")
