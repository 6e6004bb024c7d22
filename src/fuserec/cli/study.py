"""`fuserec study`."""

import fuserec
from fuserec.cli.flags import Words, varied_settings
from fuserec.cli.protocol import ProtocolOptions, UntitledReadOptions, finish, prepare, print_table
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
    options: UntitledReadOptions = UntitledReadOptions(),
) -> None:
    """Run one of the paper's studies.

    Args:
        name: overall, ablation, efficiency, sparsity or sensitivity. Several with commas, or all.
        models: In place of the paper's, written as for compare. Ablation and sensitivity vary the first.
        vary: For sensitivity, such as temperature=0.2,0.3 dim=32,128. By default τ, λ1, h and α.
    """
    from fuserec.studies import designs

    names = list(designs.MODELS) if name == "all" else name.split(",")
    for one in names:
        designs.check_name(one)
    if protocol.title and len(names) > 1:
        raise FuserecError("--title names one table, so it goes with one study.")
    if vary and "sensitivity" not in names:
        raise FuserecError("--vary goes with the sensitivity study.")
    grid = {setting: values.split(",") for setting, values in varied_settings(vary).items()}
    keywords = protocol.keywords()
    log, test, output, keywords["data_name"] = prepare(data, protocol, options)
    tables = []
    for number, one in enumerate(names, 1):
        keywords["report"] = protocol.report and number == len(names)  # one report shows every table
        varied = grid if grid and one == "sensitivity" else None
        table = fuserec.study(one, log, test, models=models, vary=varied, output=output, **keywords)
        print_table(table)
        tables.append(table)
    finish(tables, output)
