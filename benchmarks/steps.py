"""Time each trained method's step beside its plain PyTorch form, at the paper's settings.

python benchmarks/steps.py data/yelp2018 [--device cuda] [--models hfgcl simgcl ...] [--epochs]
"""

import argparse
import itertools
import math
import statistics
import time
from pathlib import Path

import torch
from measuring import part
from plain import METHODS, ScaledSteps

import fuserec
from fuserec import registry
from fuserec.training.loop import Trainer
from fuserec.training.run import Run

PRODUCTS = {"aten::mm", "aten::bmm", "aten::addmm"}


def seconds(work, device):
    began = time.perf_counter()
    work()
    if device != "cpu":
        torch.cuda.synchronize(device)
    return time.perf_counter() - began


class PlainForm:
    def __init__(self, model, data, device, layout="coo"):
        self.baseline, self.device = ScaledSteps(model, data.to_scipy(), layout, device), device
        self.steps_an_epoch = math.ceil(len(data) / model.batch_size)

    def begin_epoch(self):
        self.batches = itertools.cycle(self.baseline.begin_epoch(0))

    def step(self):
        self.baseline.step(next(self.batches))


class TunedForm:
    """The steps of `Trainer.rounds`, one at a time."""

    def __init__(self, model, data, device, kernels="tuned"):
        self.trainer, self.device = Trainer(model, data, Run(device=device, kernels=kernels)), device
        self.trainer.prepare()
        self.steps_an_epoch, self.epochs = self.trainer.batches.steps_an_epoch, itertools.count()

    def begin_epoch(self):
        trainer, first = self.trainer, next(self.epochs) * self.steps_an_epoch
        with torch.no_grad():
            trainer.method.begin_epoch(trainer.net, 0)
        nodes = trainer.batches.nodes(range(first, first + self.steps_an_epoch))
        self.inputs = zip(
            itertools.cycle(nodes), itertools.cycle(trainer.batches.rates(range(trainer.batches.steps)))
        )
        self.take_step = trainer.ops.repeatable(trainer.take_step, trainer.net.generator)

    def step(self):
        self.take_step(*next(self.inputs))


def step_seconds(forms, turn=0.5, turns=3):
    """Each form's median time a step, with its share of sampling and of what else an epoch begins with.

    The forms take turns of about `turn` seconds, so that a change in the machine's load falls on all alike.
    """
    shares, counts, samples = [], [], [[] for _ in forms]
    for form in forms:
        if isinstance(form, TunedForm):  # loads the kernels
            form.begin_epoch()
        shares.append(seconds(form.begin_epoch, form.device) / form.steps_an_epoch)
        if (taken := seconds(form.step, form.device)) < turn or isinstance(form, TunedForm):
            taken = seconds(form.step, form.device)
        counts.append(math.ceil(turn / taken))
    for _ in range(turns):
        for form, count, found in zip(forms, counts, samples, strict=True):
            found.append(seconds(lambda: [form.step() for _ in range(count)], form.device) / count)  # noqa: B023
    return [share + statistics.median(found) for share, found in zip(shares, samples, strict=True)]


def plain_epoch_seconds(data, device="cpu", layout="coo", steps=24):
    """An epoch of the plain HFGCL baseline at the paper's settings, from the time of this many steps."""
    return plain_step_seconds(data, device, layout, steps) * math.ceil(
        len(data) / paper("hfgcl", data).batch_size
    )


def plain_step_seconds(data, device="cpu", layout="coo", steps=24):
    """A step of the plain HFGCL baseline at the paper's settings, with its share of the sampling."""
    form = PlainForm(paper("hfgcl", data), data, device, layout)
    share = seconds(form.begin_epoch, device) / form.steps_an_epoch
    return share + statistics.median([seconds(form.step, device) for _ in range(steps + 1)][1:])


def share_of_products(form):
    """The part of a step on a CPU that is spent in dense matrix products."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        whole = seconds(form.step, "cpu")
    return (
        sum(event.cpu_time_total for event in profile.key_averages() if event.key in PRODUCTS) / 1e6 / whole
    )


def epoch_seconds(model, data, device):
    """Whole epochs of the real training loop, after one that compiles; then of plain COO and CSR."""
    trainer = Trainer(
        model.with_settings(epochs=8), data, Run(device=device)
    )  # from 8 up, no round is under an epoch
    ends = (progress.seconds for progress in trainer.rounds() if progress.epoch.is_integer())
    found = [statistics.median(b - a for a, b in itertools.pairwise(itertools.islice(ends, 4)))]
    for layout in ("coo", "csr"):
        form = PlainForm(model, data, device, layout)
        form.begin_epoch(), form.step(), form.step()
        epoch = [form.begin_epoch, *[form.step] * form.steps_an_epoch]
        found.append(seconds(lambda: [work() for work in epoch], device))  # noqa: B023
    return found


def paper(name, data):
    """NCL is timed after its warm-up, as most of its epochs are."""
    return registry.named(name)(preset="paper", **({"warmup": 0} if name == "ncl" else {})).resolved(data)


def report(label, ours, plain, note=""):
    print(f"| {label} | {ours * 1e3:,.2f} | {plain * 1e3:,.1f} | {plain / ours:.1f}x | {note} |", flush=True)


def compare_steps(model, data, device, turns):
    forms = [TunedForm(model, data, device), PlainForm(model, data, device)]
    if model.name == "hfgcl":
        forms += [TunedForm(model, data, device, "float32"), PlainForm(model, data, device, "csr")]
    ours, plain, *others = step_seconds(forms, turns=turns)
    dense = device == "cpu" and plain < 5 * ours
    report(model.name, ours, plain, f"{share_of_products(forms[0]):.0%} in dense products" if dense else "")
    if others:
        exact, csr = others
        report("hfgcl, against CSR", ours, csr)
        report("hfgcl in float32", exact, plain)
        report("hfgcl in float32, against CSR", exact, csr)


def compare_epochs(model, data, device):
    ours, plain, csr = epoch_seconds(model, data, device)
    report(model.name, ours, plain)
    report(f"{model.name}, against CSR", ours, csr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.txt or train.txt.gz")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--models", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--turns", type=int, default=3, help="how often each form is timed")
    parser.add_argument("--epochs", action="store_true", help="time whole epochs, which suits a GPU")
    options = parser.parse_args()
    data, device = fuserec.read(part(options.data, "train")), options.device
    machine = f"{torch.get_num_threads()} threads" if device == "cpu" else torch.cuda.get_device_name(device)
    print(f"{data!r}, {machine}\n")
    print(f"| {'Epoch' if options.epochs else 'Step'} | fuserec, ms | Plain, ms | Ratio | Note |")
    print("|---|--:|--:|--:|---|")
    for name in options.models:
        if options.epochs:
            compare_epochs(paper(name, data), data, device)
        else:
            compare_steps(paper(name, data), data, device, options.turns)


if __name__ == "__main__":
    main()
