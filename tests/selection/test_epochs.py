from types import SimpleNamespace

import pytest

from fuserec.selection.blend import Blend
from fuserec.selection.epochs import Check, EarlyStopping, Watcher, best_stop
from fuserec.selection.mixing import Blended
from fuserec.training.run import Progress


def follow(score_at, last_epoch, **options):
    """A training whose model, and whose lists, are just the number of the epoch."""
    judge = SimpleNamespace(lists=lambda epoch, *_: epoch, ndcg=lambda epoch, _: score_at(epoch))
    watcher = Watcher(judge, EarlyStopping(last_epoch, **options))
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


def test_a_score_that_is_rising_again_gets_more_time():
    def checks(*scores):
        return [Check(epoch, 0.0, score) for epoch, score in enumerate(scores, 1)]

    stopping = EarlyStopping(100, patience=3)
    assert stopping.should_stop(checks(9, 1, 3, 2))
    assert not stopping.should_stop(checks(9, 1, 2, 3))


class Counter:
    """A trainer that only counts its epochs, of one step each."""

    def __init__(self, epochs):
        self.notes, self.step = {}, 0
        self.batches = SimpleNamespace(steps=epochs, horizon=epochs)
        self.group = SimpleNamespace(least=float)

    def rounds(self, label):
        while self.step < self.batches.steps and not self.notes.get("done"):
            self.step += 1
            yield Progress(self.step, 0.0, 0.0, None, None)


@pytest.mark.parametrize(
    "score_at",
    [lambda epoch: -abs(epoch - 4), lambda epoch: -abs(epoch - 37), lambda epoch: abs(epoch - 20), float],
)
@pytest.mark.parametrize("earliest_stop", [0, 27])
def test_a_fit_and_a_study_stop_by_the_same_rule(score_at, earliest_stop):
    watcher, trainer = follow(score_at, 80, patience=3, earliest_stop=earliest_stop), Counter(80)
    stop_at, best = best_stop(trainer, watcher.stopping, lambda now, _: Blended(score_at(now.epoch), Blend()))
    assert (stop_at, best.score) == (watcher.best.epoch / 80, watcher.best.score)
    assert trainer.step == watcher.rounds[-1][0]
