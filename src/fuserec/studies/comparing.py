"""Plan the runs, make those that the folder lacks, and write the tables."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from fuserec import progress
from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.evaluation import Holdout
from fuserec.evaluation.figures import check_scorable
from fuserec.io.escaping import printable
from fuserec.studies import designs, foreign
from fuserec.studies.entries import Entry, Models, check_labels, entries
from fuserec.studies.folder import Folder, Json, Plan, PlannedEntry, SplitRecord, key_of
from fuserec.studies.protocol import Protocol
from fuserec.studies.published import method_of
from fuserec.studies.tables import Table, every_run, tabulate, write_csv


class _Job(NamedTuple):
    entry: Entry
    seed: int


def compare(
    data: Any,
    test: Any = None,
    *,
    models: Models = (),
    lists: Any = None,
    list_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Table:
    """Fit several models on one split with several seeds, and test each against the first.

    Args:
        data: The training log, or anything that `read` takes. With no `test`, it is split.
        test: The held-out log, in the same forms.
        models: Model objects, or text such as "hfgcl,sgl:augmentation=nd,epochs=10". A mapping gives labels.
        lists: What other systems listed, from the same training log: a file or table as for `evaluate_lists`,
            several, or a mapping from labels. These rows come first. They need `test`.
        list_options: The fields of `ListOptions`, which say how to read `lists`.
        **options: Those of `Protocol`.
    """
    protocol = Protocol(**options)
    given = entries(models, protocol.preset, protocol.choose_epoch, protocol.settings)
    systems = foreign.systems(lists, list_options or {})
    if systems and test is None:
        raise FuserecError(
            "Lists need the test log that was kept from their system: give --test, or a folder that "
            "`fuserec split` made. A split that is made now would test them on events that they have seen."
        )
    return _run_study("compare", lambda train: given, data, test, protocol, systems)


def study(
    name: str,
    data: Any,
    test: Any = None,
    *,
    models: Models | None = None,
    vary: designs.Grid | None = None,
    **options: Any,
) -> Table:
    """Run one of the paper's studies, by default under its preset.

    Args:
        name: overall, ablation, efficiency, sparsity or sensitivity.
        data: The training log, or anything that `read` takes. With no `test`, it is split.
        test: The held-out log, in the same forms.
        models: In place of the paper's. Ablation and sensitivity vary the first.
        vary: For sensitivity, the values of each setting, in place of those of τ, λ1, h and α.
        **options: Those of `Protocol`.
    """
    designs.check_name(name)
    if name != "sensitivity" and vary:
        raise FuserecError(f"Only the sensitivity study varies settings, and {name} does not.")
    # No published number of epochs suits an ablation: without its contrastive loss, HFGCL needs hundreds.
    usual: Json = {"preset": "paper", "choose_epoch": "validation" if name == "ablation" else "fixed"}
    protocol = Protocol(**usual | options)
    given = entries(models or designs.MODELS[name], protocol.preset, protocol.choose_epoch, protocol.settings)

    def design(train: Interactions) -> list[Entry]:
        if name == "sensitivity":
            return designs.sensitivity(given, vary, train.warm)
        return designs.ablation(given) if name == "ablation" else given

    return _run_study(name, design, data, test, protocol)


def report(output: Path | str) -> list[Table]:
    """Write a folder's tables, plots and report again from its stored runs, with no data and no training.

    Args:
        output: What `compare` or `study` wrote, finished or not.
    """
    folder = Folder(Path(output))
    tables = _write_tables(folder, folder.plans())
    _page_writer()(folder, tables)
    return tables


def _run_study(
    name: str,
    design: Callable[[Interactions], list[Entry]],
    data: Any,
    test: Any,
    protocol: Protocol,
    systems: Sequence[foreign.System] = (),
) -> Table:
    train, test, split = protocol.divide(data, test)
    holdout = Holdout.of(train, test, protocol.scope)
    designed = design(train)
    check_labels([system.label for system in systems] + [entry.shown for entry in designed])
    check_scorable(holdout)
    scored = [system.scored(train, test, holdout, protocol.ks) for system in systems]
    planned = [_planned(entry, train, split, protocol) for entry in designed]
    plan = Plan(
        study=name,
        title=protocol.title or name,
        ks=list(map(int, protocol.ks)),
        entries=[one.row for one in scored] + planned,
        include_seen=protocol.include_seen,
    )
    # Seed by seed, so that a study that is cut short has every model once before any twice.
    jobs: dict[str, _Job] = {}
    for seed in protocol.seed_list:
        for entry, row in zip(designed, planned, strict=True):
            jobs.setdefault(row["runs"][str(seed)], _Job(entry, seed))
    with TemporaryDirectory() if protocol.output is None else nullcontext(protocol.output) as place:
        folder = Folder.for_split(Path(place), split)
        for one in scored:
            folder.save(one.key, one.result)
        _run_missing(folder, plan, jobs, train, test, protocol)
        if protocol.output is None or not protocol.report:
            return _write_tables(folder, [plan])[0]
        tables = _write_tables(folder, folder.plans())
        try:
            _page_writer()(folder, tables)
        except FuserecError as error:
            progress.say(f"{error} The results are stored, and `fuserec report` will then write it.")
        return next(table for table in tables if table.title == plan["title"])


def _planned(entry: Entry, train: Interactions, split: SplitRecord, protocol: Protocol) -> PlannedEntry:
    identity = entry.identity(train)
    identity |= {"depth": protocol.depth, "device": protocol.device, "kernels": protocol.kernels}
    identity |= {"train": split["train"], "test": split["test"], "events": train.warm.events.fingerprint}
    identity |= {"include_seen": protocol.include_seen}
    runs = {str(seed): key_of(identity | {"seed": seed}) for seed in protocol.seed_list}
    method = method_of(entry.model)
    return PlannedEntry(label=entry.shown, group=entry.group, value=entry.value, method=method, runs=runs)


def _run_missing(
    folder: Folder,
    plan: Plan,
    jobs: dict[str, _Job],
    train: Interactions,
    test: Interactions,
    protocol: Protocol,
) -> None:
    missing = [key for key in jobs if folder.load(key) is None]
    if not missing:
        folder.save_plan(plan)
        return
    from torch import OutOfMemoryError

    from fuserec.studies.running import Runner

    runner = Runner(train, test, protocol.scope, protocol.depth, protocol.device, protocol.kernels)
    folder.save_plan(plan)
    for number, key in enumerate(missing, len(jobs) - len(missing) + 1):
        entry, seed = jobs[key]
        what = printable(f"[{number}/{len(jobs)}] {entry.shown}, seed {seed}")
        try:
            result = runner(entry, seed)
        except Exception as error:  # which the other runs need not share
            expected = isinstance(error, FuserecError | MemoryError | OutOfMemoryError)
            progress.say(f"{what} failed: {error if expected else traceback.format_exc()}")
            continue
        folder.save(key, result._replace(facts=result.facts | {"depth": protocol.depth}))
        score = result.hits.scores([20])["ndcg@20"].mean()
        progress.say(f"{what}: ndcg@20 {score:.4f} in {result.facts['seconds']:.1f} s")


def _write_tables(folder: Folder, plans: list[Plan]) -> list[Table]:
    tables = [tabulate(folder, plan) for plan in plans]
    for table in tables:
        write_csv(table.rows, folder.path / f"{table.title}.csv")
        if table.study == "efficiency":
            write_csv(_curve_rows(table), folder.path / f"{table.title}.curves.csv")
    ks = sorted({k for table in tables for k in table.ks})
    write_csv(every_run(folder, ks), folder.path / "runs.csv")
    return tables


def _curve_rows(table: Table) -> list[Json]:
    return [
        {"model": label, "epoch": epoch, "seconds": seconds, "ndcg@20": score}
        for label, curve in table.curves.items()
        for epoch, seconds, score in curve
    ]


def _page_writer() -> Callable[[Folder, list[Table]], None]:
    try:
        from fuserec.studies.page import write_page
    except ModuleNotFoundError as error:
        raise FuserecError(
            f"The report needs {error.name}. Install fuserec with its `report` extra."
        ) from None
    return write_page
