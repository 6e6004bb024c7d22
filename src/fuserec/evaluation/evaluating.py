"""Score a model, or lists that another system made, on held-out events."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from fuserec.arrays import Ints, Mask, Rows
from fuserec.data import Events, Ids, Interactions
from fuserec.data.arrow import text_array
from fuserec.errors import FuserecError
from fuserec.evaluation.figures import Figures, Source, check_scorable, measure, measure_among_new
from fuserec.evaluation.foreign import ForeignLists
from fuserec.evaluation.holdout import Holdout
from fuserec.io.reading import as_log
from fuserec.ranking import Recommender
from fuserec.ranking.constraints import Constraints
from fuserec.ranking.filters import scope_of


def evaluate(
    rec: Recommender,
    test: Interactions | Any,
    k: int | Iterable[int] = (10, 20),
    *,
    include_seen: bool = False,
    histories: Interactions | Any = None,
) -> Figures:
    """Mean recall, NDCG, precision, hit rate, MAP and MRR, and catalogue coverage, as "ndcg@20" and so on.

    The whole catalogue competes. Each mean has a 95% interval, from "ndcg@20_low" to "ndcg@20_high", and
    values for some users or items alone: "ndcg@20_light", "_heavy", "_new_items" and "_among_new".
    Also counted: `users` who were scored, `unknown_users` who could not be, `unknown_items`, which count as
    misses, and `seen_pairs`, which were in training too and are left out.

    Args:
        rec: The model.
        test: The held-out log, or anything that `read` takes. That is read as the model's own log was.
        k: The length of the lists, or several lengths.
        include_seen: Score the list that includes seen items, so that repeats count.
        histories: A log of earlier events, as for `recommend_from_history`. Its users are scored, and no
            others, whether or not they were in training.
    """
    ks, data = _lengths(k), rec.data
    later = None if histories is None else as_log(histories, data.reading)
    holdout = Holdout.of(data, as_log(test, data.reading), scope_of(include_seen, False), later)
    trained = ~data.is_new
    figures = measure(holdout, _lists_of(rec, holdout, None), ks, trained)
    if figures["new_item_pairs"] and not trained.all():
        assert holdout.new_items is not None
        theirs = holdout.take(np.flatnonzero(holdout.new_items.sizes))
        figures |= measure_among_new(theirs, _lists_of(rec, theirs, ~trained), ks)
    return figures | holdout.counts


def evaluate_lists(
    lists: Any,
    test: Interactions | Any,
    k: int | Iterable[int] = (10, 20),
    *,
    train: Interactions | Any = None,
    include_seen: bool = False,
    **options: Any,
) -> Figures:
    """The figures of `evaluate`, for lists that any system made.

    A user with no list scores 0. A repeated, seen or unknown item keeps its place and is a miss. Each of
    these is counted: `users_without_list`, `short_lists`, `repeated_entries`, `seen_entries`,
    `unknown_entries` and `unscored_lists`.

    Args:
        lists: A file or table of user, item and any rank or score, or with a row for each user's list.
        test: The held-out log, or anything that `read` takes.
        k: The length of the lists, or several lengths.
        train: The log that the system learned from. With it, users and test items count exactly as in
            `evaluate`. Without it, every test user and test item counts.
        include_seen: Count repeats of a user's training items, which are otherwise left out of the test.
        **options: The fields of `ListOptions`, which say how to read `lists`.
    """
    ks = _lengths(k)
    log = None if train is None else as_log(train)
    test = as_log(test, None if log is None else log.reading)
    if log is None:
        log = Interactions(test.users, Ids(text_array([])), Events(Rows.empty(len(test.users))))
    holdout = Holdout.of(log, test, scope_of(include_seen, False))
    check_scorable(holdout)
    theirs = ForeignLists.read(lists, log, test, holdout, max(ks), **options)
    figures = measure(holdout, Source(theirs.lists, theirs.longest), ks, ~log.is_new)
    counts = {"users": len(holdout)} if train is None else holdout.counts
    return figures | counts | theirs.flaws


def _lengths(k: int | Iterable[int]) -> list[int]:
    ks = list(k) if isinstance(k, Iterable) else [k]
    if not ks or not all(isinstance(one, Integral) and 1 <= one < 2**31 for one in ks):
        raise FuserecError(f"Each k must be a whole number of at least 1, not {k!r}.")
    return ks


def _lists_of(rec: Recommender, holdout: Holdout, allowed: Mask | None) -> Source:
    def lists(rows: Ints, depth: int) -> Ints:
        return rec.rank(holdout.histories.take(rows), depth, holdout.scope, Constraints(allowed)).items

    return Source(lists, rec.scorer.size)
