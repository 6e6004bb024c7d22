"""The `fuserec` command, whose last process is killed just before it writes its third checkpoint."""

import itertools
import os
import signal

from fuserec import cli, files
from fuserec.training.run import rank_and_size

(rank, size), write, writes = rank_and_size(), files.write_arrays, itertools.count(1)


def write_or_die(*arguments):
    if next(writes) == 3 and rank == size - 1:
        os.kill(os.getpid(), signal.SIGKILL)
    write(*arguments)


files.write_arrays = write_or_die
cli.main()
