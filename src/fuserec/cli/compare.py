"""`fuserec compare`."""

import fuserec
from fuserec.cli.flags import Words
from fuserec.cli.protocol import ProtocolOptions, UntitledReadOptions, finish, prepare, print_table
from fuserec.cli.reading import Data


def compare(
    data: Data,
    /,
    *,
    models: Words,
    protocol: ProtocolOptions = ProtocolOptions(),
    options: UntitledReadOptions = UntitledReadOptions(),
) -> None:
    """Fit several models on one split, and test each against the first.

    Args:
        models: Names or module:Class, each with any settings of its own: hfgcl sgl:augmentation=nd,epochs=10
    """
    keywords = protocol.keywords()
    log, test, output = prepare(data, protocol, options)
    table = fuserec.compare(log, test, models=models, output=output, **keywords)
    print_table(table)
    finish([table], output)
