"""The parts that only count, against plain loops, and the simple rules that are made of them."""

import numpy as np
import pytest

import fuserec
from fuserec import Frequent, FuserecError, NextItem, Recent
from fuserec.models import popularity
from fuserec.models.popularity import Popularity, RecentPopularity, Trend
from fuserec.models.repeats import RepeatRate, Repeats
from fuserec.ranking import Recommender, Scorer
from fuserec.selection.signals import Signal
from fuserec.testing.logs import DAY, START, all_scores, planted, visits

EXPORT = visits(users=24, items=20, days=12)
EVENTS = {(row["user"], row["item"], row["time"], row["event"]) for row in EXPORT.to_pylist()}
DATA = fuserec.read(EXPORT)
END = max(time for _, _, time, _ in EVENTS)


def summed(amount, combine=np.add):
    """A users-by-items table of the events' amounts, in the log's own numbering."""
    table = np.zeros((len(DATA.users), len(DATA.items)))
    for user, item, time, kind in EVENTS:
        place = DATA.users.find([user])[0], DATA.items.find([item])[0]
        table[place] = combine(table[place], amount(user, time, kind))
    return table


COUNTS = summed(lambda *_: 1)
DEGREES = (COUNTS > 0).sum(0)


def centred_logs(values):
    return np.log(values) - DEGREES @ np.log(values) / DEGREES.sum()


def test_popularity_counts_users():
    np.testing.assert_allclose(Popularity().table(DATA), centred_logs(DEGREES), atol=1e-6)


def test_the_repeat_rate_is_events_for_each_user():
    wanted = centred_logs((COUNTS.sum(0) + 1) / (DEGREES + 1))
    np.testing.assert_allclose(RepeatRate().table(DATA), wanted, atol=1e-6)


@pytest.mark.parametrize("share", [0.02, 0.5])
def test_recent_popularity_fades_each_buyer_from_their_last_purchase(share):
    lifetime = share * (END - START)
    faded = summed(lambda _, time, kind: (kind == "purchase") * np.exp((time - END) / lifetime), max)
    wanted = centred_logs(faded.sum(0) + 0.5 + 0.01 * DEGREES / DEGREES.max())
    np.testing.assert_allclose(RecentPopularity(lifetime=share).table(DATA), wanted, atol=1e-5)


def test_the_trend_is_the_share_of_an_item_s_users_who_are_recent():
    latest = summed(lambda _, time, kind: time, max)
    times = np.sort(latest[latest > 0])
    recent = (latest >= times[int((1 - popularity.RECENT) * (len(times) - 1))]).sum(0)
    wanted = np.log((recent + 1) / (popularity.RECENT * DEGREES + 1))
    np.testing.assert_allclose(Trend().table(DATA), wanted, atol=1e-6)


def own_counts(weighting):
    def amount(user, time, kind):
        faded = weighting.decay ** ((END - time) // DAY) * np.exp(
            (time - END) / (weighting.lifetime or np.inf)
        )
        return faded * (weighting.kind in (None, kind))

    return np.log1p(summed(amount)) if weighting.form == "count" else summed(amount, max)


def test_each_term_of_own_history_is_the_user_s_faded_count():
    terms = Signal.of(Repeats(), DATA, Repeats().table(DATA)).terms("own").values()
    assert {term.weighting.kind for term in terms} == {None, "view", "purchase"}
    scorer = Scorer(len(DATA.items), own=Repeats().table(DATA))
    for term in terms:
        found = all_scores(Recommender(DATA, scorer.with_terms([term])))
        # Events that have faded to a thousandth are left out.
        np.testing.assert_allclose(found, own_counts(term.weighting), atol=3e-3, err_msg=str(term))


def log(**histories):
    """Each user's baskets, a day apart."""
    rows = (
        f"{user},{item},{START + day * DAY}\n"
        for user, baskets in histories.items()
        for day, basket in enumerate(baskets.split())
        for item in basket
    )
    return "user,item,time\n" + "".join(rows)


def listed(rec, user, k, **flags):
    return "".join(rec.recommend(user, k, **flags)["item_id"].to_pylist())


def test_frequent_lists_a_user_s_own_items_by_count_and_then_the_popular_ones(read):
    rec = Frequent().fit(read(log(ann="z zy zyx", bob="w v", cat="w")))
    assert listed(rec, "ann", 5, include_seen=True) == "zyxwv"
    assert (listed(rec, "ann", 5, only_seen=True), listed(rec, "ann", 5)) == ("zyx", "wv")


def test_recent_prefers_what_few_have_now_to_what_many_had(read):
    data = read(log(ann="a b z", bob="a b z", cat="a b", dan="a", eve="q"))
    assert listed(Recent(lifetime=0.05).fit(data), "eve", 1) == "z"
    assert listed(Recent(lifetime=100).fit(data), "eve", 3) == "abz"


def test_next_follows_only_the_last_basket(read):
    rec = NextItem().fit(read(log(ann="a z p", bob="a z p", cat="a y p", dan="q p", eve="q a")))
    assert listed(rec, "eve", 3) == "zyp"


@pytest.mark.parametrize(
    ("rule", "advice"), [(Recent, "recent .* no times"), (NextItem, "next .* --ordered")]
)
def test_a_rule_refuses_a_log_that_lacks_what_it_needs(rule, advice):
    with pytest.raises(FuserecError, match=advice):
        rule().fit(planted())


def test_an_order_with_no_times_serves_next_but_not_recent(read):
    data = read("user,item\nann,a\nann,z\nbob,y\ncat,y\ndan,a\n", ordered=True)
    assert listed(NextItem().fit(data), "dan", 2) == "zy"
    with pytest.raises(FuserecError, match="no times"):
        Recent().fit(data)
