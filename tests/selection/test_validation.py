from dataclasses import replace

import numpy as np

import fuserec
from fuserec.data import Events
from fuserec.datasets.synthetic import synthetic
from fuserec.selection.validation import AMPLE_USERS, SHARE, WIDER_SHARE, Validation
from fuserec.testing.logs import log_of, visits

DATA = synthetic(300, 150, 6000)


def timed(times):
    return replace(
        DATA, events=Events.from_columns(len(DATA.users), DATA.pairs.owners(), DATA.pairs.indices, times)
    )


def test_validation_goes_by_time_where_it_can():
    by_time = Validation.of(timed(np.random.default_rng(0).permutation(len(DATA))), 0)
    assert by_time.by == "time" and by_time.train.times.max() < (1 - SHARE) * len(DATA)
    # Where each user comes once and never returns, the latest tenth has nobody to score.
    assert Validation.of(timed(np.arange(len(DATA))), 0).by == "last"
    assert Validation.of(DATA, 0).by == Validation.of(timed(np.zeros(len(DATA), int)), 0).by == "random"
    assert Validation.of(log_of(np.ones((10, 10))), 0) is None


def test_a_thin_latest_tenth_is_widened_unless_the_log_has_kinds():
    few, many = visits(users=AMPLE_USERS - 1), visits(users=5 * AMPLE_USERS)
    widened = Validation.of(fuserec.read(few, event="none"), 0)
    assert (widened.by, widened.share) == ("time", WIDER_SHARE)
    assert Validation.of(fuserec.read(few), 0).by == "last"
    ample = Validation.of(fuserec.read(many), 0)
    assert (ample.by, ample.share) == ("time", SHARE)


def test_an_ordered_log_is_validated_on_each_user_s_next_event():
    assert Validation.of(fuserec.read(visits(users=1000), event="none", ordered=True), 0).by == "last"
