"""`fuserec tune`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fuserec
from fuserec.cli.compare import Words
from fuserec.cli.fitting import NAMES, SettingFlags, build
from fuserec.cli.reading import Data, ReadOptions, read_data
from fuserec.training.run import Kernels


def tune(
    data: Data,
    /,
    *,
    output: Annotated[Path, Parameter(name=("-o", "--output"))] = Path("settings.json"),
    model: Annotated[str | None, Parameter(help=f"{NAMES}, or module:Class. By default, auto.")] = None,
    trials: int = 30,
    seconds: float | None = None,
    vary: Words = (),
    seed: int = 0,
    device: str = "auto",
    kernels: Kernels = "tuned",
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
        device: cpu, cuda, cuda:1 and so on, or auto for a GPU if there is one.
        kernels: tuned, float32 (tuned, with no bfloat16) or plain (ordinary PyTorch).
    """
    from fuserec.selection.tuning import described

    given, space = build(model, None, flags), dict(one.partition("=")[::2] for one in vary)
    best = fuserec.tune(
        read_data(data, options), given, trials=trials, seconds=seconds, vary=space, output=output,
        seed=seed, device=device, kernels=kernels,
    )  # fmt: skip
    counts, about = Counter(trial["outcome"] for trial in best.trials), best.validation
    scores = {"tuned": best.score, "as given": best.first_score, "popularity": about["scores"]["popularity"]}
    print(f"Trials of {best.name}: {', '.join(f'{count} {outcome}' for outcome, count in counts.items())}.")
    print(f"Best: {described(best.drawn)}")
    print(f"Validation {about['metric']} ({about['users']:,} users), which flatters the best of many trials:")
    print(*(f"  {name:<12}{score:.4f}" for name, score in scores.items()), sep="\n")
    print(f"Saved to {output}, for `fuserec train DATA --settings {output} -o MODEL`")
