"""Comparisons on logs with times and repeats."""

from functools import partial

import numpy as np
import pytest

import fuserec
from fuserec.datasets.synthetic import shop
from fuserec.studies.folder import Folder
from tests.auto import planting

UNTRAINED = "mf:epochs=1,learning_rate=1e-9,spectral_rounds=0,l2=0,label=untrained"

compare = partial(fuserec.compare, seeds=1, device="cpu", report=False, split="last")


def test_with_no_preset_every_row_gets_the_same_help(tmp_path):
    table = compare(planting.craze(), models=f"ease,itemknn,popular,{UNTRAINED}", output=tmp_path)
    folder = Folder(tmp_path)
    for key in folder.run_keys():
        assert folder.load(key).facts["settings"]["blend"]["weights"]["new"]["trend"] > 0
    assert any(note.startswith("Help: every model has the same popularity and trend") for note in table.notes)
    # The trend is all that this log has, so the help decides the score, and nobody gains by it.
    scores = [row["ndcg@20"] for row in table.rows]
    alone = compare(planting.craze(), models="ease", preset="paper")
    assert min(scores) > 0.9 * max(scores) > 1.5 * alone.rows[0]["ndcg@20"]
    assert "Help: no model has anything added to its own score." in alone.notes


def test_untrained_vectors_do_not_beat_ease_by_their_help():
    ease, untrained = compare(shop(500, 200, 15_000), models=f"ease,{UNTRAINED}", split="time").rows
    assert ease["ndcg@20"] > 1.1 * untrained["ndcg@20"]


def test_unequal_help_is_said():
    notes = compare(planting.craze(), models="ease,itemknn:preset=paper").notes
    assert any(note.startswith("HELP IS UNEQUAL") and note.endswith(": ease.") for note in notes)


def test_including_seen_items_scores_that_list_in_runs_of_their_own(tmp_path):
    train, test = fuserec.read(planting.habits()).split(by="last")
    rec, scores = fuserec.Frequent(preset="paper").fit(train), []
    for seen in (False, True):
        (row,) = compare(
            train, test, models="frequent", preset="paper", include_seen=seen, output=tmp_path
        ).rows
        assert row["ndcg@20"] == pytest.approx(fuserec.evaluate(rec, test, include_seen=seen)["ndcg@20"])
        scores.append(row["ndcg@20"])
    assert scores[1] > 3 * scores[0]


@pytest.mark.parametrize(("log", "rule"), [("habits", "frequent"), ("craze", "recent"), ("chains", "next")])
def test_each_rule_wins_on_its_own_kind_of_log(log, rule):
    rows = compare(
        getattr(planting, log)(), models="frequent,recent,next", preset="paper", include_seen=True
    ).rows
    assert rows[np.argmax([row["ndcg@20"] for row in rows])]["model"] == rule


def test_a_rule_that_the_log_cannot_feed_costs_no_other_row(run, capsys, tmp_path):
    with pytest.raises(SystemExit):
        run("compare data --models recent next frequent --include-seen --seeds 1 -o out --no-report")
    printed = capsys.readouterr()
    assert "has no times" in printed.err and "pass --ordered" in printed.err
    assert "frequent" in printed.out and "Not run: recent, seed 0; next, seed 0." in printed.out
