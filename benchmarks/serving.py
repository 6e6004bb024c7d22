"""The request rate of GET /recommend against an empty route on the same server, and swaps under load.

    python benchmarks/serving.py MODEL

Needs wrk. Each request is for the next of all the model's users, in a random order, and nothing is cached.
"routed" is the same query through FastAPI's routing, which the server's fast path skips.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

import numpy as np
import psutil
from fastapi import Response

import fuserec
from fuserec import serving

SCRIPT = """
local requests, at = {}, 0
function init(args)
  for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format("GET", path) end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(summary, latency)
  local e = summary.errors
  print(string.format('{"requests": %d, "seconds": %f, "failed": %d, "p50": %f, "p99": %f}',
    summary.requests, summary.duration / 1e6, e.connect + e.read + e.write + e.status + e.timeout,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
"""


def serve(model, listener, workers):
    app = serving.create_app(model)

    @app.get("/empty")
    async def empty():
        return Response()

    recommend = next(route for route in app.routes if route.path == "/recommend")
    app.get("/routed")(recommend.endpoint)
    routes = app.router.routes
    routes[:] = routes[-2:] + routes[:-2]  # where they are found soonest
    serving.run(app, listener, workers)


def load(url, folder, route, connections, seconds, meanwhile=None):
    options = f"-t1 -c{connections} -d{seconds}s --timeout 5s".split()
    command = ["wrk", *options, "-s", folder / "script.lua", url, "--", folder / route]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        while meanwhile and wrk.poll() is None:
            meanwhile()
        result = json.loads(wrk.communicate()[0].splitlines()[-1])
    return result | {"rate": result["requests"] / result["seconds"]}


def compare(url, folder, connections, seconds, rounds):
    routes = ("empty", "routed", "recommend")
    runs = [[load(url, folder, route, connections, seconds) for route in routes] for _ in range(rounds)]
    for route, results in zip(routes, zip(*runs, strict=True), strict=True):
        rate, p50, p99 = (statistics.median(one[key] for one in results) for key in ("rate", "p50", "p99"))
        failed = sum(one["failed"] for one in results)
        latency = f"p50 {p50:.2f} ms  p99 {p99:.2f} ms"
        print(f"{connections:3} connections  {route:9} {rate:7,.0f}/s  {latency}  {failed} failed")
    for place, route in enumerate(routes[:-1]):
        ratios = (f"{run[-1]['rate'] / run[place]['rate']:.2f}" for run in runs)
        print(f"    recommend over {route} in each round:", *ratios)


def swap_under_load(url, folder, rec, requests):
    def swap():
        rec.save(folder / "model")
        time.sleep(1.5)

    runs = []
    while sum(one["requests"] for one in runs) < requests:
        runs.append(load(url, folder, "recommend", 64, 10, swap))
    done, failed, seconds = (sum(one[key] for one in runs) for key in ("requests", "failed", "seconds"))
    metrics = urlopen(f"{url}/metrics").read().decode()
    swaps = re.search(r"^fuserec_model_reloads_total (\d+)", metrics, re.M)[1]
    worst = max(one["p99"] for one in runs)
    print(f"{swaps} swaps: {done:,} requests, {failed} failed, {done / seconds:,.0f}/s, p99 {worst:.1f} ms")


def report_memory(server, workers):
    """A page that several processes share is counted once."""
    parent = psutil.Process(server.pid)
    while len(parent.children()) > workers:  # some are retiring
        time.sleep(0.1)
    total = sum(process.memory_full_info().pss for process in (parent, *parent.children()))
    own = [f"{worker.memory_full_info().uss >> 20}" for worker in parent.children()]
    print(f"server memory {total >> 20} MiB", f"of which each worker's own: {', '.join(own)}" if own else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--connections", type=int, nargs="*", default=[64, 16, 1])
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--swap-requests", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    rec = fuserec.load(options.model)
    print(rec)
    with tempfile.TemporaryDirectory() as name, serving.listen("127.0.0.1", 0, None) as listener:
        folder, url = Path(name), f"http://127.0.0.1:{listener.getsockname()[1]}"
        shutil.copytree(options.model, folder / "model")
        users = np.random.default_rng(0).permutation(rec.data.users.text.to_pylist())
        for route in ("recommend", "routed"):
            (folder / route).write_text("".join(f"/{route}?user={quote(user)}&k=10\n" for user in users))
        (folder / "empty").write_text("/empty\n")
        (folder / "script.lua").write_text(SCRIPT)
        # Spawned, so that it shares no memory with this process.
        server = get_context("spawn").Process(
            target=serve, args=(folder / "model", listener, options.workers)
        )
        server.start()
        try:
            answer = json.load(urlopen(f"{url}/recommend?user={quote(users[0])}", timeout=120))
            assert len(answer["items"]) == 10 and not answer["fallback"]
            load(url, folder, "recommend", 64, 1)  # to warm up
            for connections in options.connections:
                compare(url, folder, connections, options.seconds, options.rounds)
            report_memory(server, options.workers)
            if options.swap_requests:
                swap_under_load(url, folder, rec, options.swap_requests)
                report_memory(server, options.workers)
        finally:
            server.terminate()
            server.join()


if __name__ == "__main__":
    main()
