"""`fuserec datasets`."""

from pathlib import Path
from typing import Annotated, Literal

from fuserec.cli.flags import OUTPUT
from fuserec.datasets.known import BENCHMARKS
from fuserec.errors import FuserecError


def datasets(
    action: Literal["get"] | None = None,
    name: str | None = None,
    /,
    *,
    output: Annotated[Path | None, OUTPUT] = None,
    mirror: str | None = None,
) -> None:
    """List the public benchmarks, or download and check one with `datasets get NAME`.

    Args:
        action: Leave it out for the list.
        name: The benchmark to get.
        output: The folder for train.txt and test.txt. By default, NAME.
        mirror: In place of https://raw.githubusercontent.com, a server with the files at the same paths.
    """
    from fuserec.datasets.download import GITHUB, download

    if action is None:
        return _list()
    if name is None:
        raise FuserecError(f"Say which data set to get: {', '.join(BENCHMARKS)}.")
    print(*download(name, output or name, mirror or GITHUB), sep="\n")
    print(f"Both match their checksums. Data: {BENCHMARKS[name].credit}. Its owners' terms apply.")


def _list() -> None:
    from fuserec.cli.output import show

    columns = "users", "items", "pairs", "test_pairs", "credit"
    rows = []
    for name, known in BENCHMARKS.items():
        rows.append({"name": name} | {column: getattr(known, column) for column in columns})
    show(rows)
