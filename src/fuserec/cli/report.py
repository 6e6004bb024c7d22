"""`fuserec report`."""

from pathlib import Path

import fuserec
from fuserec.cli.protocol import print_table


def report(folder: Path, /) -> None:
    """Write the tables, plots and report again from stored results, with no data and no training.

    Args:
        folder: What `compare` or `study` wrote, finished or not.
    """
    for table in fuserec.report(folder):
        print_table(table)
    print(f"The report is {folder / 'report.html'}")
