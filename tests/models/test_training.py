"""Faults that other recommenders have had in training."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import fuserec
from fuserec import FuserecError, models, registry
from fuserec.ops.tuned import Tuned
from fuserec.ranking import Scorer
from fuserec.testing.logs import all_scores, log_of, planted
from fuserec.training.loop import Trainer
from fuserec.training.run import Run

QUICK = models.HFGCL(epochs=3, batch_size=256, batches_per_step=1, spectral_rounds=0)


def prepared(model, data, kernels="tuned"):
    trainer = Trainer(model, data, Run(device="cpu", kernels=kernels))
    trainer.prepare()
    return trainer


def epoch_of(matrix, kernels, batch_size=64):
    """The triples of one epoch, with items numbered from 0."""
    batches = prepared(models.MF(batch_size=batch_size), log_of(matrix), kernels).batches
    u, i, j = batches.nodes(range(batches.steps_an_epoch)).movedim(2, 0).flatten(1).numpy()
    return u, i - len(matrix), j - len(matrix)


@pytest.mark.parametrize("kernels", ["tuned", "plain"])
class TestSampling:
    def test_the_one_missing_item_of_a_thousand_is_always_drawn(self, kernels):
        matrix = np.ones((2, 1000))
        matrix[1, 617] = 0
        u, i, j = epoch_of(matrix, kernels)
        assert set(j[u == 1]) == {617}
        assert (j == i)[u == 0].all()

    def test_negatives_are_items_when_users_outnumber_them(self, kernels):
        matrix = np.eye(3)[np.arange(100) % 3]
        u, _, j = epoch_of(matrix, kernels)
        assert set(j) == {0, 1, 2} and not matrix[u, j].any()

    @pytest.mark.parametrize(("pairs", "drawn"), [(15, 15), (16, 16), (17, 32)])
    def test_an_epoch_has_every_pair(self, kernels, pairs, drawn):
        u, i, _ = epoch_of(np.eye(pairs), kernels, 16)
        assert len(u) == drawn and set(zip(u, i, strict=True)) == {(n, n) for n in range(pairs)}

    def test_a_user_with_every_item_pulls_on_nothing(self, kernels):
        trainer = prepared(models.MF(), log_of([[1, 1]]), kernels)
        trainer.backward(trainer.batches.nodes(range(1))[0])
        assert not trainer.net.table.grad.any()


def test_a_batch_by_hand():
    """The loss is averaged once, and the penalty falls on the batch's rows alone."""
    trainer = prepared(models.MF(dim=1, l2=0.1), log_of(np.eye(3)))
    trainer.net.table.detach().copy_(torch.tensor([[1.0], [2], [9], [0.5], [-1], [9]]))
    nodes = torch.tensor([[0, 1], [3, 4], [4, 3]]).view(1, 3, 1, 2)
    wanted = (math.log1p(math.exp(-1 - 0.5)) + math.log1p(math.exp(1 + 2))) / 2
    assert trainer.backward(nodes).item() == pytest.approx(wanted)
    assert trainer.penalties(nodes).tolist() == pytest.approx([0.05, 0.05, 0, 0.1, 0.1, 0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("augmentation", ["ed", "nd", "rw"])
def test_dropout_that_isolates_nodes_leaves_everything_finite(augmentation, data):
    trainer = prepared(models.SGL(augmentation=augmentation, dropout=0.9, epochs=3), data)
    assert all(math.isfinite(progress.loss) for progress in trainer.rounds())
    assert (trainer.net.notes["graphs"][0][0].degrees == 0).any()
    assert trainer.net.table.isfinite().all()


@pytest.mark.parametrize("name", ["hfgcl", "sgl", "simgcl", "ncl", "cgcl", "vgcl", "bigcf", "lightccf"])
@pytest.mark.parametrize("size", [0, 3])
def test_huge_logits_and_zero_vectors_give_finite_gradients(name, size, data):
    trainer = prepared(registry.named(name)(temperature=0.001), data)
    with torch.no_grad():
        trainer.net.table.mul_(size)
        trainer.method.begin_epoch(trainer.net, 100)
    assert trainer.backward(trainer.batches.nodes(range(1))[0]).isfinite()
    assert trainer.net.table.grad.isfinite().all()


def test_a_loss_that_is_not_finite_stops_with_advice(data):
    with pytest.raises(FuserecError, match=r"loss became .* learning rate"):
        models.MF(preset="paper", learning_rate=1e30, epochs=5).fit(data)


def test_test_data_changes_nothing():
    train, test = planted().split(0.2)
    first, second = QUICK.fit(train, device="cpu"), QUICK.fit(train, device="cpu")
    fuserec.evaluate(first, test), fuserec.evaluate(second, planted(seed=1))
    assert first.info["settings"] == second.info["settings"] and len(first.data) == len(train)
    np.testing.assert_array_equal(all_scores(first), all_scores(second))


def test_validation_pairs_join_the_graph_only_after_the_choice(monkeypatch):
    data, graphs, of = planted(), [], fuserec.ops.Graph.of
    monkeypatch.setattr(fuserec.ops.Graph, "of", lambda *given: graphs.append(of(*given)) or graphs[-1])
    QUICK.fit(data)
    assert [graph.pairs / len(data) for graph in graphs] == [pytest.approx(0.9, abs=0.03), 1]


def test_an_evaluation_propagates_once_and_ranks_users_together(monkeypatch):
    (train, test), calls = planted().split(0.2), []
    trainer = prepared(QUICK, train)
    for kind, name in ((Tuned, "propagate"), (Scorer, "top_k")):
        original = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda *a, f=original, **k: calls.append(f.__name__) or f(*a, **k))
    fuserec.evaluate(fuserec.Recommender(train, trainer.scorer()), test)
    assert calls == ["propagate", "top_k"]


@pytest.mark.slow
def test_another_process_trains_the_same_model(tmp_path):
    rows = zip(*planted().to_scipy().nonzero(), strict=True)
    (tmp_path / "log.csv").write_text("user,item\n" + "".join(f"u{u},i{i}\n" for u, i in rows))
    code = "import fuserec; fuserec.XSimGCL(epochs=2).fit('log.csv', device='cpu').save('model')"
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    first, second = (
        fuserec.load(tmp_path / "model"),
        models.XSimGCL(epochs=2).fit(tmp_path / "log.csv", device="cpu"),
    )
    np.testing.assert_array_equal(first.state["table"], second.state["table"])
    assert first.recommend().equals(second.recommend())


def test_k_means_finds_separate_clusters_and_their_means(data):
    net = prepared(models.MF(), data).net
    vectors = net.normal(5000, 8) + 20 * torch.eye(8)[torch.arange(5000) % 2]
    centroids, nearest = net.cluster(vectors, 2)
    assert len(set(zip(nearest.tolist(), [0, 1] * 2500, strict=True))) == 2
    torch.testing.assert_close(centroids[nearest[0]], vectors[::2].mean(0), atol=1e-3, rtol=0)
