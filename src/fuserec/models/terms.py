"""What is added to the tables of a model that is not an ensemble."""

from fuserec.data import Interactions
from fuserec.models.popularity import Popularity, Trend
from fuserec.ranking import Factors, Ranker, Scorer, Term
from fuserec.ranking.popularity import TIE_BREAK, popularity
from fuserec.selection.blend import Blend
from fuserec.selection.lists import validate_blend
from fuserec.selection.mixing import Blended
from fuserec.selection.signals import Signal, Signals
from fuserec.selection.validation import Validation

LENGTH_POWER = 0.5  # of vectors, until validation says otherwise


def validate(
    scorer: Scorer,
    validation: Validation,
    blend: Blend | None,
    start: Blend | None = None,
    ranker: Ranker | None = None,
) -> Blended:
    """The score of a model's tables with what will be added to them. The rest is as in `validate_blend`."""
    if blend is None:
        score = validation.score(with_tie_break(scorer, validation.train), ranker)
        return Blended(score, Blend())
    return validate_blend(with_popularity_terms(scorer, validation.train), validation, blend, start, ranker)


def with_popularity_terms(scorer: Scorer, data: Interactions) -> Signals:
    """The scorer's tables, and those of popularity and trend, for a blend to weigh."""
    signals = {}
    for name, table in scorer.tables.items():
        term = next(term for term in scorer.terms if term.table == name)
        power = LENGTH_POWER if isinstance(table, Factors) else 0.0
        signals[name] = Signal(data, table, {"": term.weighting}, term.reason, prior_power=power)
    for name, part in (("popularity", Popularity()), ("trend", Trend())):
        if part.suits(data):
            signals[name] = Signal.of(part, data, part.table(data))
    return signals


def with_tie_break(scorer: Scorer, data: Interactions) -> Scorer:
    """Items that no past item leads to all score 0. A trace of popularity orders them, where ids would."""
    if scorer.factors or scorer.bias is not None:
        return scorer
    extended = Scorer(scorer.size, **scorer.tables, popularity=popularity(data))
    return extended.with_terms([*scorer.terms, Term("popularity", weight=TIE_BREAK)])
