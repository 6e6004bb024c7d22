"""The schedule that the baselines have with no preset, and what validation may change in it."""

import pytest

from fuserec import models, registry
from fuserec.models.adapting import STEPS, Baseline
from fuserec.models.base import Choice
from fuserec.selection.epochs import EarlyStopping
from fuserec.testing.logs import planted

BASELINES = [kind for kind in registry.models().values() if issubclass(kind, Baseline)]


class Sized:
    def __init__(self, pairs, nodes):
        self.pairs, self.users, self.items = pairs, range(nodes), ()

    def __len__(self):
        return self.pairs


@pytest.mark.parametrize("kind", BASELINES)
def test_the_paper_preset_has_none_of_it(kind):
    assert kind(preset="paper").resolved(planted()).model_dump() == kind(preset="paper").model_dump()


@pytest.mark.parametrize("kind", BASELINES)
@pytest.mark.parametrize("log", [Sized(50_000, 9000), Sized(200_000, 5000), Sized(10**8, 10**7)])
def test_a_log_of_any_size_takes_about_as_many_steps(kind, log):
    model = kind().resolved(log)
    assert 0.7 < model.epochs * len(log) / model.batch_size / model.batches_per_step / STEPS < 1.8


def searched(model, score, monkeypatch):
    """The model that validation chooses if it scores as this function does, and whether it stops early."""
    tried = set()

    def validated(self, data, validation, run, early):
        tried.add(early)
        return Choice(self, {"scores": {self.name: score(self)}})

    monkeypatch.setattr(Baseline, "validated", validated)
    return model.choose(Sized(200_000, 40_000), None, None).model, tried


def test_the_schedule_doubles_until_that_gains_nothing(monkeypatch):
    def score(model):
        return min(model.epochs, 20) + 0.001 * model.epochs + (model.contrast_weight == 0.02)

    model, early = searched(models.SimGCL(), score, monkeypatch)
    assert (model.epochs, model.contrast_weight, early) == (20, 0.02, {False})


def test_what_was_given_is_kept_and_given_epochs_are_a_limit(monkeypatch):
    model, early = searched(
        models.MF(epochs=300, l2=1e-4), lambda model: model.epochs + model.l2, monkeypatch
    )
    assert (model.epochs, model.l2, early) == (300, 1e-4, {True})


def test_no_check_comes_before_the_first():
    stopping = EarlyStopping(10, first_check=4)
    assert [stopping.is_due([], epoch) for epoch in (3, 4)] == [False, True]
