"""The `fuserec` command: parse, call the public API, print."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError

from fuserec.errors import FuserecError
from fuserec.version import __version__

app = App(
    name="fuserec",
    help="Turn a log of who interacted with what into top-K recommendations.",
    version=__version__,
    result_action="return_value",
)

# Each command lives in the module of its name, which is imported only when that command runs.
COMMANDS = {
    "demo": "Train on built-in synthetic data and show the result.",
    "inspect": "Show what is read from a log.",
    "split": "Divide a log into a training part and a test part.",
    "train": "Train a model and save it.",
    "update": "Go on training a saved model with new interactions.",
    "forget": "Remove users or items from a saved model.",
    "evaluate": "Score a saved model on held-out interactions.",
    "recommend": "List the best items for users.",
    "complete": "List what goes with a cart.",
    "similar": "List the items most like some items, or the users most like a user.",
    "score": "Give the model's score for pairs of a user and an item.",
    "explain": "Show which of a user's past items lead to a recommendation.",
    "export": "Write a model's vectors as Parquet and NumPy.",
    "serve": "Answer queries over HTTP.",
    "compare": "Fit several models on one split, and test each against the first.",
    "tune": "Search for a model's best settings, and write them to a file for `train`.",
    "study": "Run one of the paper's studies.",
    "report": "Write the tables, plots and report again from stored results.",
    "datasets": "List the public benchmarks, or download one.",
}
for order, (name, summary) in enumerate(COMMANDS.items()):
    app.command(f"fuserec.cli.{name}:{name}", name=name, help=summary, sort_key=order)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake gets one plain message and exit status 2.

    Args:
        arguments: The words after `fuserec`. By default, those of this process.
    """
    if arguments is None:  # the process is ours
        _tune_process()
    try:
        app(arguments, print_error=False, exit_on_error=False)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (FuserecError, CycloptsError, OSError) as error:
        _stop(f"error: {error}", 2)
    except KeyboardInterrupt:
        _stop("interrupted", 130)


def _tune_process() -> None:
    # The collector would spend a third of a short command walking the objects of torch and Numba.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Threads that spin long for one another slow training tenfold when another program takes a core.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")


def _stop(message: str, status: int) -> NoReturn:
    print(f"fuserec: {message}", file=sys.stderr)
    sys.exit(status)
