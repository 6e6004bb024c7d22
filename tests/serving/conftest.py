import re
import subprocess
import sys
from contextlib import ExitStack

import pytest


@pytest.fixture(scope="module")
def start_server():
    """Starts `fuserec serve` on a free port, and gives the process and its address."""

    def start(model, *options):
        command = [sys.executable, "-m", "fuserec", "serve", model, "--port", "0", *options]
        process = running.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        running.callback(process.kill)
        announced = process.stderr.readline()
        assert announced.startswith("Serving"), announced
        return process, re.search(r"http://\S+", announced)[0]

    with ExitStack() as running:
        yield start
