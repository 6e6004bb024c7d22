"""Each trained method against its dense float64 transcription, given the same random draws."""

import pytest
import torch

from benchmarks.plain import METHODS, ScaledSteps
from fuserec import models, registry
from fuserec.models.hfgcl import ABLATIONS
from fuserec.ranking import Recommender
from fuserec.testing.logs import all_scores
from fuserec.training.loop import Trainer
from fuserec.training.run import Run

# The weights are unequal, and large enough that no term hides behind another.
NCL = models.NCL(contrast_weight=2e-3, prototype_weight=3e-3, clusters=5, temperature=0.2)
CASES = {
    "hfgcl": models.HFGCL(),
    "hfgcl uneven": models.HFGCL(alpha=0.3, first_layer=1, layers=4, contrast_weight=0.4),
    **{f"hfgcl {name}": models.HFGCL(contrast_weight=0.7, **values) for name, values in ABLATIONS.items()},
    "mf": models.MF(),
    "lightgcn": models.LightGCN(),
    **{f"sgl {kind}": models.SGL(augmentation=kind, dropout=0.3) for kind in ("ed", "nd", "rw")},
    "simgcl": models.SimGCL(),
    "simgcl of one layer": models.SimGCL(layers=1),
    "xsimgcl": models.XSimGCL(),
    "xsimgcl at layer 2": models.XSimGCL(contrast_layer=2),
    "ncl": NCL.with_settings(warmup=0),
    "ncl warming up": NCL.with_settings(layers=2),
    "cgcl": models.CGCL(contrast_weight=1e-3, candidate_weight=2e-3, neighbour_weight=3e-3, user_share=0.3),
    "vgcl": models.VGCL(user_clusters=4, item_clusters=6),
    "recdcl": models.RecDCL(redundancy_weight=0.1, contrast_weight=0.5),
    "bigcf": models.BIGCF(intents=7),
    "lightccf": models.LightCCF(temperature=0.15, contrast_weight=0.6),
}
CASES |= {
    f"{name} in batches": CASES[name].with_settings(rivals="batch") for name in ("sgl ed", "ncl", "cgcl")
}


class Draws:
    """Records the package's random draws, and replays them to the reference."""

    def __init__(self, net):
        self.recorded, self.queue = [], []
        subset, noise, normal = net.subset, net.noise, net.normal
        self.by_node = [normal(net.graph.nodes, net.dim) for _ in range(2)]

        def recording(draw, parts=lambda drawn: [drawn]):
            def record(*arguments):
                self.recorded += parts(drawn := draw(*arguments))
                return drawn

            return record

        net.subset, net.normal = recording(subset), recording(normal)
        net.noise = recording(noise, lambda drawn: list(drawn.directions[drawn.picks]))

    def for_rows(self, nodes):
        """The package draws Gaussian noise for each row: give it the reference's, which is by node."""
        tables = iter(self.by_node)
        return lambda *shape: next(tables)[nodes[: shape[0]]].view(shape)

    def subset(self, count, kept):
        mask = self.queue.pop(0)
        assert (len(mask), mask.sum()) == (count, kept)
        return mask

    def normal(self, like):
        return self.queue.pop(0).to(like)

    uniform = normal


def laid_out(name, reference, of):
    """The reference's parameters, or their gradients, as the package keeps them."""
    found = {"table": of(reference.table)}
    if name == "vgcl":
        found |= {"weights": of(reference.w), "offsets": of(reference.b)}
    if name == "bigcf":
        found["intents"] = torch.stack([of(reference.user_intents), of(reference.item_intents)])
    if name == "recdcl":
        linears, norms = [*reference.projector[::3], reference.predictor], reference.projector[1:5:3]
        found["maps"] = torch.stack([of(linear.weight).T for linear in linears])
        found["gains"] = torch.stack([of(norm.weight) for norm in norms])
        found["offsets"] = torch.stack([of(layer.bias) for layer in (*norms, reference.predictor)])
    return found


def paired(model, data, device, kernels="float32"):
    """A trainer and a reference with the same parameters, none of which is at a special value."""
    torch.manual_seed(0)
    trainer = Trainer(model, data, Run(device=device, kernels=kernels))
    trainer.prepare()
    reference = METHODS[model.name](model, data.to_scipy(), "dense", torch.float64, device)
    with torch.no_grad():
        for values in reference.parameters():
            values += 0.2 * torch.randn(values.shape).to(values)
        start = laid_out(model.name, reference, lambda values: values)
        assert start.keys() == {name for name, values in trainer.net.state.items() if values.requires_grad}
        for name, values in start.items():
            trainer.net.state[name].copy_(values)
        if model.name == "recdcl":
            trainer.net.state["last_seen"].copy_(reference.history)
    return trainer, reference


def assert_near(got, wanted, tolerance, what):
    assert (got - wanted).norm() <= tolerance * wanted.norm(), what


def test_every_trained_model_has_a_case():
    ours = {n for n, kind in registry.models().items() if kind.__module__.startswith("fuserec.")}
    trained = {name for name in ours if issubclass(registry.models()[name], models.Trained)}
    assert trained == {model.name for model in CASES.values()} == METHODS.keys()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("kernels", "pieces"), [("float32", 2), ("float32", 1), ("plain", 2)])
def test_loss_and_gradients(case, kernels, pieces, data, device, monkeypatch):
    model = CASES[case].with_settings(dim=24, l2=0.05, batch_size=20, batches_per_step=3 * pieces)
    trainer, reference = paired(model, data, device, kernels)
    net, loss_of = trainer.net, type(model).loss
    nodes = trainer.batches.nodes(range(1))[0].view(3, pieces, 3, 20).transpose(0, 1).contiguous()
    assert all(len(side.unique()) < 20 for side in nodes[0, :2, 0])

    draws = reference.random = Draws(net)
    with torch.no_grad():
        model.begin_epoch(net, 0)
    draws.queue, draws.recorded = draws.recorded, []
    reference.begin_epoch(0)
    assert not draws.queue

    def with_noise_by_node(self, net, nodes, views):
        net.normal = draws.for_rows(nodes)
        return loss_of(self, net, nodes, views)

    monkeypatch.setattr(type(model), "loss", with_noise_by_node)
    reference.divergent = lambda *rows: torch.cat(rows)  # VGCL's KL term is averaged over the batch
    loss, penalties = trainer.backward(nodes), trainer.penalties(nodes)[:, None] * net.table.detach()

    wanted = 0
    for piece in nodes:
        for batch in piece.unbind(1):
            draws.queue = draws.recorded + draws.by_node
            wanted += reference.loss(*batch) / model.batches_per_step
        reference.end_step()
    wanted.backward()
    assert_near(loss + (penalties * net.table).sum() / 2, wanted, 1e-5, "loss")
    for name, gradient in laid_out(model.name, reference, lambda values: values.grad).items():
        assert_near(net.state[name].grad + (penalties if name == "table" else 0), gradient, 1e-4, name)
    if model.name == "recdcl":
        assert_near(net.state["last_seen"], reference.history, 1e-5, "last seen")


@pytest.mark.parametrize("case", CASES)
def test_scores_are_inner_products_of_the_final_vectors(case, data, device):
    trainer, reference = paired(CASES[case].with_settings(dim=24), data, device, "tuned")
    users, items = reference.final().detach().cpu().split([len(data.users), len(data.items)])
    assert_near(
        torch.tensor(all_scores(Recommender(data, trainer.scorer()))), users @ items.T, 1e-5, "scores"
    )


@pytest.mark.parametrize("layout", ["coo", "csr"])
@pytest.mark.parametrize("name", ["hfgcl", "lightgcn"])
def test_steps_follow_the_plain_baseline(name, layout, data, device):
    """This covers the update, a recorded step on a card, and the baseline's sampler."""
    model = CASES[name].with_settings(dim=24, l2=0.05, batch_size=64, learning_rate=0.01)
    trainer, _ = paired(model, data, device)
    baseline, start = ScaledSteps(model, data.to_scipy(), layout, device), trainer.net.table.detach().clone()
    baseline.method.table.detach().copy_(start)
    batches = baseline.begin_epoch(0)
    u, i, j = torch.cat(batches, 1).cpu() - torch.tensor([[0], [37], [37]])
    owned = torch.tensor(data.to_scipy().toarray())
    assert len(u) == len(data) and owned[u, i].all() and not owned[u, j].any() and (j >= 0).all()
    take_step = trainer.ops.repeatable(trainer.take_step, trainer.net.generator)
    for batch, rates in zip(batches, trainer.batches.rates(range(4)), strict=False):
        baseline.step(batch)
        take_step(batch[None, :, None].contiguous(), rates)
    assert_near(trainer.net.table - start, baseline.method.table - start, 1e-3, "the table's movement")
