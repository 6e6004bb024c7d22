"""From stored runs to a study's table."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from fuserec.arrays import Mask
from fuserec.evaluation.figures import summarise
from fuserec.evaluation.metrics import PerUser
from fuserec.io import results
from fuserec.studies import published, statistics
from fuserec.studies.folder import Folder, Json, Plan, PlannedEntry, Result
from fuserec.studies.notes import CONVERGED, help_of, notes
from fuserec.studies.standings import Scored, add_gains, verdict

COSTS = (
    "epochs",
    "epoch_seconds",
    "converge_seconds",
    "training_seconds",
    "seconds",
    "memory_mb",
    "gpu_memory_mb",
)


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
    verdict: str = ""
    """Which row is best, and whether its lead is significant."""


def tabulate(folder: Folder, plan: Plan) -> Table:
    """The table of one study's `plan`, from whichever of its runs the `folder` holds."""
    finished, missing = [], []
    for entry in plan["entries"]:
        found = {seed: folder.load(key) for seed, key in entry["runs"].items()}
        missing += [f"{entry['label']}, seed {seed}" for seed, run in found.items() if run is None]
        if runs := [run for run in found.values() if run is not None]:
            finished.append((entry, runs))
    facts = [run.facts | {"label": entry["label"]} for entry, runs in finished for run in runs]
    table = Table(plan["study"], plan["title"], plan["ks"], _tested(plan["ks"], facts), missing=missing)
    figures = published.FIGURES.get(folder.split["benchmark"] or "", {})
    if table.study in ("sparsity", "sensitivity") or 20 not in table.ks:
        figures = {}
    groups: dict[str, list[Scored]] = {}
    for entry, runs in finished:
        if "curve" in runs[0].facts:
            table.curves[entry["label"]] = runs[0].facts["curve"]
        members = {entry["group"]: _everyone(runs)}
        if table.study == "sparsity":
            members = statistics.sparsity_groups(runs[0].hits.degrees)
        for group, users in members.items():
            row, per_user = _row(runs, users, table)
            row = {"model": entry["label"], "group": group, "value": entry["value"]} | row
            if figure := figures.get(entry["method"]):
                row |= {"published_recall@20": figure.recall, "published_ndcg@20": figure.ndcg}
                row |= {"over_published": row["ndcg@20"] / figure.ndcg - 1, "source": figure.source}
            groups.setdefault(group, []).append(Scored(row, per_user))
    add_gains(list(groups.values()))
    for scored in groups.values():
        table.rows.extend(sorted((one.row for one in scored), key=lambda row: row["value"] or 0))
    table.notes.extend(notes(table, facts))
    return replace(table, verdict=verdict(_contestants(finished, table), table.metric))


def _tested(ks: list[int], facts: list[Json]) -> str:
    """NDCG@20 if that was asked for. Another system is tested only as deep as its lists go."""
    depth = min((one["longest"] for one in facts if "longest" in one), default=max(ks))
    ks = [k for k in ks if k <= depth]
    return f"ndcg@{20 if 20 in ks else max(ks)}"


def _contestants(finished: list[tuple[PlannedEntry, list[Result]]], table: Table) -> dict[str, PerUser]:
    """Each row's scores over all users. Where several settings are varied, the model as given counts once."""
    found: dict[str, PerUser] = {}
    varied = set()
    for entry, runs in finished:
        keys = tuple(entry["runs"].values())
        if keys not in varied:
            found[entry["label"]] = np.mean([run.hits.scores(table.ks)[table.metric] for run in runs], axis=0)
        if entry["group"]:
            varied.add(keys)
    return found


def _everyone(runs: list[Result]) -> Mask:
    return np.ones(len(runs[0].hits.relevant), bool)


def every_run(folder: Folder, ks: list[int]) -> list[Json]:
    """A row for each run in `folder`, whether or not a study still shows it, with its scores at `ks`."""
    rows = []
    for key in folder.run_keys():
        run = folder.load(key)
        assert run is not None
        scores = run.hits.scores([k for k in ks if k <= run.facts["depth"]])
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


def _costs(run: Result) -> Json:
    costs = {name: run.facts.get(name) for name in COSTS}
    if curve := run.facts.get("curve"):
        enough = CONVERGED * max(score for *_, score in curve)
        costs["converge_seconds"] = next(seconds for _, seconds, score in curve if score >= enough)
    return costs


def _row(runs: list[Result], users: Mask, table: Table) -> Scored:
    """The means over seeds."""
    first = runs[0].facts
    scores = [run.hits.scores(table.ks) for run in runs]
    costs = [_costs(run) for run in runs]
    row: Json = {"preset": first["settings"]["preset"], "epoch_chosen": first["epoch_chosen"]}
    row["help"] = help_of(first)
    row |= {"seeds": len(runs), "users": int(users.sum())}
    for name in scores[0]:
        means = [one[name][users].mean() for one in scores]
        row[name] = float(np.mean(means))
        row[f"{name}_sd"] = float(np.std(means, ddof=1)) if len(runs) > 1 else None
    row |= dict.fromkeys(("against", "gain", "gain_low", "gain_high", "p", "p_holm"))
    for name in COSTS:
        known = [one[name] for one in costs if one[name] is not None]
        row[name] = float(np.mean(known)) if known else None
    row["hardware"] = "; ".join(dict.fromkeys(run.facts["hardware"] for run in runs))
    per_user = np.mean([one[table.metric][users] for one in scores], axis=0)
    return Scored(row | _details(runs, users, per_user, table), per_user)


def _details(runs: list[Result], users: Mask, per_user: PerUser, table: Table) -> Json:
    """The tested metric's interval, and its means for light and heavy users and on new items."""
    details = summarise({table.metric: per_user}, runs[0].hits.degrees[users])
    del details[table.metric]
    theirs = users[runs[0].hits.new_relevant > 0]
    if theirs.any() and all(run.hits.new_relevant.any() for run in runs):
        means = [run.hits.new_scores(table.ks)[table.metric][theirs].mean() for run in runs]
        details[f"{table.metric}_new_items"] = float(np.mean(means))
        details["new_item_pairs"] = int(runs[0].hits.new_relevant[users].sum())
    return details
