"""What a reader has to know about a table, in sentences."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fuserec.evaluation.foreign import FLAWS
from fuserec.studies import published
from fuserec.studies.folder import Json

if TYPE_CHECKING:
    from fuserec.studies.tables import Table

CONVERGED = 0.99
WAYS = {
    "fixed": "the preset's number of epochs, or the one given",
    "validation": "the best epoch on a tenth of the training data, then trained on all of it; nothing added",
    "default": "no preset: validation chooses the epoch and any ladder of settings",
    "test": "THE BEST EPOCH ON THE TEST DATA, which flatters a model; only for matching published tables",
}


def notes(table: Table, facts: list[Json]) -> list[str]:
    """The notes for a `table`, from the `facts` of its runs, each with its row's label."""
    fitted = [one for one in facts if "flaws" not in one]
    ways = {one["epoch_chosen"] for one in fitted}
    found = [f"Epoch {way}: {words}." for way, words in WAYS.items() if way in ways]
    found += _on_help(fitted)
    found += [_on_lists(one) for one in facts if "flaws" in one]
    if rising := _labels(facts, "at_limit"):
        found.append(f"Best at the last epoch allowed, so perhaps still rising: {rising}.")
    found += _on_statistics(table)
    if table.study == "efficiency" and table.curves:
        users = min(one["curve_users"] for one in facts if "curve" in one)
        found.append(
            f"Curves score the trained vectors alone on {users:,} test users or more. A model has converged "
            f"once its curve reaches {CONVERGED:.0%} of its own best. Total time includes any validation."
        )
    if sources := " ".join(row.get("source", "") for row in table.rows).strip():
        found += [caveat for word, caveat in published.CAVEATS.items() if word in sources]
    if fitted:
        found.append(f"Run on {'; '.join(dict.fromkeys(one['hardware'] for one in fitted))}.")
    if table.missing:
        found.append(f"Not run: {'; '.join(table.missing)}.")
    return found


def help_of(facts: Json) -> str:
    """What a run with these `facts` had beside its own score of the events."""
    if "flaws" in facts:
        return "unknown"
    had = {"popularity": facts["settings"].get("blend"), "catalogue": facts.get("catalogue")}
    return " + ".join(name for name, value in had.items() if value) or "none"


def _on_help(facts: list[Json]) -> list[str]:
    if not facts:
        return []
    helped = dict.fromkeys(one["label"] for one in facts if one["settings"].get("blend"))
    terms = "popularity and trend terms and a power of each item's degree or length, fitted on validation"
    if not helped:
        found = ["Help: no model has anything added to its own score."]
    elif all(one["label"] in helped for one in facts):
        found = [f"Help: every model has the same {terms}."]
    else:
        found = [f"HELP IS UNEQUAL, as the presets differ. Only these have {terms}: {', '.join(helped)}."]
    if stocked := _labels(facts, "catalogue"):
        found.append(f"Only these models can learn from the catalogue and list its new items: {stocked}.")
    return found


def _on_lists(facts: Json) -> str:
    flaws = [f"{facts['flaws'][name]:,} {words}" for name, words in FLAWS.items() if facts["flaws"].get(name)]
    note = f"{facts['label']} is another system's lists, of up to {facts['longest']:,} items."
    return " ".join([note, *(f"{flaw}." for flaw in flaws)])


def _on_statistics(table: Table) -> list[str]:
    found = []
    references = list(dict.fromkeys(row["against"] for row in table.rows if row["against"]))
    if references:
        reference = references[0] if len(references) == 1 else "the model as given"
        found.append(
            f"Gain and p are for {table.metric} against {reference}: a paired t-test over users, on their "
            "means over seeds, with Holm's correction. ± is the standard deviation over seeds."
        )
    first = table.rows[0] if table.rows and table.study != "sparsity" else {}
    if "heavy_from" in first:
        found.append(
            f"{first['heavy_users']:,} heavy users have {first['heavy_from']:,} training items or more, "
            f"and {first['light_users']:,} light users have fewer."
        )
    if "new_item_pairs" in first:
        found.append(
            f"{first['new_item_pairs']:,} test pairs are on new items, which have no training event."
        )
    return found


def _labels(facts: list[Json], name: str) -> str:
    return ", ".join(dict.fromkeys(one["label"] for one in facts if one.get(name)))
