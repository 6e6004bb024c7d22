import re
import subprocess
import sys
import time
from contextlib import contextmanager


@contextmanager
def serving(model, *options):
    """Runs `fuserec serve` on a free port, and gives the process and its address."""
    command = [sys.executable, "-m", "fuserec", "serve", model, "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            announced = process.stderr.readline()
            assert announced.startswith("Serving"), announced
            yield process, re.search(r"http://\S+", announced)[0]
        finally:
            process.kill()


def wait_until(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.005)
