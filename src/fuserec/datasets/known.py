"""The public benchmarks: where they are, and how to tell one by its pairs."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from fuserec.data.interactions import Interactions

_LIGHTGCN = "kuandeng/LightGCN/b067ec05f16a24e0e1efe63cd82385f0c469af20/Data"
_LIGHTCCF = "ZzYUuuu/LightCCF/36dc7564bfaf2b4d65afae9a32425a4121f8922d/dataset"


class Benchmark(NamedTuple):
    credit: str
    folder: str
    """On GitHub, as owner/repository/commit/path."""
    blobs: tuple[str, str]
    """Git's ids for train.txt and test.txt."""
    users: int
    items: int
    pairs: int
    test_pairs: int
    fingerprints: tuple[str, str] | None = None
    """Of the training and the test pairs. Where none are recorded, the counts decide."""


BENCHMARKS = {
    "yelp2018": Benchmark(
        "Yelp Open Dataset, split by He et al. 2020",
        f"{_LIGHTGCN}/yelp2018",
        ("cda12361055ba448ae4bd1070f6000c16dea8f22", "30dfbc3437b27b74cb2970b435a5ec93ad9f2468"),
        31_668,
        38_048,
        1_237_259,
        324_147,
        ("3b068897ec3d4564", "86ed762ec7b95d0e"),
    ),
    "gowalla": Benchmark(
        "Cho, Myers and Leskovec 2011, split by He et al. 2020",
        f"{_LIGHTGCN}/gowalla",
        ("a27782bd7a1d4d0744148dc0460ea94da74763f2", "9ed5af4b5d21511f33740b4e22e3852f45671800"),
        29_858,
        40_981,
        810_128,
        217_242,
        ("fd393a677558c89b", "aac454ef3a220411"),
    ),
    "amazon-book": Benchmark(
        "He and McAuley 2016, split by He et al. 2020",
        f"{_LIGHTGCN}/amazon-book",
        ("6ef55159c5f1fd7f6d86eb9ff290d0cc2854ac99", "09e5da4e0bf46c751c4ba0f4375e414fd13512cd"),
        52_643,
        91_599,
        2_380_730,
        603_378,
    ),
    "tmall": Benchmark(
        "Tmall, split by Zhang et al. 2025",
        f"{_LIGHTCCF}/tmall",
        ("71183ce9da9fa3d0fb70621e59124465f257fd51", "70e6878a7618359cdef2a4d6cf9146b3bf4874d9"),
        47_939,
        41_390,
        2_309_512,
        309_877,
    ),
    "douban-book": Benchmark(
        "Douban, split by Zhang et al. 2025",
        f"{_LIGHTCCF}/douban-book",
        ("3c0a684eb19135c7745ac4d7261ba6bdfdaf6337", "dd6cd629c46606f87cc993c4d0f17e760425142c"),
        12_833,
        22_347,
        633_649,
        158_413,
        ("5e4e37d4f61a2f33", "ccc204b94d0990c1"),
    ),
}


def recognise(train: Interactions, test: Interactions | None = None) -> str | None:
    """The benchmark whose training pairs these are, and whose test pairs if those are given."""
    logs = [train] if test is None else [train, test]
    for name, known in BENCHMARKS.items():
        if (known.pairs, known.test_pairs)[: len(logs)] != tuple(map(len, logs)):
            continue
        if known.fingerprints:
            same = known.fingerprints[: len(logs)] == tuple(log.fingerprint for log in logs)
        else:  # a published count may include a few users and items that occur only in the test
            shares = len(train.users) / known.users, len(train.items) / known.items
            same = all(0.97 < share <= 1 for share in shares)
        if same:
            return name
    return None
