"""The report: one HTML file that needs no other, and its figures as files of their own."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from fuserec import files
from fuserec.studies.display import cells, details
from fuserec.studies.folder import Folder, Json, Plan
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
    plans = {plan["title"]: plan for plan in folder.plans()}

    def place(table: Table) -> tuple[bool, int, int]:
        """The tables that later ones have replaced come last, the oldest at the end."""
        earlier = plans[table.title].get("earlier", 0)
        return earlier > 0, -earlier, list(ABOUT).index(table.study)

    sections = [_section(folder, table, plans[table.title]) for table in sorted(tables, key=place)]
    pages = Environment(
        loader=PackageLoader("fuserec.studies", ""), autoescape=True, undefined=StrictUndefined
    )
    split = folder.split
    name = split["benchmark"] or split.get("name")
    page = pages.get_template("page.html").render(split=split, name=name, sections=sections)
    _write(folder.path / "report.html", page.encode(errors="backslashreplace"))


def _section(folder: Folder, table: Table, plan: Plan) -> Json:
    svg = plot(table) if table.rows else b""
    if svg:
        _write(folder.path / f"{table.title}.svg", svg)
    return {
        "table": table,
        "about": ABOUT[table.study],
        "earlier": "earlier" in plan,
        "include_seen": plan.get("include_seen", False),
        "cautions": _cautions(table),
        "grids": [grid for grid in (cells(table), details(table)) if grid],
        "bars": _bars(table) if table.study == "compare" else [],
        "figure": b64encode(svg).decode(),
    }


def _cautions(table: Table) -> list[str]:
    """What would make the verdict mislead if it were read alone."""
    cautions = []
    if any(row["epoch_chosen"] == "test" for row in table.rows):
        cautions.append("The marked rows had their epoch chosen on the test data, which flatters them.")
    if len({row["help"] for row in table.rows} - {"unknown"}) > 1:
        cautions.append("The models did not all have the same help: see that column.")
    if table.missing:
        cautions.append(f"Unfinished. Runs missing: {len(table.missing)}.")
    return cautions


def _bars(table: Table) -> list[Json]:
    """The rows, best first. Bars of HTML fit any width and any name, which a drawing does not."""
    metric = table.metric
    widest = max((row[f"{metric}_high"] for row in table.rows), default=0) / 100
    keys = {"width": metric, "low": f"{metric}_low", "high": f"{metric}_high"}
    return [
        {"label": row["model"], "score": row[metric]}
        | {name: round(row[key] / widest, 1) for name, key in keys.items()}
        for row in sorted(table.rows, key=lambda row: -row[metric])
    ]


def _write(path: Path, content: bytes) -> None:
    with files.replacing(path) as partial:
        partial.write_bytes(content)
