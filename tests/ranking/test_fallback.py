"""Where the user's own items say nothing, popularity decides, and never the order of ids."""

import numpy as np
import pyarrow as pa
import pytest

import fuserec
from tests.ranking.reference import log


@pytest.mark.parametrize(
    "model",
    [fuserec.Auto(hfgcl=None), fuserec.ItemKNN(), fuserec.RP3beta(), fuserec.EASE()],
    ids=lambda m: m.name,
)
def test_a_user_whose_items_have_no_neighbours_gets_the_popular_ones(model, tmp_path):
    model.fit(log("alone:z u:a,b,c,d v:b,c,d w:c,d x:c")).save(tmp_path)
    rec = fuserec.load(tmp_path)
    assert rec.info["validation"] is None
    assert rec.recommend("alone")["item_id"].to_pylist() == [*"cdba"]


@pytest.mark.parametrize(("favourite", "fades"), [("fresh", True), ("classic", False)])
def test_the_fallback_follows_the_window_that_predicts_best(favourite, fades, tmp_path):
    """The classic leads over all time. The fresh item leads before the last tenth, which then decides."""
    items = ["classic"] * 600 + ["fresh"] * 300 + [favourite] * 100
    times = pa.array(1_700_000_000 + 3600 * np.arange(1000), pa.timestamp("s"))
    fuserec.ItemKNN(preset="paper").fit(pa.table({"user": range(1000), "item": items, "time": times})).save(
        tmp_path
    )
    rec = fuserec.load(tmp_path)
    assert rec.recommend("stranger", 1)["item_id"].to_pylist() == [favourite]
    assert (rec.info["fallback_days"] is not None) == fades
