"""What all the runs of a comparison share: the split, the seeds and the way of running."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from numbers import Integral
from pathlib import Path
from typing import Any

from fuserec.data import Interactions
from fuserec.data.splitting import SplitBy
from fuserec.datasets import known
from fuserec.errors import FuserecError
from fuserec.io.reading import as_log
from fuserec.io.times import DAY
from fuserec.ranking import Scope
from fuserec.ranking.filters import scope_of
from fuserec.studies.entries import ChooseEpoch
from fuserec.studies.folder import SplitRecord
from fuserec.training.run import Kernels, Run

TEST_SHARE = 0.2
LONGEST = 1000
DAYS_OF_1970 = 365 * DAY
HELD_OUT = {"random": "a random fifth, seed 0", "time": "the latest fifth", "last": "each user's last"}


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """The options of `compare` and `study`.

    Args:
        preset: paper or fast. A model that lacks it takes paper, or else none.
        choose_epoch: Under a preset: fixed, validation, or test, which is only for matching published tables.
        settings: For every model that has them.
        seeds: How many, counting from 0, or the seeds themselves.
        k: The lengths of the lists.
        split: With no test log, how a fifth of the data is held out: random, time or last.
        include_seen: Score the lists that include seen items, so that repeats count.
        device: cpu, cuda, cuda:1 and so on, or auto for a GPU if there is one.
        kernels: tuned, float32 (tuned, with no bfloat16) or plain (ordinary PyTorch).
        items: The catalogue, as in `read`. Only the models that can learn from one get it.
        data_name: What the report calls the data. By default, the names of its files.
        output: The folder for results. Runs that it already holds are not repeated.
        title: The name of the table and its files. An earlier table of that name is kept, with a number.
        report: Whether to write the HTML report and its plots.
    """

    preset: str | None = None
    choose_epoch: ChooseEpoch = "fixed"
    settings: Mapping[str, Any] = field(default_factory=dict)
    seeds: int | Sequence[int] = 3
    k: int | Sequence[int] = (10, 20)
    split: SplitBy = "random"
    include_seen: bool = False
    device: str = "auto"
    kernels: Kernels = "tuned"
    items: Any = None
    data_name: str | None = None
    output: Path | str | None = None
    title: str | None = None
    report: bool = True

    def __post_init__(self) -> None:
        if not self.ks or not all(isinstance(k, Integral) and 1 <= k <= LONGEST for k in self.ks):
            raise FuserecError(f"Each k must be a whole number from 1 to {LONGEST}, not {self.k!r}.")
        if not self.seed_list:
            raise FuserecError("At least one seed is needed.")
        if self.title is not None and (
            not re.fullmatch(r"\w[\w-]{0,79}", self.title) or self.title == "runs"
        ):
            raise FuserecError(f"A title is letters, digits, _ and -, other than runs, not {self.title!r}.")

    @property
    def ks(self) -> list[int]:
        """The distinct values of `k`, in rising order."""
        return sorted(set(self.k)) if isinstance(self.k, Iterable) else [self.k]

    @property
    def scope(self) -> Scope:
        """Which of a user's items compete."""
        return scope_of(self.include_seen, False)

    @property
    def depth(self) -> int:
        """How many ranks a run stores, so that a smaller k needs no new run."""
        return int(max(20, *self.ks))

    @property
    def seed_list(self) -> list[int]:
        """The distinct seeds that `seeds` stands for."""
        seeds = self.seeds if isinstance(self.seeds, Iterable) else range(self.seeds)
        return list(dict.fromkeys(int(Run(seed, kernels=self.kernels).seed) for seed in seeds))

    def divide(self, data: Any, test: Any) -> tuple[Interactions, Interactions, SplitRecord]:
        """The training log, the test log and their record.

        Args:
            data: The training log, or anything that `read` takes.
            test: The same for the test log, or None to hold out a part of `data`.
        """
        train, name = as_log(data, items=self.items), self.data_name or file_names([data, test])
        if test is None:
            train, test = train.split(TEST_SHARE, self.split, seed=0)
            how = f"{HELD_OUT[self.split]}, held out"
        else:
            test = as_log(test, like=train.reading).warm
            how = "given"
        events = train.warm  # so that runs with and without a catalogue can share a folder
        record = SplitRecord(
            train=events.fingerprint,
            test=test.fingerprint,
            split=how,
            users=len(train.users),
            items=len(events.items),
            train_pairs=len(train),
            test_pairs=len(test),
            benchmark=known.recognise(events, test),
            name=name,
            dates=_dates(train, test),
        )
        return train, test, record


def file_names(sources: Any) -> str | None:
    """The names of those `sources` that are files or folders, without the folders above them."""
    if isinstance(sources, str | os.PathLike):
        return "standard input" if sources in ("-", Path("-")) else Path(sources).absolute().name
    if not isinstance(sources, list | tuple):
        return None
    names = list(filter(None, map(file_names, sources)))
    return f"{names[0]} and {len(names) - 1} more" if len(names) > 2 else " and ".join(names) or None


def _dates(train: Interactions, test: Interactions) -> str | None:
    if min(train.end, test.end) < DAYS_OF_1970:  # no times, or a counter
        return None

    def days(log: Interactions) -> str:
        ends = (datetime.fromtimestamp(time // 10**9, UTC) for time in (log.end - log.span, log.end))
        return " to ".join(f"{end:%Y-%m-%d}" for end in ends)

    return f"Training events are from {days(train)}, and test events from {days(test)}."
