"""All that validation chooses for an ensemble: the parts and their settings, then weights, then trees."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from fuserec.data import Interactions
from fuserec.ranking import Scope, Scorer
from fuserec.ranking.histories import ListName
from fuserec.ranking.info import ListSummary, ValidationSummary
from fuserec.ranking.trees import Trees
from fuserec.selection.blend import Blend
from fuserec.selection.forward import ForwardSelection
from fuserec.selection.lists import fit_lists
from fuserec.selection.mixing import Blended
from fuserec.selection.part import Part
from fuserec.selection.signals import Signals
from fuserec.selection.trees import fit_trees
from fuserec.selection.validation import Validation
from fuserec.training.run import Run

SCORES_A_CHECK = 6e8
SCORES_FOR_TREES = 4 * SCORES_A_CHECK
CHECKS_A_STAGE = 8  # with less time to spare than these take, a further stage of fitting is left out


class Selection(NamedTuple):
    parts: dict[str, Part]
    blend: Blend
    trees: dict[ListName, Trees | None]
    summary: ValidationSummary
    signals: Signals
    """What the parts learned for the validation."""
    spare_seconds: float


class EnsembleSearch(NamedTuple):
    """What is open to choice."""

    name: str
    """The model's, which its scores go under."""
    parts: Mapping[str, Part]
    """In the order to try them."""
    given: Mapping[str, set[str]]
    """For each part, the settings to leave alone."""
    blend: Blend
    """With weights, these are kept and only the parts' settings are chosen."""
    tries_trees: bool
    served: Callable[[Signals, Blend], Mapping[ListName, Scorer]]
    """Makes the first stage just as it will be served, which is what trees must learn from."""
    full_size_on: Interactions | None
    """The log for which the parts grow from the size of a trial to that of a last fit, if they are to."""

    def select(self, validation: Validation, run: Run) -> Selection:
        sample = validation.sample(SCORES_A_CHECK)
        search = ForwardSelection(sample, run, self.blend)
        mixture = search.select(self.parts, self.given)
        alone = {name: one.score for name, one in search.alone.items()}
        summary = sample.summary(**{self.name: mixture.score}, **alone)

        blend = self.blend
        trees: dict[ListName, Trees | None] = {}
        if search.fits_weights:
            blend, lists = self._fit_lists(search)
            summary["lists"] = lists
            summary["scores"][self.name] = lists[sample.holdout.scope]["scores"][self.name]
            if self.tries_trees:
                trees = _fit_trees(self.served(mixture.signals, blend), validation, search, lists)

        kept = {name: trial.part for name, trial in mixture.trials.items() if name in blend.parts}
        parts, chosen = self._for_last_fit(kept)
        summary["chosen"] = ["blend", *chosen] if search.fits_weights else chosen
        return Selection(parts, blend, trees, summary, mixture.signals, search.spare_seconds)

    def _fit_lists(self, search: ForwardSelection) -> tuple[Blend, dict[Scope, ListSummary]]:
        mixture = search.mixture
        passes = 2 if search.has_time_for(CHECKS_A_STAGE) else 0
        first = Blended(mixture.score, mixture.blend)
        return fit_lists(mixture.signals, search.validation, first, passes, self.name)

    def _for_last_fit(self, kept: Mapping[str, Part]) -> tuple[dict[str, Part], list[str]]:
        """The parts at their last size, and the settings that were chosen here, as "ridge.penalty"."""
        parts, chosen = {}, []
        for name, part in kept.items():
            given = self.given[name]
            data = self.full_size_on
            size = {} if data is None else part.size_for("fit", part.learnable(data))
            parts[name] = part.with_settings(**{key: size[key] for key in size if key not in given})
            chosen += [f"{name}.{key}" for key in (*part.ladders, *size) if key not in given]
        return parts, chosen


def _fit_trees(
    scorers: Mapping[ListName, Scorer],
    validation: Validation,
    search: ForwardSelection,
    summaries: dict[Scope, ListSummary],
) -> dict[ListName, Trees | None]:
    """For each list that there is time for. Its summary is told what they gained."""
    trees: dict[ListName, Trees | None] = {}
    for scope in validation.holdouts:
        if scope in scorers and search.has_time_for(CHECKS_A_STAGE):
            holdout = validation.sample(SCORES_FOR_TREES).holdouts[scope]
            found = fit_trees(scorers[scope], holdout, search.run.seed, search.spare_seconds / 2)
            if found is not None:
                trees[scope], summaries[scope]["trees"] = found
    return trees
