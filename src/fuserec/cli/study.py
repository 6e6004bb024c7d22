"""`fuserec study`."""

import fuserec
from fuserec.cli.compare import LogOptions, ProtocolOptions, Words, finish, print_table
from fuserec.cli.reading import Data
from fuserec.errors import FuserecError


def study(
    name: str,
    data: Data,
    /,
    *,
    models: Words = (),
    vary: Words = (),
    protocol: ProtocolOptions = ProtocolOptions(),
    options: LogOptions = LogOptions(),
) -> None:
    """Run one of the paper's studies.

    Args:
        name: overall, ablation, efficiency, sparsity or sensitivity. Several with commas, or all.
        models: In place of the paper's, written as for compare. Ablation and sensitivity vary the first.
        vary: For sensitivity, such as temperature=0.2,0.3 dim=32,128. By default τ, λ1, h and α.
    """
    from fuserec.studies import designs

    names = list(designs.MODELS) if name == "all" else list(map(designs.checked, name.split(",")))
    if protocol.title and len(names) > 1:
        raise FuserecError("--title names one table, so it goes with one study.")
    if vary and "sensitivity" not in names:
        raise FuserecError("--vary goes with the sensitivity study.")
    grid = {setting: values.split(",") for setting, _, values in (one.partition("=") for one in vary)}
    arguments, tables = protocol.arguments(data, options), []
    for number, one in enumerate(names, 1):
        report = {"report": protocol.report and number == len(names)}
        varied = grid if grid and one == "sensitivity" else None
        tables.append(fuserec.study(one, models=models, vary=varied, **arguments | report))
        print_table(tables[-1])
    finish(tables, arguments["output"])
