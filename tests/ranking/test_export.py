import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from fuserec import FuserecError
from fuserec.data import Ids
from fuserec.ranking import PartialExportWarning
from tests.ranking.reference import FULL, case, titled


@pytest.mark.parametrize("shape", ["factors", "factors+own+unit", "factors+own+unit+bias"])
@pytest.mark.filterwarnings("error")
def test_the_inner_product_is_the_score(shape, tmp_path):
    model = case(shape)
    titled(model.rec, [f"Item {n}" for n in range(70)]).export(tmp_path)
    users, items = (np.load(tmp_path / f"{kind}_vectors.npy") for kind in ("user", "item"))
    np.testing.assert_allclose(users @ items.T, [model.scores(user) for user in range(11)], atol=1e-4)
    for kind, vectors in (("user", users), ("item", items)):
        table = parquet.read_table(tmp_path / f"{kind}s.parquet")
        ids = json.loads((tmp_path / f"{kind}_ids.json").read_text())
        assert table[f"{kind}_id"].to_pylist() == list(ids) == [f"{kind[0]}{n}" for n in range(len(vectors))]
        assert table["vector"].to_pylist() == vectors.tolist()
    assert table["title"][3].as_py() == "Item 3"
    assert json.loads((tmp_path / "fuserec-export.json").read_text())["whole_score"]


def test_a_part_that_is_left_behind_is_reported(tmp_path):
    with pytest.warns(PartialExportWarning, match="item-item"):
        case(FULL).rec.export(tmp_path)
    assert not json.loads((tmp_path / "fuserec-export.json").read_text())["whole_score"]
    with pytest.raises(FuserecError, match="no vectors"):
        case("dense").rec.export(tmp_path)


def test_only_an_earlier_export_is_replaced(tmp_path):
    case("factors").rec.export(tmp_path / "out")
    case("factors", dim=3).rec.export(tmp_path / "out")
    assert np.load(tmp_path / "out/item_vectors.npy").shape == (70, 3)
    (tmp_path / "users.parquet").write_text("mine")
    with pytest.raises(FuserecError, match="not an earlier export"):
        case("factors").rec.export(tmp_path)
    assert (tmp_path / "users.parquet").read_text() == "mine"


def test_one_long_id_does_not_swell_the_export(tmp_path):
    rec = case("factors").rec
    names = [*rec.data.items.text.to_pylist()[:-1], "é" * 10_000]
    (tmp_path / "fuserec-export.json").touch()
    (tmp_path / "item_ids.npy").write_text("of an earlier export")
    replace(rec, data=replace(rec.data, items=Ids(pa.array(names)))).export(tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 200_000
    assert json.loads((tmp_path / "item_ids.json").read_text()) == names
    assert not (tmp_path / "item_ids.npy").exists()
