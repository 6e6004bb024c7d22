"""`fuserec tune`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import fuserec
from fuserec.cli.fitting import ModelName, SettingFlags, build
from fuserec.cli.flags import KERNELS, OUTPUT, Device, Words, varied_settings
from fuserec.cli.inputs import protect
from fuserec.cli.reading import Data, ReadOptions, read_data
from fuserec.training.run import Kernels


def tune(
    data: Data,
    /,
    *,
    output: Annotated[Path, OUTPUT] = Path("settings.json"),
    model: ModelName = None,
    trials: int = 30,
    seconds: float | None = None,
    vary: Words = (),
    seed: int = 0,
    device: Device = "auto",
    kernels: Annotated[Kernels, KERNELS] = "tuned",
    flags: SettingFlags = SettingFlags(),
    options: ReadOptions = ReadOptions(),
) -> None:
    """Search for a model's best settings on a held-out tenth of DATA. Settings that are given stay fixed.

    Args:
        output: The settings file. The trials are kept beside it, and the same command resumes from them.
        trials: How many in all, counting those already made.
        seconds: No trial but the first starts after this long.
        vary: What to search in place of the usual settings, such as temperature=0.1..0.5 dim=32,64,128.
        seed: Fixes the held-out part, the search and each training.
    """
    from fuserec.selection.tuning import described

    if output.suffix == ".json":  # `tune` itself refuses any other name
        protect([*data, *options.files()], [output, output.with_suffix(".trials.jsonl")])
    start = build(model, None, flags)
    best = fuserec.tune(
        read_data(data, options),
        start,
        trials=trials,
        seconds=seconds,
        vary=varied_settings(vary),
        output=output,
        seed=seed,
        device=device,
        kernels=kernels,
    )
    outcomes = Counter(trial["outcome"] for trial in best.trials)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    about = best.validation
    scores = {"tuned": best.score, "as given": best.first_score, "popularity": about["scores"]["popularity"]}
    print(f"Trials of {best.name}: {counts}.")
    print(f"Best: {described(best.drawn)}")
    print(f"Validation {about['metric']} ({about['users']:,} users), which flatters the best of many trials:")
    for name, score in scores.items():
        print(f"  {name:<12}{score:.4f}")
    print(f"Saved to {output}, for `fuserec train DATA --settings {output} -o MODEL`")
