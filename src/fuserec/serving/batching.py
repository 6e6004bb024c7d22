"""Requests that arrive together share one pass over the items.

It runs on the event loop, because handing it to a thread and back takes about as long as the pass.
"""

import asyncio
from collections.abc import Hashable
from operator import attrgetter

from fuserec.serving.answers import Json
from fuserec.serving.live import LiveModel
from fuserec.serving.schemas import ForList

_all_but_user = attrgetter(*(name for name in ForList.model_fields if name != "user"))


class Batcher:
    """Gathers the requests that differ only in their user."""

    def __init__(self, model: LiveModel) -> None:
        self._model = model
        self._waiting: dict[Hashable, dict[asyncio.Future[Json], str]] = {}

    def recommend(self, question: ForList) -> asyncio.Future[Json]:
        """A user's list. A pass starts as soon as the loop has read the requests that are already in.

        Args:
            question: With any filters.
        """
        loop = asyncio.get_running_loop()
        shape = _all_but_user(question)
        if shape not in self._waiting:
            self._waiting[shape] = {}
            loop.call_soon(self._score, question)
        answer = loop.create_future()
        self._waiting[shape][answer] = question.user
        return answer

    def _score(self, question: ForList) -> None:
        asked = self._waiting.pop(_all_but_user(question))
        waiting = {answer: user for answer, user in asked.items() if not answer.cancelled()}
        try:
            batch = self._model.answers.batch(list(waiting.values()), question)
        except Exception as error:  # raised again in each request
            for answer in waiting:
                answer.set_exception(error)
        else:
            for answer, result in zip(waiting, batch["results"], strict=True):
                result["unknown_items"] = batch["unknown_items"]
                answer.set_result(result)
