"""The weights that make one score from several parts."""

from pydantic import Field

from fuserec.settings import Settings


class Term(Settings):
    """weight · d_i^target_power · Σ_j d_j^source_power · W[j, i], for item i, past items j and degrees d."""

    weight: float = Field(1.0, ge=0)
    source_power: float = 0.0
    target_power: float = 0.0


class Blend(Settings):
    """For user u with n past items, and item i with degree d, the score is

    cos(u, i) · ‖i‖^length_power + Σ item-item terms / n^history_power
    + popularity · log d + trend · log(the share of d that is recent)

    Lengths, degrees and n are relative to typical ones, and each W is scaled so that a typical best score
    is 1. So weights found on part of a log suit all of it.
    """

    length_power: float = 1.0
    popularity: float = 0.0
    trend: float = 0.0
    history_power: float = 0.5
    ridge: Term = Term()
    walk: Term = Term()

    def term(self, name: str) -> Term:
        return {"ridge": self.ridge, "walk": self.walk}[name]
