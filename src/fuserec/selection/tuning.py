"""`tune`: an Optuna search over a model's settings."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict

from fuserec import files, progress, registry
from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.io.reading import as_log
from fuserec.ranking.info import ValidationSummary
from fuserec.selection.trials import Model, try_out
from fuserec.selection.validation import METRIC, Validation
from fuserec.settings import Values
from fuserec.training.run import Run, seed_for

try:
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
    from optuna.trial import FrozenTrial, TrialState

    from fuserec.selection.space import Space, Vary, changed, space_of
except ModuleNotFoundError as error:
    raise FuserecError(f"Tuning needs {error.name}. Install fuserec with its `tune` extra.") from None

RANDOM_TRIALS = 6
PRUNER = optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=8, n_min_trials=2)
MOST_DRAWS_WASTED = 40  # in a row, on settings that were tried already or that do not go together


class TrialRecord(TypedDict):
    outcome: Literal["complete", "pruned", "failed"]
    score: float | None
    """The last that it reported."""
    settings: Values
    """Those that were drawn."""


@dataclass(frozen=True)
class Tuned:
    """The outcome of a search. Scores are on the validation data that guided it."""

    model: Model
    """With the best settings, ready to `fit`."""
    drawn: Values
    """Those of its settings that the search changed."""
    validation: ValidationSummary
    """How pairs were held out, and the scores of that model and of popularity."""
    score: float
    first_score: float
    """That of the model as it was given, which is always the first trial."""
    trials: list[TrialRecord]

    @property
    def name(self) -> str:
        """What `--model` takes."""
        kind = type(self.model)
        return kind.name if kind.__module__.startswith("fuserec.") else f"{kind.__module__}:{kind.__name__}"

    def save(self, path: Path) -> None:
        """Write the file that `train --settings` reads."""
        settings = self.model.model_dump(mode="json", exclude_unset=True)
        content = {"model": self.name, "settings": settings, "validation": self.validation}
        with files.replacing(path) as partial:
            partial.write_text(json.dumps(content, indent=1) + "\n")


def tune(
    data: Any,
    model: Model | str = "auto",
    *,
    trials: int = 30,
    seconds: float | None = None,
    vary: Vary | None = None,
    output: Path | str | None = None,
    seed: int = 0,
    device: str = "auto",
    kernels: Any = "tuned",
) -> Tuned:
    """Search for the settings that score best on a held-out tenth of the data.

    Args:
        data: The training log, or anything that `read` takes.
        model: A name or a model. Settings that it was given stay fixed.
        trials: How many in all, counting those of an earlier search that this one resumes.
        seconds: No trial but the first starts after this long.
        vary: In place of the usual space, each setting's values, or its range as "0.1..0.5".
        output: The settings file, which holds the best so far. The trials are kept beside it, for a resume.
        seed: Fixes the held-out part, the search and each training.
        device: cpu, cuda, cuda:1 and so on, or auto for a GPU if there is one.
        kernels: tuned, float32 (tuned, with no bfloat16) or plain (ordinary PyTorch).
    """
    run = Run(seed, device, kernels)
    if not isinstance(trials, int) or trials < 1 or not (seconds is None or seconds > 0):
        raise FuserecError("A search needs at least one trial, and any time limit must be above 0.")
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    model = registry.named(model)() if isinstance(model, str) else model
    path = None if output is None else Path(output)
    journal = None if path is None else _journal_for(path)
    data = as_log(data)
    space = space_of(model, data, vary)
    data = model.learnable(data)
    validation = Validation.of(data, seed)
    if validation is None:
        raise FuserecError("The log is too small to hold out a part for validation, so it cannot be tuned.")
    with _quietly():
        search = _Search(model, space, data, validation, run, journal)
        search.go_on(trials, deadline, path)
        return search.best()


class _Search:
    def __init__(
        self,
        model: Model,
        space: Space,
        data: Interactions,
        validation: Validation,
        run: Run,
        journal: Path | None,
    ) -> None:
        self._model = model
        self._space = space
        self._data = data
        self._validation = validation
        self._run = run
        self._study = optuna.create_study(
            storage=None if journal is None else _open_journal(journal),
            pruner=PRUNER,
            study_name=self._fingerprint(),
            direction="maximize",
            load_if_exists=True,
        )

    def _fingerprint(self) -> str:
        """Of all that decides a trial's score, so that only the very same search is resumed."""
        model, space = self._model, sorted(self._space.items())
        given = type(model), model.model_dump(), model.model_dump(exclude_unset=True), space
        logs = self._data.fingerprint, self._data.events.fingerprint, self._validation.train.fingerprint
        return hashlib.sha256(repr((given, *logs, int(self._run.seed))).encode()).hexdigest()[:16]

    def go_on(self, trials: int, deadline: float, output: Path | None) -> None:
        """Until there are this many trials, with the best so far always in the output."""
        if self.tried:
            progress.say(f"Resumed with {len(self.tried)} of {trials} trials made.")
        while True:
            if self.tried:
                if output:
                    self.best().save(output)
                if len(self.tried) >= trials or time.monotonic() > deadline:
                    return
            trial = self.draw()
            if trial is None:
                progress.say("The search ends early, since it finds no new settings to try.")
                return
            self.carry_out(trial, f"[{len(self.tried) + 1}/{trials}]")

    @property
    def tried(self) -> list[FrozenTrial]:
        return self._study.get_trials(False, (TrialState.COMPLETE, TrialState.PRUNED))

    def best(self) -> Tuned:
        best, tried = self._study.best_trial, self.tried
        drawn = best.params | best.user_attrs["chosen"]
        return Tuned(
            model=changed(self._model, drawn),
            drawn=drawn,
            validation=best.user_attrs["validation"],
            score=best.values[0],
            first_score=tried[0].values[0],
            trials=[
                TrialRecord(outcome=t.user_attrs["outcome"], score=t.value, settings=t.params) for t in tried
            ],
        )

    def draw(self) -> optuna.Trial | None:
        """A trial of valid settings that are new. The first changes none."""
        seen = [trial.params for trial in self.tried]
        if not seen:
            return self._study.ask()
        for draw in range(MOST_DRAWS_WASTED):
            # Seeded by the trial, so that a resumed search goes as an unbroken one would.
            # Where the sampler keeps to known or invalid settings, chance takes over.
            self._study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=RANDOM_TRIALS if draw < 3 else 1 << 30,
                seed=seed_for(self._run.seed, len(seen), draw) % 2**32,
                multivariate=False,
                constant_liar=False,
            )
            trial = self._study.ask(self._space)
            with suppress(FuserecError):
                if changed(self._model, trial.params) and trial.params not in seen:
                    return trial
            self._study.tell(trial, state=TrialState.FAIL)
        return None

    def carry_out(self, trial: optuna.Trial, number: str) -> None:
        began = time.monotonic()
        checks = itertools.count()
        score = None

        def report(score: float) -> None:
            trial.report(score, next(checks))
            if trial.should_prune():
                raise optuna.TrialPruned

        model = changed(self._model, trial.params)
        try:
            summary, chosen = try_out(model, self._data, self._validation, self._run, report)
            trial.set_user_attr("validation", summary)
            trial.set_user_attr("chosen", chosen)
            outcome, score = "complete", summary["scores"][model.name]
            words = f"{METRIC} {score:.4f}"
        except optuna.TrialPruned:
            outcome = words = "pruned"
        except FuserecError as error:
            if not trial.params:  # the fault is not in anything that was drawn
                raise
            outcome, words = "failed", f"failed ({error})"
        trial.set_user_attr("outcome", outcome)
        # A failure counts as pruned, because the sampler learns to avoid those and ignores the failed.
        self._study.tell(trial, score, TrialState.PRUNED if score is None else TrialState.COMPLETE)
        progress.say(f"{number} {words} in {time.monotonic() - began:.1f} s: {described(trial.params)}")


def described(settings: Values) -> str:
    words = (f"{name} {v:.3g}" if isinstance(v, float) else f"{name} {v}" for name, v in settings.items())
    return ", ".join(words) or "the settings as given"


def _journal_for(path: Path) -> Path:
    if path.suffix != ".json":
        raise FuserecError(f"The name of a settings file ends in .json, and {path} does not.")
    journal = path.with_suffix(".trials.jsonl")
    if path.exists() and not journal.exists():
        raise FuserecError(f"{path} exists, with no trials beside it. Remove it, or choose another name.")
    files.check_writable(path.parent)
    return journal


def _open_journal(journal: Path) -> JournalStorage:
    journal.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = JournalFileOpenLock(str(journal))  # the default lock needs symbolic links
        return JournalStorage(JournalFileBackend(str(journal), lock))
    except (ValueError, KeyError, TypeError, AssertionError):
        raise FuserecError(f"{journal} is damaged. Delete it to start the search again.") from None


@contextmanager
def _quietly() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)
