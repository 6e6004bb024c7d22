"""Each row against its reference, and the best row against the rest."""

from typing import NamedTuple

from fuserec.evaluation.metrics import PerUser
from fuserec.evaluation.statistics import interval
from fuserec.studies.folder import Json
from fuserec.studies.statistics import holm, paired

SIGNIFICANT = 0.05


class Scored(NamedTuple):
    row: Json
    per_user: PerUser
    """Each user's mean of the tested metric over the seeds."""


def add_gains(groups: list[list[Scored]]) -> None:
    """Test each row against the first of its group that has run. A table is one family of comparisons."""
    tested = []
    for reference, *others in groups:
        theirs = float(reference.per_user.mean())
        for row, per_user in others:
            row["against"] = reference.row["model"]
            row["p"] = paired(per_user, reference.per_user)
            if theirs:
                row["gain"] = float(per_user.mean()) / theirs - 1
                low, high = interval(per_user - reference.per_user, least=-1)
                row["gain_low"], row["gain_high"] = max(low / theirs, -1.0), high / theirs
            tested.append(row)
    for row, corrected in zip(tested, holm([row["p"] for row in tested]), strict=True):
        row["p_holm"] = corrected


def verdict(scores: dict[str, PerUser], metric: str) -> str:
    """Name the winner, and say whether its lead over every other row is significant.

    Args:
        scores: For each row's label, each user's value.
        metric: What those values are.
    """
    if not scores:
        return "No run has finished."
    means = {label: float(values.mean()) for label, values in scores.items()}
    best, *rivals = sorted(means, key=lambda label: -means[label])
    score = f"{metric} {means[best]:.4f}"
    if not rivals:
        return f"{best} has {score}, and there is no other row to compare it with."
    second = rivals[0]
    if means[best] - means[second] < 1e-12:
        return f"No winner: {best} and {second} tie, at {score}."
    margin = f"{means[best] / means[second] - 1:.1%} " if means[second] else ""
    lead = f"{best} is best, with {score}, {margin}above {second} ({means[second]:.4f})."
    chances = dict(zip(rivals, holm([paired(scores[best], scores[rival]) for rival in rivals]), strict=True))
    close = [f"{rival} (p {_equals(p)})" for rival, p in chances.items() if p >= SIGNIFICANT]
    if close:
        return f"{lead} The lead is not significant over {', '.join(close)}."
    whom = " over every other row" if len(rivals) > 1 else ""
    return f"{lead} The lead{whom} is significant (p {_equals(max(chances.values()))})."


def p_value(p: float) -> str:
    """`p` as a table shows it."""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _equals(p: float) -> str:
    shown = p_value(p)
    return shown.replace("<", "< ") if "<" in shown else f"= {shown}"
