"""Train with one process and with several on the loopback interface, each on one thread and core.

    python benchmarks/distributed.py TRAIN TEST [--model lightgcn] [--processes 2] [--set epochs=3]
    python benchmarks/distributed.py --millions 10

Speed is that of training itself, with the kernels loaded. Memory is for the first process: the table with its
gradient and Adam's moments, and the whole process's peak. The gradients are the first step's, in float32.
"""

import argparse
import os
import socket
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

from scale import add_model_options, build, log, peak_gb, split


def measure(args: argparse.Namespace, environment: dict[str, str]) -> dict:
    os.environ |= environment
    if hasattr(os, "sched_setaffinity"):  # or a process that waits for another is woken on that one's core
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[int(environment["RANK"]) % len(cores)]])
    import fuserec
    from fuserec.training.loop import Trainer
    from fuserec.training.run import Run

    train, test = map(fuserec.read, args.logs) if args.logs else split(round(args.millions * 1e6))
    model = build(args).resolved(train)
    model.with_settings(stop_at=1e-9).fit(log(40_000), device="cpu")
    rec = model.fit(train, device="cpu")
    row = {"seconds": rec.info["seconds"], "peak GB": peak_gb()}

    trainer = Trainer(model, train, Run(device="cpu", kernels="float32"))
    trainer.prepare()
    trainer.backward(trainer.batches.nodes(range(1))[0])
    held = trainer.net.table.grad, *trainer.tensors().values()
    row |= {"tables MB": sum(t.nbytes for t in held) / 1e6, "gradient": trainer.group.collect(held[0])}
    return row | {"NDCG@20": fuserec.evaluate(rec, test, 20)["ndcg@20"]}


def launch(args: argparse.Namespace, processes: int) -> dict:
    with socket.create_server(("127.0.0.1", 0)) as server:
        shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(server.getsockname()[1])}
    shared |= {
        "WORLD_SIZE": str(processes),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        jobs = [pool.submit(measure, args, shared | {"RANK": str(rank)}) for rank in range(processes)]
        return jobs[0].result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", nargs="*", metavar="TRAIN TEST")
    parser.add_argument("--millions", type=float, default=1, help="with no logs, a synthetic one's size")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    add_model_options(parser)
    args = parser.parse_args()
    os.environ |= {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
    turns = [(launch(args, 1), launch(args, args.processes)) for _ in range(args.repeats)]
    print(f"{'processes':12}{1:10}{args.processes:10}{'ratio':>10}")
    for name in ("seconds", "NDCG@20", "tables MB", "peak GB"):
        one, several = (median(row[name] for row in rows) for rows in zip(*turns, strict=True))
        print(f"{name:12}{one:10.4g}{several:10.4g}{several / one:10.4f}")
    print("speed-ups:", *(f"{one['seconds'] / several['seconds']:.2f}" for one, several in turns))
    one, several = (row["gradient"] for row in turns[0])
    print(f"gradient's largest error over its largest entry: {abs(one - several).max() / abs(one).max():.1e}")


if __name__ == "__main__":
    main()
