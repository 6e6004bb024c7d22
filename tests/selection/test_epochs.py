from types import SimpleNamespace

import pytest

from fuserec.selection.epochs import Watcher
from fuserec.training.run import Progress


def follow(score_at, last_epoch, **options):
    """A training whose model, and whose lists, are just the number of the epoch."""
    judge = SimpleNamespace(lists=lambda epoch, *_: epoch, ndcg=lambda epoch, _: score_at(epoch))
    watcher = Watcher(judge, last_epoch, **options)
    for epoch in range(1, last_epoch + 1):
        if watcher(Progress(epoch, 0.0, 9 + 2 * epoch, lambda epoch=epoch: epoch, None)):
            break
    return watcher


def test_it_stops_after_its_patience_and_keeps_the_best_lists():
    watcher = follow(lambda epoch: -abs(epoch - 4), 100, patience=3)
    assert (watcher.best_lists, watcher.rounds[-1][0], watcher.at_limit) == (4, 7, False)


def test_an_early_dip_does_not_stop_it():
    def dip(epoch):
        return abs(epoch - 20)

    assert follow(dip, 60, patience=3).best_lists == 1
    assert follow(dip, 60, patience=3, earliest_stop=27).best_lists == 60


def test_a_long_run_has_few_checks_and_one_at_its_end():
    watcher = follow(float, 1000)
    assert len(watcher.curve) < 60 and watcher.curve[-1][0] == 1000 and watcher.at_limit
    assert watcher.epoch_seconds == pytest.approx(2)
