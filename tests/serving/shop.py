"""A small model with titles, a catalogue, new items and carts, all of whose text holds markup."""

from dataclasses import replace

import pyarrow as pa

from fuserec.data.catalogue import Catalogue, Column
from fuserec.ranking import Pipeline
from tests.ranking.reference import case, log, titled

MARKUP = "\"'><img src=x>&a=#{{7}}"
ITEMS, NEW = 70, range(66, 70)
BRANDS = [f"{name} <b>&amp;</b>" for name in ("Acme", "Bolt", "Cobb")]


def user(number):
    return f"u{number}{MARKUP}"


def item(number):
    return f"i{number}{MARKUP}"


def title(number):
    words = {12: "RED HANGING HEART", 13: "Covered heart", 14: "Crème brûlée", 15: "W" * 150}
    return f"{words.get(number, 'Thing')} no.{number}. <script>document.write(1)</script>"


def _shop():
    plain = case("factors+bias+sparse", items=ITEMS, users=14)
    pairs = [(user(u), item(i)) for u, i in zip(*plain.seen.nonzero(), strict=True) if i not in NEW]
    columns = {
        "brand": Column("category", pa.array([BRANDS[n % 3] if n else None for n in range(ITEMS)])),
        "price": Column("number", pa.array([n + 0.5 for n in range(ITEMS)])),
        "<i>tags": Column("tags", pa.array([["<img>"] * (n % 2) for n in range(ITEMS)])),
    }
    everything = log([("u", item(n)) for n in range(ITEMS)]).items
    data = log(pairs, range(len(pairs))).with_catalogue(Catalogue(everything, columns))
    scorer = plain.rec.scorer
    pipelines = {"cart": Pipeline(scorer.with_terms(scorer.terms[1:])), "user cart": Pipeline(scorer)}
    return titled(replace(plain.rec, data=data, pipelines=pipelines), map(title, range(ITEMS)))


SHOP = _shop()
