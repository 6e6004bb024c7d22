"""Read a file as a user would: where it is refused, try again with the flags that the refusal gives."""

import re
import shlex

import fuserec
from fuserec import FuserecError


def advised(path, **options):
    """The log, and the refusals on the way to it as one text."""
    refusals = ""
    for _ in range(3):
        try:
            return fuserec.read(path, **options), refusals
        except FuserecError as error:
            advice = re.search(r"For the likeliest reading, pass (.*)", str(error))
            if advice is None:
                raise
            refusals += str(error)
            words = shlex.split(advice[1].replace("--no-quotes", "--quotes ''"))
            options |= {
                flag[2:].replace("-", "_"): value or False
                for flag, value in zip(words[::2], words[1::2], strict=True)
            }
    raise AssertionError(f"The advice does not end: {refusals}")
