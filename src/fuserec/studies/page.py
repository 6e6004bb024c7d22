"""The report: one HTML file that needs no other, and its figures as files of their own."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from fuserec import files
from fuserec.studies.display import cells
from fuserec.studies.folder import Folder
from fuserec.studies.plots import plot
from fuserec.studies.tables import Table

ABOUT = {
    "compare": "Several models on one split.",
    "overall": "HFGCL and its baselines.",
    "ablation": "HFGCL with one part removed or replaced.",
    "efficiency": "What each model costs, and how soon it learns.",
    "sparsity": "Users in three groups, each with about a third of the training interactions.",
    "sensitivity": "One setting varied at a time.",
}


def write_page(folder: Folder, tables: list[Table]) -> None:
    """Write report.html into `folder`, with a section and a figure for each of the `tables`."""
    sections = []
    for table in sorted(tables, key=lambda table: list(ABOUT).index(table.study)):
        svg = plot(table) if table.rows else b""
        if svg:
            _write(folder.path / f"{table.title}.svg", svg)
        figure = b64encode(svg).decode()
        sections.append(
            {"table": table, "about": ABOUT[table.study], "cells": cells(table), "figure": figure}
        )
    pages = Environment(
        loader=PackageLoader("fuserec.studies", ""), autoescape=True, undefined=StrictUndefined
    )
    page = pages.get_template("page.html").render(split=folder.split, sections=sections)
    _write(folder.path / "report.html", page.encode(errors="backslashreplace"))


def _write(path: Path, content: bytes) -> None:
    with files.replacing(path) as partial:
        partial.write_bytes(content)
