"""From stored runs to a study's table."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fuserec.arrays import Mask
from fuserec.evaluation.metrics import PerUser, metrics
from fuserec.io import results
from fuserec.studies import published, statistics
from fuserec.studies.folder import Folder, Json, Plan, Result

COSTS = (
    "epochs",
    "epoch_seconds",
    "converge_seconds",
    "training_seconds",
    "seconds",
    "memory_mb",
    "gpu_memory_mb",
)
CONVERGED = 0.99
WAYS = {
    "fixed": "the preset's number of epochs, or the one given",
    "validation": "the best epoch on a tenth of the training data, then trained on all of it; nothing added",
    "default": "no preset: validation chooses the epoch and any ladder of settings",
    "test": "THE BEST EPOCH ON THE TEST DATA, which flatters a model; only for matching published tables",
}


@dataclass(frozen=True)
class Table:
    """A study's results. `pandas.DataFrame(table.rows)` and the like take the rows as they are."""

    study: str
    title: str
    ks: list[int]
    metric: str
    """The one that is tested and plotted."""
    rows: list[Json] = field(default_factory=list)
    """Means over seeds, with their standard deviations as "ndcg@20_sd" and so on."""
    curves: dict[str, list[list[float]]] = field(default_factory=dict)
    """For each trained model's first seed: epoch, seconds of training, and NDCG@20 on test users."""
    notes: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """The runs that have failed or not yet run."""


class _Scored(NamedTuple):
    row: Json
    per_user: PerUser
    """Each user's mean of the tested metric over the seeds."""


def tabulate(folder: Folder, plan: Plan) -> Table:
    """The table of one study's `plan`, from whichever of its runs the `folder` holds."""
    ks = plan["ks"]
    table = Table(plan["study"], plan["title"], ks, f"ndcg@{20 if 20 in ks else max(ks)}")
    figures = published.FIGURES.get(folder.split["benchmark"] or "", {})
    if table.study in ("sparsity", "sensitivity") or 20 not in ks:
        figures = {}
    groups: dict[str, list[_Scored]] = {}
    references: dict[str, str] = {}  # the first label of each group
    facts: list[Json] = []
    for entry in plan["entries"]:
        label = entry["label"]
        references.setdefault(entry["group"], label)
        found = {seed: folder.load(key) for seed, key in entry["runs"].items()}
        table.missing.extend(f"{label}, seed {seed}" for seed, run in found.items() if run is None)
        runs = [run for run in found.values() if run is not None]
        if not runs:
            continue
        facts += [run.facts | {"label": label} for run in runs]
        if "curve" in runs[0].facts:
            table.curves[label] = runs[0].facts["curve"]
        members = {entry["group"]: np.ones(len(runs[0].hits), bool)}
        if table.study == "sparsity":
            members = statistics.sparsity_groups(runs[0].degrees)
        for group, users in members.items():
            row, per_user = _row(runs, users, table)
            row = {"model": label, "group": group, "value": entry["value"]} | row
            if figure := figures.get(entry["method"]):
                row |= {"published_recall@20": figure.recall, "published_ndcg@20": figure.ndcg}
                row |= {"over_published": row["ndcg@20"] / figure.ndcg - 1, "source": figure.source}
            groups.setdefault(group, []).append(_Scored(row, per_user))
    _add_significance(list(groups.values()), set(references.values()), table.metric)
    for scored in groups.values():
        table.rows.extend(sorted((one.row for one in scored), key=lambda row: row["value"] or 0))
    table.notes.extend(_notes(table, facts))
    return table


def every_run(folder: Folder, ks: list[int]) -> list[Json]:
    """A row for each run in `folder`, whether or not a study still shows it, with its scores at `ks`."""
    rows = []
    for key in folder.run_keys():
        run = folder.load(key)
        assert run is not None
        scores = _scores(run, [k for k in ks if k <= run.facts["depth"]])
        row: Json = {"run": key}
        row |= {name: run.facts[name] for name in ("model", "seed", "epoch_chosen", "hardware", "kernels")}
        row |= {name: float(values.mean()) for name, values in scores.items()}
        row |= _costs(run)
        row |= {part: run.facts["data"][part] for part in ("train", "test", "split")}
        row["settings"] = json.dumps(run.facts["settings"])
        rows.append(row)
    return rows


def write_csv(rows: list[Json], path: Path) -> None:
    """Write `rows` to `path`, with only the columns that some row fills."""
    names = dict.fromkeys(name for row in rows for name in row if row[name] not in (None, ""))
    results.write([pa.table({name: [row.get(name) for row in rows] for name in names})], path)


def _scores(run: Result, ks: list[int]) -> dict[str, PerUser]:
    return {name: values for k in ks for name, values in metrics(run.hits, run.relevant, k).items()}


def _costs(run: Result) -> Json:
    costs = {name: run.facts.get(name) for name in COSTS}
    if curve := run.facts.get("curve"):
        enough = CONVERGED * max(score for *_, score in curve)
        costs["converge_seconds"] = next(seconds for _, seconds, score in curve if score >= enough)
    return costs


def _row(runs: list[Result], users: Mask, table: Table) -> _Scored:
    """The means over seeds."""
    first = runs[0].facts
    scores = [_scores(run, table.ks) for run in runs]
    costs = [_costs(run) for run in runs]
    row: Json = {"preset": first["settings"]["preset"], "epoch_chosen": first["epoch_chosen"]}
    row |= {"seeds": len(runs), "users": int(users.sum())}
    for name in scores[0]:
        means = [one[name][users].mean() for one in scores]
        row[name] = float(np.mean(means))
        row[f"{name}_sd"] = float(np.std(means, ddof=1)) if len(runs) > 1 else None
    row |= {"against": None, "gain": None, "p": None, "p_holm": None}
    for name in COSTS:
        known = [one[name] for one in costs if one[name] is not None]
        row[name] = float(np.mean(known)) if known else None
    row["hardware"] = "; ".join(dict.fromkeys(run.facts["hardware"] for run in runs))
    return _Scored(row, np.mean([one[table.metric][users] for one in scores], axis=0))


def _add_significance(groups: list[list[_Scored]], references: set[str], metric: str) -> None:
    """Test each row against its group's reference, if that has run. A table is one family of comparisons."""
    tested = []
    for reference, *others in groups:
        if reference.row["model"] not in references:
            continue
        theirs = reference.row[metric]
        for row, per_user in others:
            row["against"] = reference.row["model"]
            row["gain"] = row[metric] / theirs - 1 if theirs else None
            row["p"] = statistics.paired(per_user, reference.per_user)
            tested.append(row)
    for row, corrected in zip(tested, statistics.holm([row["p"] for row in tested]), strict=True):
        row["p_holm"] = corrected


def _notes(table: Table, facts: list[Json]) -> list[str]:
    ways = {one["epoch_chosen"] for one in facts}
    notes = [f"Epoch {way}: {words}." for way, words in WAYS.items() if way in ways]
    notes += _help_notes(facts)
    if rising := dict.fromkeys(one["label"] for one in facts if one.get("at_limit")):
        notes.append(f"Best at the last epoch allowed, so perhaps still rising: {', '.join(rising)}.")
    if any(row["against"] for row in table.rows):
        reference = "the model as given" if table.study == "sensitivity" else "the first model"
        notes.append(
            f"Gain and p are for {table.metric} against {reference}: a paired t-test over users, on their "
            "means over seeds, with Holm's correction. ± is the standard deviation over seeds."
        )
    if table.study == "efficiency" and table.curves:
        users = min(one["curve_users"] for one in facts if "curve" in one)
        notes.append(
            f"Curves score the trained vectors alone on {users:,} test users or more. A model has converged "
            f"once its curve reaches {CONVERGED:.0%} of its own best. Total time includes any validation."
        )
    if sources := " ".join(row.get("source", "") for row in table.rows).strip():
        notes += [caveat for word, caveat in published.CAVEATS.items() if word in sources]
    if facts:
        notes.append(f"Run on {'; '.join(dict.fromkeys(one['hardware'] for one in facts))}.")
    if table.missing:
        notes.append(f"Not run: {'; '.join(table.missing)}.")
    return notes


def _help_notes(facts: list[Json]) -> list[str]:
    """Which rows had popularity and trend terms added to their own scores."""
    helped = dict.fromkeys(one["label"] for one in facts if one["settings"].get("blend"))
    terms = "popularity and trend terms and a power of each item's degree or length, fitted on validation"
    if not helped:
        return ["Help: no model has anything added to its own score."] if facts else []
    if all(one["label"] in helped for one in facts):
        return [f"Help: every model has the same {terms}."]
    return [f"HELP IS UNEQUAL, as the presets differ. Only these have {terms}: {', '.join(helped)}."]
