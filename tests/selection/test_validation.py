from dataclasses import replace

import numpy as np

from fuserec.data import Events
from fuserec.datasets.synthetic import synthetic
from fuserec.selection.validation import SHARE, Validation
from fuserec.testing.logs import log_of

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
