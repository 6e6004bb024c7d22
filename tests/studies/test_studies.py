from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuserec
from fuserec import FuserecError
from fuserec.models.hfgcl import ABLATIONS
from fuserec.studies import designs
from fuserec.studies.entries import entries
from fuserec.studies.published import method_of
from fuserec.studies.running import Runner
from fuserec.studies.statistics import holm, sparsity_groups

pytestmark = pytest.mark.slow


@pytest.fixture
def made(monkeypatch):
    """The runs that were carried out. Setting `made.most` interrupts the one after that many."""

    class Made(list):
        most = None

    made, call = Made(), Runner.__call__

    def counted(self, entry, seed):
        if len(made) == made.most:
            raise KeyboardInterrupt
        made.append((entry.label, seed))
        return call(self, entry, seed)

    monkeypatch.setattr(Runner, "__call__", counted)
    return made


def scores(table):
    return {row["model"]: row["ndcg@20"] for row in table.rows}


def test_an_interrupted_study_resumes_to_the_same_result(study, made, tmp_path):
    options = {"models": "hfgcl,mf", "seeds": 2}
    made.most = 3
    with pytest.raises(KeyboardInterrupt):
        study("overall", output=tmp_path, **options)
    assert fuserec.report(tmp_path)[0].missing == ["mf, seed 1"]
    made.most = None
    resumed = study("overall", output=tmp_path, **options)
    assert made == [("hfgcl", 0), ("mf", 0), ("hfgcl", 1), ("mf", 1)]
    assert scores(resumed) == scores(study("overall", **options))


def test_studies_share_runs_until_a_setting_changes(study, made, tmp_path):
    study("overall", models="hfgcl,mf", output=tmp_path)
    study("sparsity", models="mf:dim=64", output=tmp_path, k=5)
    assert len(made) == 2
    study("sparsity", models="mf:l2=0.5", output=tmp_path)
    assert len(made) == 3


def test_a_damaged_run_is_named(study, tmp_path):
    study("overall", models="mf", output=tmp_path)
    (path,) = tmp_path.glob("runs/*")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(FuserecError, match=f"{path.name} is damaged.*Delete it"):
        study("overall", models="mf", output=tmp_path)


def test_every_ablation_is_another_model(study):
    found = scores(study("ablation"))
    assert list(found) == ["hfgcl", *(f"hfgcl {name}" for name in ABLATIONS)]
    assert len(set(found.values())) == 8


def test_published_figures_are_matched_to_the_right_ablation():
    rows = designs.ablation(entries("hfgcl", "paper", "fixed", {}))
    assert [method_of(row.model) for row in rows] == [row.label for row in rows]


def test_sensitivity_varies_one_setting_at_a_time_and_runs_the_centre_once(study, made):
    rows = study("sensitivity", vary={"temperature": ["0.5", 0.1], "alpha": [0.5, 0.9]}).rows
    assert [(row["group"], row["value"]) for row in rows] == [
        ("temperature", 0.1), ("temperature", 0.29), ("temperature", 0.5), ("alpha", 0.5), ("alpha", 0.9),
    ]  # fmt: skip
    assert len(made) == 4 and rows[1]["ndcg@20"] == rows[3]["ndcg@20"]
    assert rows[0]["against"] == rows[1]["model"] and rows[4]["against"] == rows[3]["model"]


def test_the_groups_of_users_add_up_to_the_whole(study):
    rows, (whole,) = (study(name, models="mf").rows for name in ("sparsity", "overall"))
    assert [row["group"].split()[0] for row in rows] == ["sparse", "common", "popular"]
    users, values = ([row[name] for row in rows] for name in ("users", "ndcg@20"))
    assert sum(users) == whole["users"] and users[0] > users[1] > users[2]
    assert np.average(values, weights=users) == pytest.approx(whole["ndcg@20"])


def test_efficiency_gives_curves_against_training_time(study, tmp_path):
    table = study("efficiency", models="mf:epochs=4", output=tmp_path)
    (row,), (epochs, seconds, values) = table.rows, np.transpose(table.curves["mf:epochs=4"])
    assert epochs[-1] == 4 and (np.diff(seconds) > 0).all() and values[-1] == pytest.approx(row["ndcg@20"])
    assert row["converge_seconds"] == seconds[np.argmax(values >= 0.99 * values.max())]
    assert len((tmp_path / "efficiency.curves.csv").read_text().splitlines()) == len(epochs) + 1


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 300), min_size=1, max_size=200))
def test_groups_are_ordered_and_as_equal_as_ties_allow(degrees):
    degrees = np.array(degrees)
    groups = sparsity_groups(degrees).values()
    assert (sum(groups) == 1).all()
    parts = [degrees[on] for on in groups]
    assert all(low.max() < high.min() for low, high in pairwise(parts))
    heaviest_tie = (np.bincount(degrees) * np.arange(degrees.max() + 1)).max()
    assert all(abs(part.sum() - degrees.sum() / 3) <= heaviest_tie for part in parts)


def test_holm_matches_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.7]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.7])
