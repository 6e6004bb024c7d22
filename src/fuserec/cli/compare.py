"""`fuserec compare`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fuserec
from fuserec.cli.flags import Words, given
from fuserec.cli.lists import ListOptions
from fuserec.cli.protocol import ProtocolOptions, UntitledReadOptions, finish, prepare, print_table
from fuserec.cli.queries import plain_warnings
from fuserec.cli.reading import Data


def compare(
    data: Data,
    /,
    *,
    models: Words = (),
    lists: Annotated[tuple[Path, ...], Parameter(consume_multiple=True, negative=())] = (),
    protocol: ProtocolOptions = ProtocolOptions(),
    options: UntitledReadOptions = UntitledReadOptions(),
    list_options: ListOptions = ListOptions(),
) -> None:
    """Fit several models on one split, and test each against the first.

    Args:
        models: Names or module:Class, each with any settings of its own: hfgcl sgl:augmentation=nd,epochs=10
        lists: Files of lists that other systems made from the training log. Each is a row, before the models.
    """
    keywords = protocol.keywords()
    log, test, output, keywords["data_name"] = prepare(data, protocol, options, lists)
    with plain_warnings():
        table = fuserec.compare(
            log, test, models=models, lists=lists, list_options=given(list_options), output=output, **keywords
        )
    print_table(table)
    finish([table], output)
