"""What the benchmarks share: the time of a call, and the time and peak memory of a whole process."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak: int
    """Bytes."""
    output: str
    processor: float
    """Seconds, over all threads."""


def timed(work, *arguments):
    """The call's result, and its seconds."""
    began, result = time.perf_counter(), work(*arguments)
    return result, time.perf_counter() - began


def python(*arguments, quiet=True):
    """Run Python with these arguments. A small launcher starts it, as a child inherits its parent's peak."""
    launch = [sys.executable, "-S", __file__, *map(str, arguments)]
    done = subprocess.run(launch, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    *lines, figures = done.stdout.splitlines()
    if not quiet:
        print(*lines, sep="\n")
    seconds, peak, processor = figures.split()
    return Cost(float(seconds), int(peak), "\n".join(lines), float(processor))


def command(*arguments, quiet=True):
    return python("-m", "fuserec", *arguments, quiet=quiet)


def part(folder, name):
    """A benchmark's train.txt or test.txt, compressed or not."""
    return next(folder.glob(f"{name}.txt*"))


if __name__ == "__main__":
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *sys.argv[1:]]).pid, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(time.perf_counter() - began, peak, usage.ru_utime + usage.ru_stime)
    sys.exit(os.waitstatus_to_exitcode(status))
