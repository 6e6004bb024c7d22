"""Each study's figure, as SVG."""

import io
from collections.abc import Callable

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator

from fuserec.io.escaping import printable
from fuserec.studies.display import brief
from fuserec.studies.entries import ON_TEST
from fuserec.studies.folder import Json
from fuserec.studies.tables import Table

STYLE = {
    "svg.fonttype": "none",  # text stays text, which keeps the files small
    "svg.hashsalt": "fuserec",  # and the same from one build to the next
    "text.parse_math": False,  # a label may hold a dollar sign
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "legend.frameon": False,
}
SYMBOLS = {"temperature": "τ", "contrast_weight": "λ1", "first_layer": "h", "alpha": "α"}
WIDTH = 9.5
LABEL_WIDTH = 32  # characters


def plot(table: Table) -> bytes:
    """The figure that suits the study of `table`."""
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure((WIDTH, 3.4), layout="constrained")
        draw = {"efficiency": _efficiency, "sparsity": _sparsity, "sensitivity": _sensitivity}
        draw.get(table.study, _scores)(figure, table)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def _scores(figure: Figure, table: Table) -> None:
    figure.set_figheight(1.0 + 0.36 * len(table.rows))
    names = table.metric.replace("ndcg", "recall"), table.metric
    for axes, name in zip(figure.subplots(1, 2, sharey=True), names, strict=True):
        _bars(axes, table.rows, name, name, "{:.4f}".format)
        marks = axes.plot(_column(table.rows, f"published_{name}"), np.arange(len(table.rows)), "D", c="C1")
    sources = " ".join(row.get("source", "") for row in table.rows).strip()
    if sources:
        label = "published (the ablations' match to rows is a guess)" if "guess" in sources else "published"
        figure.legend(marks, [label], loc="outside upper right")


def _efficiency(figure: Figure, table: Table) -> None:
    bars = 0.8 + 0.34 * len(table.rows)
    heights = [bars, 3.4] if table.curves else [bars]
    figure.set_figheight(sum(heights))
    top, *below = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).flat
    titles = {"epoch_seconds": "seconds an epoch", "converge_seconds": "seconds to converge"}
    panels = (titles if table.curves else {}) | {"seconds": "total seconds"}
    for axes, name in zip(top.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels, strict=True):
        _bars(axes, table.rows, name, panels[name], brief)
    for part in below:
        axes = part.subplots()
        lines = [
            axes.plot(*np.transpose(curve)[1:], marker=".", ls="-" if n < 10 else "--")[0]
            for n, curve in enumerate(table.curves.values())
        ]
        axes.set(xscale="log", xlabel="seconds of training", ylabel="ndcg@20 on test users")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=20))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
        axes.tick_params(which="minor", labelbottom=False)
        axes.grid(alpha=0.3)
        axes.legend(lines, list(map(_label, table.curves)), loc="upper left", bbox_to_anchor=(1, 1))


def _sparsity(figure: Figure, table: Table) -> None:
    axes = figure.subplots()
    groups = _by(table.rows, "group")
    models = _by(table.rows, "model")
    width = 0.8 / len(models)
    bars = []
    for n, rows in enumerate(models.values()):
        places = np.arange(len(groups)) + (n + 0.5) * width - 0.4
        bars.append(axes.bar(places, _column(rows, table.metric), width, yerr=_spread(rows, table.metric)))
        axes.bar_label(bars[-1], fmt="%.4f", padding=2, fontsize=8, rotation=90 if len(models) > 4 else 0)
    axes.set_xticks(
        range(len(groups)), [f"{name}\n{rows[0]['users']:,} users" for name, rows in groups.items()]
    )
    axes.set(xlabel="users, by their number of training items", ylabel=table.metric, ymargin=0.18)
    axes.legend(bars, list(map(_label, models)), loc="upper left", bbox_to_anchor=(1, 1))


def _sensitivity(figure: Figure, table: Table) -> None:
    groups = _by(table.rows, "group")
    panels = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    for axes, (name, rows) in zip(panels, groups.items(), strict=True):
        ticks = [f"{row['value']:g}" for row in rows]
        axes.errorbar(range(len(rows)), _column(rows, table.metric), _spread(rows, table.metric), marker="o")
        axes.set_xticks(range(len(rows)), ticks)
        axes.set_xlabel(f"{name} ({SYMBOLS[name]})" if name in SYMBOLS else name)
        axes.grid(alpha=0.3)
    on_test = table.rows[0]["epoch_chosen"] == "test"
    panels[0].set_ylabel(table.metric + ON_TEST if on_test else table.metric)


def _bars(axes: Axes, rows: list[Json], name: str, title: str, form: Callable[[float], str]) -> None:
    places = range(len(rows))
    values = _column(rows, name)
    axes.barh(places, values, 0.7, xerr=_spread(rows, name), color="#9dc3e6")
    axes.set_yticks(places, [_label(row["model"]) for row in rows])
    axes.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=5)
    for place, value in enumerate(values):
        if np.isfinite(value):  # at the foot, clear of error bars and published marks
            axes.annotate(form(value), (0, place), (4, 0), textcoords="offset points", va="center")


def _label(name: str) -> str:
    """At most two lines. A longer name loses its middle, since variants of a model differ at the end."""
    text = printable(name.removesuffix(ON_TEST))
    mark = ON_TEST if name.endswith(ON_TEST) else ""
    room = LABEL_WIDTH if mark else 2 * LABEL_WIDTH
    if len(text) > room:
        text = f"{text[: room // 2 - 1]}…{text[-(room // 2) :]}"
    if len(text + mark) <= LABEL_WIDTH:
        return text + mark
    cut = len(text) if mark else (len(text) + 1) // 2
    return f"{text[:cut]}\n{text[cut:]}{mark.strip()}"


def _column(rows: list[Json], name: str) -> list[float]:
    return [np.nan if row.get(name) is None else row[name] for row in rows]


def _spread(rows: list[Json], name: str) -> list[float]:
    return [row.get(f"{name}_sd") or 0.0 for row in rows]


def _by(rows: list[Json], name: str) -> dict[str, list[Json]]:
    return {row[name]: [other for other in rows if other[name] == row[name]] for row in rows}
