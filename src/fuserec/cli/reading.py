"""What the commands that read a log share: DATA, its options and the account of what was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import fuserec
from fuserec import progress
from fuserec.cli.flags import given
from fuserec.io import options as library

if TYPE_CHECKING:
    from fuserec.data import Interactions

Data = Annotated[
    list[Path],
    Parameter(help="The log: one or more files, a folder of parts, or - for standard input.", negative=()),
]


@Parameter(name="*", group="Reading the log", negative_none=())
@dataclass(frozen=True, kw_only=True)
class ReadOptions(library.ReadOptions):
    __doc__ = library.ReadOptions.__doc__

    target: Annotated[tuple[str, ...] | None, Parameter(consume_multiple=True, negative=())] = None
    keep: Annotated[tuple[str, ...] | None, Parameter(negative=())] = None
    drop: Annotated[tuple[str, ...] | None, Parameter(negative=())] = None
    trust_ids: Annotated[bool | None, Parameter(negative=())] = None
    item_column: Annotated[tuple[str, ...] | None, Parameter(negative=())] = None

    def files(self) -> list[Path]:
        """What these options name to be read beside the log, such as titles."""
        return [value for value in vars(self).values() if isinstance(value, Path)]


def read_data(paths: Sequence[Path] | Path, options: ReadOptions) -> "Interactions":
    """Read a log, and say on standard error what was detected and what was dropped.

    Args:
        paths: Its files or folders.
        options: The reading flags.
    """
    return _announced(fuserec.read(paths, **given(options)))


def read_later(paths: Sequence[Path] | Path, options: ReadOptions, first: "Interactions") -> "Interactions":
    """Like `read_data`, for a log that follows another. It may have no events.

    Args:
        paths: Its files or folders.
        options: The reading flags. Those that were given win.
        first: The earlier log, such as a model's, whose way of reading applies to this one.
    """
    from fuserec.io.reading import as_log

    return _announced(as_log(paths, like=first.reading, **given(options)))


def _announced(data: "Interactions") -> "Interactions":
    from fuserec.io.escaping import printable

    for note in data.notes:
        progress.say(printable(note))
    for reason, count in data.dropped.items():
        rows = "row" if count == 1 else "rows"
        progress.say(printable(f"Dropped {count:,} {rows}: {reason}"))
    return data
