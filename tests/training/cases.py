"""What one process and several must compute alike. As a program, it saves its results in a folder."""

import sys
from unittest.mock import patch

import torch

import fuserec
from fuserec import FuserecError, memory, models
from fuserec.models import sparse
from fuserec.testing.logs import all_scores
from fuserec.training.loop import Trainer
from fuserec.training.run import Run, rank_and_size

SHORT = {"preset": "paper", "epochs": 2, "batch_size": 128}
MODELS = {
    "hfgcl": models.HFGCL(**SHORT, batches_per_step=4, spectral_rounds=2),
    "hfgcl, odd batches": models.HFGCL(**SHORT, batches_per_step=3),
    "lightgcn": models.LightGCN(**SHORT),
    "lightccf, narrow": models.LightCCF(**SHORT, batches_per_step=2, dim=10),
    "mf": models.MF(**SHORT, batches_per_step=2),
}
# With blocks of regressions to deal, which a catalogue this small has only if EXACT_ITEMS is lowered.
AUTO = fuserec.Auto(ridge=sparse.Ridge(support=32), hfgcl=MODELS["hfgcl"], spectral=None, trees=False)
RESUMED = models.HFGCL(epochs=3)


def first_step(model, data):
    trainer = Trainer(model, data, Run(device="cpu", kernels="float32"))
    trainer.prepare()
    nodes = trainer.batches.nodes(range(1))[0]
    loss = trainer.group.total(trainer.backward(nodes))
    return {"loss": loss, "gradient": trainer.net.table.grad, "penalties": trainer.penalties(nodes)}


def outcome(model, data):
    rec = model.fit(data, device="cpu", kernels="float32")
    return first_step(model, data) | {"scores": torch.from_numpy(all_scores(rec))}


def default_model(data):
    with patch.object(sparse, "EXACT_ITEMS", 0):
        rec, ridge = AUTO.fit(data, device="cpu", kernels="float32"), AUTO.ridge.table(data)
    weights = ridge.rows.to_scipy(len(data.items), ridge.weights).toarray()
    score = rec.info["validation"]["scores"]["auto"]
    return {"scores": torch.from_numpy(all_scores(rec)), "ridge": torch.from_numpy(weights), "score": score}


def refusal(model, data, seed=0):
    try:
        model.fit(data, seed, device="cpu")
    except FuserecError as error:
        return str(error)


if __name__ == "__main__":
    data, folder, rank = fuserec.read(sys.argv[1]), sys.argv[2], rank_and_size()[0]
    found = {name: outcome(model, data) for name, model in MODELS.items()}
    found["unbroken"] = torch.from_numpy(all_scores(RESUMED.fit(data, device="cpu")))
    found["auto"] = default_model(data)
    found["budget"] = refusal(fuserec.Auto(time_budget=9), data)
    found["seeds"] = refusal(MODELS["mf"], data, rank)
    found["logs"] = refusal(MODELS["mf"], data.split(seed=rank)[0])
    found["model"] = refusal(models.SimGCL(**SHORT), data)
    found["dim"] = refusal(models.MF(**SHORT, dim=7), data)
    memory.available = lambda: rank * 10**12
    found["memory"] = refusal(MODELS["mf"], data)
    torch.save(found, f"{folder}/{rank}.pt")
