"""The page at `/`. Its whole state is in its address, so it needs no script."""

from typing import Any
from urllib.parse import urlencode

import numpy as np
import pyarrow.compute as pc
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel, Field

from fuserec.arrays import Ints
from fuserec.data import Interactions
from fuserec.data.arrow import to_numpy
from fuserec.serving.answers import Answers, Json
from fuserec.serving.schemas import ForOne, Text, Why

HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"}
SHOWN = 8  # items found, and users to try
_TEMPLATES = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)


class View(BaseModel):
    user: Text = ""
    basket: list[Text] = Field([], max_length=100)
    find: Text = ""

    def link(self, **changes: Any) -> str:
        state = {name: value for name, value in (self.model_dump() | changes).items() if value}
        return "?" + urlencode(state, doseq=True)


def render(answers: Answers, view: View) -> str:
    data, user = answers.rec.data, view.user or None
    basket = list(dict.fromkeys(answers.known(view.basket)))
    answer = answers.recommend(ForOne(user=user, history=[*view.basket]))
    for row in answer["items"]:
        why = Why(item=row["item_id"], user=user, history=[*basket])
        shares = [] if answer["fallback"] else answers.explain(why)["contributions"]
        row["reasons"] = [share for share in shares[:3] if share["contribution"] > 0]
    known = user is not None and data.users.find([user])[0] >= 0
    return _TEMPLATES.get_template("page.html").render(
        view=view.model_copy(update={"basket": basket}),
        model=answers.rec.info.get("model", "custom"),
        data=data,
        users=data.users.text[:SHOWN].to_pylist(),
        history=answers.rec.history(view.user).to_pylist() if known else [],
        basket=_described(data, data.items.find(basket)),
        found=_described(data, _search(data, view.find)),
        answer=answer,
    )


def _search(data: Interactions, words: str) -> Ints:
    """The most popular items whose id or title holds the words, after any whose id they are."""
    matches = np.zeros(len(data.items), bool)
    for texts in filter(None, (data.items.text, data.titles)):
        matches |= to_numpy(pc.match_substring(texts, words, ignore_case=True))
    found = np.flatnonzero(matches)
    return found[np.lexsort((-data.item_degrees[found], found != data.items.find([words])[0]))[:SHOWN]]


def _described(data: Interactions, items: Ints) -> list[Json]:
    return [
        {"item_id": data.items.text[item].as_py(), "title": data.titles and data.titles[item].as_py()}
        for item in items
    ]
