import math
import time

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from fuserec import FuserecError, models, ops
from fuserec.ranking import Histories
from fuserec.testing.logs import log_of, scattered
from fuserec.training import batches, vectors
from fuserec.training.batches import Batches
from fuserec.training.loop import Trainer
from fuserec.training.run import Run

CPU = torch.device("cpu")
SHORT = models.HFGCL(preset="paper", epochs=2, batch_size=128, batches_per_step=2, spectral_rounds=2)


def batches_of(pairs, processes=1, **values):
    data = log_of(scattered(pairs))
    return Batches(
        models.MF(**values), ops.Plain(CPU), ops.Graph.of(data.pairs, len(data.items), CPU), 0, processes
    )


@pytest.mark.parametrize("kernels", ["tuned", "float32", "plain"])
def test_the_seed_alone_fixes_the_model(kernels, data):
    def table(seed, noise):
        torch.manual_seed(noise), np.random.seed(noise)
        return SHORT.fit(data, seed, device="cpu", kernels=kernels).state["table"]

    np.testing.assert_array_equal(table(5, 1), table(5, 2))
    assert not np.allclose(table(5, 1), table(6, 1))


def test_watching_changes_nothing(data):
    watched = SHORT.fit(data, device="cpu", watch=lambda progress: progress.scorer() is None)
    np.testing.assert_array_equal(watched.state["table"], SHORT.fit(data, device="cpu").state["table"])


def test_a_deadline_ends_training_after_one_round(data):
    epochs = []
    SHORT.fit(data, deadline=time.monotonic(), watch=lambda progress: epochs.append(progress.epoch))
    assert len(epochs) == 1 and epochs[0] < 1


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_loss_that_is_not_finite_is_explained_and_never_checkpointed(value, data, tmp_path, monkeypatch):
    monkeypatch.setattr(models.HFGCL, "loss", lambda self, net, nodes, views: views.mean() + value)
    with pytest.raises(FuserecError, match=rf"loss became {value} in epoch 1.*Lower the learning rate"):
        SHORT.fit(data, checkpoints=tmp_path, checkpoint_seconds=0)
    assert not list(tmp_path.iterdir())


@settings(deadline=None, max_examples=40, derandomize=True)
@given(st.integers(2, 60), st.integers(2, 9), st.integers(1, 7), st.floats(0.1, 4), st.integers(1, 4))
def test_rounds_tile_the_schedule_and_processes_draw_the_batches_of_one(
    pairs, size, count, epochs, processes
):
    values = {"batch_size": size, "batches_per_step": count, "epochs": epochs}
    one, several = batches_of(pairs, **values), batches_of(pairs, processes, **values)
    rounds = list(one.rounds(0))
    assert [step for steps in rounds for step in steps] == list(range(one.steps))
    assert all(steps[0] // one.steps_an_epoch == steps[-1] // one.steps_an_epoch for steps in rounds)
    assert list(several.rounds(rounds[-1].start)) == rounds[-1:]
    assert several.nodes(rounds[-1]).shape[1] % processes == 0
    ours, theirs = (each.nodes(rounds[-1]).transpose(1, 2).flatten(2, 3) for each in (one, several))
    assert theirs.equal(ours.repeat(1, 1, theirs.shape[2] // ours.shape[2], 1))


@pytest.mark.parametrize("most", [7, 10, 15, 40])
def test_a_log_too_long_for_one_shuffle_is_still_covered_by_an_epoch(most, monkeypatch):
    monkeypatch.setattr(batches, "PAIRS_A_SHUFFLE", most)
    schedule = batches_of(40, batch_size=8)
    first, second = (schedule.nodes(range(n, n + 5)).movedim(2, 0).flatten(1)[:2] for n in (0, 5))
    assert first.unique(dim=1).shape == (2, 40) and not first.equal(second)


def test_the_learning_rate_holds_and_then_cools():
    rates = batches_of(40, batch_size=4, epochs=1, learning_rate=2, cooldown=0.4, beta1=0, beta2=0.5).rates(
        range(10)
    )
    assert rates[:, 0].tolist() == [2] * 7 + [1.5, 1, 0.5]
    assert rates[:2, 1].tolist() == pytest.approx([2, 4 / 3])


def test_ranking_on_the_training_device_gives_the_usual_lists(data, monkeypatch):
    monkeypatch.setattr(vectors, "SCORES_AT_ONCE", 7 * len(data.items))
    trainer = Trainer(SHORT, data, Run(device="cpu"))
    trainer.prepare()
    scorer = trainer.scorer()
    queries = scorer.queries(Histories.of(data))
    (items, scores), wanted = vectors.top_k(CPU, scorer, queries, 90), scorer.top_k(queries, 90)
    np.testing.assert_array_equal(items < 0, wanted[0] < 0)
    np.testing.assert_allclose(scores[items >= 0], wanted[1][items >= 0], atol=1e-7)
    assert (items == wanted[0]).mean() > 0.99
