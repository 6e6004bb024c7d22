"""What `compare`, `study` and `report` share: the protocol's flags, its logs and the printed table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from cyclopts import Parameter

from fuserec.cli.flags import KERNELS, OUTPUT, Device, Flag, Lengths, Words, given
from fuserec.cli.inputs import protect
from fuserec.cli.reading import ReadOptions, read_data, read_later
from fuserec.errors import FuserecError
from fuserec.io.options import CATALOGUE_OPTIONS
from fuserec.training.run import Kernels

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.studies import Table


@Parameter(name="*", group="Protocol", negative_none=(), negative_iterable=())
@dataclass(frozen=True, kw_only=True)
class ProtocolOptions:
    """How models are compared.

    Args:
        test: The held-out log. Without it, a DATA folder's train and test files are used, or DATA is split.
        split: How to hold out a fifth of DATA: at random, the latest, or each user's last basket.
        preset: A model that lacks it takes paper, or else none. By default none, but paper in a study.
        choose_epoch: Under a preset: its fixed number, the best on validation, or the best on test, which
            is only for matching published tables. By default fixed, but validation in the ablation study.
        set: Settings for every model that has them, such as dim=32,epochs=10.
        include_seen: Score the lists that include seen items, so that repeats count.
        seeds: How many seeds each model runs with, counting from 0.
        output: The folder for results. Runs that it holds are not repeated. By default, results-HASH.
        title: The name of the table and its files. An earlier table of that name is kept, with a number.
        report: Write the HTML report and its plots.
    """

    test: Path | None = None
    split: Literal["random", "time", "last"] = "random"
    preset: Literal["paper", "fast", "none"] | None = None
    choose_epoch: Literal["fixed", "validation", "test"] | None = None
    set: Words = ()
    include_seen: Flag = False
    seeds: int = 3
    k: Lengths = (10, 20)
    output: Annotated[Path | None, OUTPUT] = None
    title: str | None = None
    report: bool = True
    device: Device = "auto"
    kernels: Annotated[Kernels, KERNELS] = "tuned"

    def keywords(self) -> dict[str, Any]:
        """The flags as keywords of `fuserec.compare` and `fuserec.study`, less those that name files."""
        from fuserec.studies.entries import assignments

        keywords = {
            name: value for name, value in given(self).items() if name not in ("test", "output", "set")
        }
        if self.set:
            keywords["settings"] = assignments(",".join(self.set))
        if self.preset == "none":
            keywords["preset"] = None
        return keywords


@dataclass(frozen=True, kw_only=True)
class UntitledReadOptions(ReadOptions):
    __doc__ = ReadOptions.__doc__

    # These commands show no item, and their --title names the table.
    title: Annotated[str | None, Parameter(parse=False)] = None


class Experiment(NamedTuple):
    """The logs of a comparison, and the folder for its results."""

    data: "Interactions"
    test: "Interactions | None"
    output: Path
    name: str | None
    """What the report calls the data."""


def prepare(
    data: list[Path], protocol: ProtocolOptions, options: ReadOptions, others: Sequence[Path] = ()
) -> Experiment:
    """Read the logs, if the results would not replace them.

    Args:
        data: The training log, a log to split, or a folder that holds a split.
        protocol: The flags, which may name a test log and the output.
        options: The reading flags.
        others: Any further files that the command reads.
    """
    from fuserec.studies.folder import replaced_files
    from fuserec.studies.protocol import file_names

    train_paths, test_path = _split_in(data)
    test_path = protocol.test or test_path
    inputs = [*train_paths, test_path, *options.files(), *others]
    if protocol.output:
        protect(inputs, replaced_files(protocol.output))
    log = read_data(train_paths, options)
    for_test = replace(options, **dict.fromkeys(CATALOGUE_OPTIONS))
    test = None if test_path is None else read_later(test_path, for_test, log)
    output = protocol.output
    if output is None:  # its name depends on the data, so it could not be checked before
        ending = f"-{protocol.split}" if test is None else ""
        output = Path(f"results-{log.warm.fingerprint[:8]}{ending}")
        protect(inputs, replaced_files(output))
    return Experiment(log, test, output, file_names([*data, protocol.test]))


def _split_in(data: list[Path]) -> tuple[list[Path], Path | None]:
    """A folder with one train file and one test file, as `datasets get` and `split` make, is a split."""
    if len(data) == 1:
        trains = list(data[0].glob("train.*"))
        tests = list(data[0].glob("test.*"))
        if len(trains) == len(tests) == 1:
            return trains, tests[0]
    return data, None


def print_table(table: "Table") -> None:
    """Print a study's `table` with its title, notes and verdict."""
    from fuserec.cli.output import show
    from fuserec.io.escaping import printable
    from fuserec.studies.display import cells, details

    print(table.title)
    show(cells(table))
    if rows := details(table):
        print()
        show(rows)
    print("", *map(printable, table.notes), "", printable(table.verdict), "", sep="\n", flush=True)


def finish(tables: list["Table"], output: Path) -> None:
    """Say that the results are in `output`, and fail if one of the `tables` lacks a run."""
    print(f"Results are in {output}")
    failed = sum(len(table.missing) for table in tables)
    if failed:
        raise FuserecError(f"{failed} of the runs failed, for the reasons above. The others are stored.")
