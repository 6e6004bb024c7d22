"""`fuserec compare`, and what `study` shares with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import fuserec
from fuserec.cli.reading import Data, ReadOptions, read_data
from fuserec.errors import FuserecError

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.studies import Table

Words = Annotated[tuple[str, ...], Parameter(consume_multiple=True, negative=())]


@Parameter(name="*", group="Protocol", negative_none=(), negative_iterable=())
@dataclass(frozen=True, kw_only=True)
class ProtocolOptions:
    """How models are compared.

    Args:
        test: The held-out log. Without it, a DATA folder's train and test files are used, or DATA is split.
        split: How to hold out a fifth of DATA: at random, the latest, or each user's last pair.
        preset: A model that lacks it takes paper, or else none. By default none, but paper in a study.
        choose_epoch: Under a preset: its fixed number, the best on validation, or the best on test, which
            is only for matching published tables. By default fixed, but validation in the ablation study.
        set: Settings for every model that has them, such as dim=32,epochs=10.
        seeds: How many seeds each model runs with, counting from 0.
        k: The length of the lists. Repeat it for several lengths.
        output: The folder for results. Runs that it holds are not repeated. By default, results-HASH.
        title: The name of the table's files, so that one folder can hold several of a kind.
        report: Write the HTML report and its plots.
        device: cpu, cuda, cuda:1 and so on, or auto for a GPU if there is one.
        kernels: tuned, float32 (tuned, with no bfloat16) or plain (ordinary PyTorch).
    """

    test: Path | None = None
    split: Literal["random", "time", "last"] = "random"
    preset: Literal["paper", "fast", "none"] | None = None
    choose_epoch: Literal["fixed", "validation", "test"] | None = None
    set: Words = ()
    seeds: int = 3
    k: Annotated[tuple[int, ...], Parameter(name="-k")] = (10, 20)
    output: Annotated[Path | None, Parameter(name=("-o", "--output"))] = None
    title: str | None = None
    report: bool = True
    device: str = "auto"
    kernels: Literal["tuned", "float32", "plain"] = "tuned"

    def arguments(self, data: list[Path], options: ReadOptions) -> dict[str, Any]:
        """For `fuserec.compare` and `fuserec.study`."""
        from fuserec.studies.entries import assignments

        given = {name: value for name, value in vars(self).items() if value is not None}
        given["settings"] = assignments(",".join(self.set)) if given.pop("set") else {}
        if self.preset == "none":
            given["preset"] = None
        data, test = parts(data)
        test = self.test or test
        log = read_data(data, options)
        held: Interactions | None = None if test is None else read_data(test, options)
        name = f"results-{log.fingerprint[:8]}" + (f"-{self.split}" if held is None else "")
        return {"output": Path(name)} | given | {"data": log, "test": held}


@dataclass(frozen=True, kw_only=True)
class LogOptions(ReadOptions):
    __doc__ = ReadOptions.__doc__

    title: Annotated[str | None, Parameter(parse=False)] = None  # here, --title names the table


def compare(
    data: Data,
    /,
    *,
    models: Words,
    protocol: ProtocolOptions = ProtocolOptions(),
    options: LogOptions = LogOptions(),
) -> None:
    """Fit several models on one split, and test each against the first.

    Args:
        models: Names or module:Class, each with any settings of its own: hfgcl sgl:augmentation=nd,epochs=10
    """
    arguments = protocol.arguments(data, options)
    print_table(table := fuserec.compare(models=models, **arguments))
    finish([table], arguments["output"])


def parts(data: list[Path]) -> tuple[list[Path], Path | None]:
    """A folder with one train file and one test file, as `datasets get` and `split` make, is a split."""
    found = [list(data[0].glob(f"{part}.*")) for part in ("train", "test")] if len(data) == 1 else []
    return (found[0], found[1][0]) if [len(paths) for paths in found] == [1, 1] else (data, None)


def print_table(table: "Table") -> None:
    from fuserec.cli.output import show
    from fuserec.io.escaping import printable
    from fuserec.studies.display import cells

    print(table.title)
    show(cells(table))
    print("", *map(printable, table.notes), "", sep="\n", flush=True)


def finish(tables: list["Table"], output: Path) -> None:
    print(f"Results are in {output}")
    if failed := [run for table in tables for run in table.missing]:
        raise FuserecError(f"{len(failed)} of the runs failed, for the reasons above. The others are stored.")
