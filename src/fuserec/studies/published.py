"""Published Recall@20 and NDCG@20 on the known benchmarks, by the source that they were read from."""

from typing import NamedTuple

from fuserec.models import HFGCL, SGL, Model
from fuserec.models.hfgcl import ABLATIONS

BARS, SELFREC = "BARS leaderboard", "SELFRec README"
ON_HFGCL, ON_MIXREC = "notes on arXiv 2407.19692v5", "notes on arXiv 2501.13579"
ON_SGL, ON_SIMGCL = "notes on arXiv 2010.10783", "notes on arXiv 2112.08679"
ON_NESCL, ON_LIGHTCCF = "notes on arXiv 2402.11523", "a reproduction quoting LightCCF's Table 5"
GUESSED = f"{ON_HFGCL}; row is a guess"
CAVEATS = {
    "": "Most published figures for trained models are those of the epoch that was best on the test data.",
    "notes": "A source called notes is a third party's notes on that paper, and not the paper itself.",
    "guess": "Which of HFGCL's published ablation figures belongs to which row is a guess.",
}


class Figure(NamedTuple):
    recall: float
    ndcg: float
    source: str


FIGURES = {
    "yelp2018": {
        "hfgcl": Figure(0.0752, 0.0624, ON_HFGCL),
        "hfgcl w/o high": Figure(0.0704, 0.0581, GUESSED),
        "hfgcl w/o GCN": Figure(0.0722, 0.0595, GUESSED),
        "hfgcl w/o view": Figure(0.0569, 0.0471, GUESSED),
        "hfgcl w/o CL": Figure(0.0570, 0.0457, GUESSED),
        "mf": Figure(0.0576, 0.0468, BARS),
        "lightgcn": Figure(0.0639, 0.0525, SELFREC),
        "sgl ed": Figure(0.0675, 0.0555, BARS),
        "sgl nd": Figure(0.0644, 0.0528, ON_SGL),
        "sgl rw": Figure(0.0667, 0.0547, ON_SGL),
        "simgcl": Figure(0.0721, 0.0601, SELFREC),
        "xsimgcl": Figure(0.0723, 0.0604, SELFREC),
        "ncl": Figure(0.0670, 0.0562, SELFREC),
        "vgcl": Figure(0.0715, 0.0587, ON_HFGCL),
        "bigcf": Figure(0.0729, 0.0602, ON_MIXREC),
        "itemknn": Figure(0.0639, 0.0531, BARS),
        "ease": Figure(0.0657, 0.0552, BARS),
    },
    "amazon-book": {
        "hfgcl": Figure(0.0566, 0.0458, ON_HFGCL),
        "mf": Figure(0.0338, 0.0261, BARS),
        "lightgcn": Figure(0.0411, 0.0318, BARS),
        "sgl ed": Figure(0.0478, 0.0379, BARS),
        "sgl nd": Figure(0.0440, 0.0346, ON_SGL),
        "sgl rw": Figure(0.0457, 0.0356, ON_SGL),
        "simgcl": Figure(0.0515, 0.0414, ON_SIMGCL),
        "ncl": Figure(0.0481, 0.0373, ON_HFGCL),
        "vgcl": Figure(0.0515, 0.0410, ON_HFGCL),
        "bigcf": Figure(0.0500, 0.0398, ON_MIXREC),
        "itemknn": Figure(0.0736, 0.0606, BARS),
        "ease": Figure(0.0710, 0.0567, BARS),
    },
    "gowalla": {
        "mf": Figure(0.1627, 0.1378, BARS),
        "lightgcn": Figure(0.1820, 0.1547, BARS),
        "sgl ed": Figure(0.1787, 0.1510, ON_NESCL),
        "itemknn": Figure(0.1570, 0.1214, BARS),
        "ease": Figure(0.1765, 0.1467, BARS),
    },
    "tmall": {
        "hfgcl": Figure(0.0911, 0.0697, ON_HFGCL),
        "lightgcn": Figure(0.0711, 0.0530, ON_MIXREC),
        "sgl ed": Figure(0.0738, 0.0556, ON_MIXREC),
        "simgcl": Figure(0.0884, 0.0674, ON_MIXREC),
        "ncl": Figure(0.0750, 0.0553, ON_HFGCL),
        "vgcl": Figure(0.0880, 0.0670, ON_MIXREC),
        "bigcf": Figure(0.0876, 0.0664, ON_MIXREC),
    },
    "douban-book": {
        "lightgcn": Figure(0.1504, 0.1404, ON_MIXREC),
        "sgl ed": Figure(0.1633, 0.1585, ON_MIXREC),
        "simgcl": Figure(0.1728, 0.1671, ON_MIXREC),
        "vgcl": Figure(0.1733, 0.1689, ON_MIXREC),
        "bigcf": Figure(0.1741, 0.1682, ON_MIXREC),
        "lightccf": Figure(0.1877, 0.1857, ON_LIGHTCCF),
    },
}


def method_of(model: Model) -> str:
    """The name under which `model`'s figures are listed. An outside model has none, whatever it inherits."""
    if not type(model).__module__.startswith("fuserec."):
        return ""
    if isinstance(model, SGL):
        return f"sgl {model.augmentation}"
    if isinstance(model, HFGCL):
        settings = model.model_dump().items()
        if fitting := [name for name, changes in ABLATIONS.items() if changes.items() <= settings]:
            return f"hfgcl {max(fitting, key=lambda name: len(ABLATIONS[name]))}"
    return model.name
