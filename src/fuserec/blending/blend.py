"""The weights that make one score from up to three parts."""

from pydantic import Field

from fuserec.settings import Settings


class Blend(Settings):
    """For user u with n past items j, and item i with degree d, the score is

    vectors · cos(u, i) · ‖i‖^length_power
    + neighbours · d^target_power · Σ_j d_j^source_power · W[j, i] / n^history_power
    + popularity · log d + trend · log(the share of d that is recent)

    Lengths, degrees and n are relative to typical ones, and W is scaled so that a typical best score is 1.
    So weights found on part of a log suit all of it.
    """

    vectors: float = Field(1.0, ge=0)
    length_power: float = 1.0
    neighbours: float = Field(1.0, ge=0)
    source_power: float = 0.0
    target_power: float = 0.0
    history_power: float = 0.5
    popularity: float = 0.0
    trend: float = 0.0
