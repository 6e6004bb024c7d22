"""Requests that arrive together share one pass over the items.

It runs on the event loop, because handing it to a thread and back takes about as long as the pass.
"""

import asyncio
from typing import NamedTuple

from fuserec.serving.answers import Json
from fuserec.serving.live import LiveModel
from fuserec.serving.schemas import Filtered, ForList


class _Shape(NamedTuple):
    k: int
    include_seen: bool
    only_seen: bool


class Batcher:
    """Gathers the requests for lists with no filters."""

    def __init__(self, model: LiveModel) -> None:
        self._model = model
        self._waiting: dict[_Shape, dict[asyncio.Future[Json], str]] = {}

    def recommend(self, question: ForList) -> asyncio.Future[Json]:
        """A user's list. A pass starts as soon as the loop has read the requests that are already in.

        Args:
            question: Those that differ only in their user share a pass.
        """
        loop = asyncio.get_running_loop()
        shape = _Shape(question.k, question.include_seen, question.only_seen)
        if shape not in self._waiting:
            self._waiting[shape] = {}
            loop.call_soon(self._score, shape)
        answer = loop.create_future()
        self._waiting[shape][answer] = question.user
        return answer

    def _score(self, shape: _Shape) -> None:
        asked = self._waiting.pop(shape)
        waiting = {answer: user for answer, user in asked.items() if not answer.cancelled()}
        try:
            results = self._model.answers.lists(list(waiting.values()), Filtered(**shape._asdict()))
        except Exception as error:  # raised again in each request
            for answer in waiting:
                answer.set_exception(error)
        else:
            for answer, result in zip(waiting, results, strict=True):
                answer.set_result(result)
