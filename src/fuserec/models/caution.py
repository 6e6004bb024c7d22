"""A blend that trusts a random validation only halfway.

Pairs held out at random sit among their closest neighbours, as later ones will not. On a large catalogue
that flatters the item-item parts, so a log with no times keeps near to fixed weights.
"""

import math

from fuserec.blending.blend import Blend, Term

START = Blend(ridge=Term(weight=0.5, target_power=-0.2), walk=Term(weight=0.15))
FIXED = "length_power", "source_power", "history_power"
USER_POWER = 0.9
COST = 0.06  # the most of the validation score that is given up for it


def halfway(blend: Blend) -> Blend:
    """With each item-item weight at the geometric mean of its own and the cautious one."""
    terms = {name: (blend.term(name), START.term(name).weight) for name in ("ridge", "walk")}
    return blend.with_settings(
        **{
            name: term.with_settings(weight=round(math.sqrt(term.weight * to), 4))
            for name, (term, to) in terms.items()
        }
    )
