"""`fuserec inspect`: what is read from a log."""

import json as jsonlib
from typing import Annotated, Any

from cyclopts import Parameter

from fuserec.cli.reading import Data, ReadOptions, read_data

_NEXT_LINE = "\n" + " " * 16


def inspect(
    data: Data,
    /,
    *,
    json: Annotated[bool, Parameter(negative=())] = False,
    options: ReadOptions = ReadOptions(),
) -> None:
    """Show what is read from a log: counts, repeats, baskets, kinds, times, dropped rows and any catalogue.

    Args:
        json: Print one JSON object.
    """
    from fuserec.data.summary import summarise

    summary = summarise(read_data(data, options))
    print(jsonlib.dumps(summary, indent=2) if json else _as_text(summary))
    if not json:
        from fuserec.cli.output import show

        print("\nItems with the most users")
        show(summary["top_items"])
        if summary["catalogue"]:
            print("\nThe catalogue's columns")
            show(summary["catalogue"]["columns"])


def _as_text(summary: dict[str, Any]) -> str:
    from fuserec.io.escaping import printable

    lines = {name: f"{summary[name]:,}" for name in ("users", "items", "interactions", "events")}
    for name in ("repeats", "baskets", "rejections"):
        if summary[name]:
            lines[name] = f"{summary[name]:,}"
    if summary["kinds"]:
        lines["kinds"] = _NEXT_LINE.join(
            f"{count:,} {printable(kind)}{' (target)' if kind in summary['targets'] else ''}"
            for kind, count in summary["kinds"].items()
        )
    if summary["catalogue"]:
        counts = "{items:,} items, {new_items:,} with no events; it lacks {unlisted_items:,} of the log's"
        lines["catalogue"] = counts.format(**summary["catalogue"])
    lines["density"] = f"{100 * summary['density']:.3g}%"
    for key in ("items_per_user", "users_per_item"):
        lines[key.replace("_", " ")] = ", ".join(f"{name} {size:,}" for name, size in summary[key].items())
    lines["time span"] = " to ".join(summary["time_span"] or ["no times"])
    dropped = [f"{count:,} {reason}" for reason, count in summary["dropped"].items()]
    lines["dropped rows"] = _NEXT_LINE.join(dropped) or "none"
    return "\n".join(f"{name:16}{text}" for name, text in lines.items())
