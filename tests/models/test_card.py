"""Training on a CUDA card, where each step is recorded once and then replayed."""

import numpy as np
import pytest
import torch

from fuserec import models, registry
from fuserec.datasets.synthetic import synthetic
from fuserec.training.loop import Trainer
from fuserec.training.run import Run

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")

CHANGES = {"ncl": {"warmup": 1, "clusters": 20}, "vgcl": {"user_clusters": 20, "item_clusters": 10}}
CASES = {
    name: kind(dim=64, **CHANGES.get(name, {}))
    for name, kind in registry.models().items()
    if issubclass(kind, models.Trained)
}
CASES |= {f"sgl {kind}": models.SGL(augmentation=kind) for kind in ("nd", "rw")}
CASES |= {"hfgcl s": models.HFGCL(contrast="pair+self")}


@pytest.mark.parametrize("case", CASES)
def test_replayed_steps_train_as_plain_ones_do(case):
    from fuserec.ops.gpu.replay import Replay

    data = synthetic(600, 300, 12_000)
    model = CASES[case].with_settings(epochs=4, batch_size=256, batches_per_step=2, learning_rate=5e-3)
    losses = {}
    for kernels in ("tuned", "plain"):
        trainer = Trainer(model, data, Run(device="cuda", kernels=kernels))
        assert isinstance(trainer.ops.repeatable(print, trainer.net.generator), Replay) == (
            kernels == "tuned"
        )
        losses[kernels] = [progress.loss for progress in trainer.rounds()]
    assert losses["tuned"][-1] < losses["tuned"][0]
    np.testing.assert_allclose(
        losses["tuned"], losses["plain"], rtol=0.05, atol=0.1 * np.ptp(losses["plain"])
    )
