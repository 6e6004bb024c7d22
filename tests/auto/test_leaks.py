"""No held-out event can change a fitted model."""

import numpy as np
import pyarrow as pa
import pytest
from safetensors import safe_open

import fuserec
from fuserec.testing.logs import DAY, START, visits
from tests.auto.planting import LINEAR

DAYS, ITEMS = 10, 60
SPLITS = {
    "time": {"test": 0.2, "by": "time"},
    "at": {"at": str(np.datetime64(START + 8 * DAY, "s"))},
    "last": {"by": "last"},
}


def with_rejections(table, rng):
    kinds = np.array(table["event"].to_pylist(), object)
    kinds[(kinds == "view") & (rng.random(len(table)) < 0.1)] = "dislike"
    return table.set_column(4, "event", [kinds])


def with_another_future(table, held_out, rng):
    """Other items, some of them unknown, other kinds and other rejections. Each basket keeps a purchase."""
    columns = {name: table[name].to_numpy().copy() for name in table.column_names}
    columns["item"][held_out] = rng.integers(-10, ITEMS + 10, held_out.sum())
    changed = held_out & (columns["event"] != "purchase")
    columns["event"][changed] = rng.choice(["view", "cart", "purchase", "dislike"], changed.sum())
    return pa.table(columns)


def saved(rec, folder):
    """All that a model's file holds, but for how long it took."""
    rec.info["seconds"] = 0.0
    rec.save(folder)
    with safe_open(next(folder.glob("*.safetensors")), "numpy") as file:
        return {name: file.get_tensor(name).tobytes() for name in file.keys()} | file.metadata()  # noqa: SIM118


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("way", SPLITS)
def test_another_future_gives_the_same_model(way, seed, tmp_path):
    rng = np.random.default_rng(seed)
    table = with_rejections(visits(items=ITEMS, days=DAYS, seed=seed), rng)
    # In whole days, so that the latest fifth starts at the same time, however many events it has.
    table = table.set_column(2, "time", [table["time"].to_numpy() - table["user"].to_numpy()])
    train, test = fuserec.read(table).split(**SPLITS[way])
    held_out = table["time"].to_numpy() * 10**9 >= test.times.min()
    other_train, other_test = fuserec.read(with_another_future(table, held_out, rng)).split(**SPLITS[way])
    assert other_test.fingerprint != test.fingerprint
    assert other_test.rejected.fingerprint != test.rejected.fingerprint
    first, second = LINEAR.fit(train, seed), LINEAR.fit(other_train, seed)
    assert first.info["validation"] and first.data.rejected
    first, second = saved(first, tmp_path / "first"), saved(second, tmp_path / "second")
    assert first.keys() == second.keys() and [name for name in first if first[name] != second[name]] == []
