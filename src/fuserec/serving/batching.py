"""Requests that arrive together share one pass over the items.

It runs on the event loop, because handing it to a thread and back takes about as long as the pass.
"""

import asyncio

from fuserec.serving.answers import Json
from fuserec.serving.live import LiveModel
from fuserec.serving.schemas import Filtered


class Batcher:
    """Gathers the requests for lists with no filters."""

    def __init__(self, model: LiveModel) -> None:
        self._model = model
        self._waiting: dict[int, dict[asyncio.Future[Json], str]] = {}

    def recommend(self, user: str, k: int) -> asyncio.Future[Json]:
        """A user's list. A pass starts as soon as the loop has read the requests that are already in.

        Args:
            user: The user's id.
            k: The length of the list. Requests for the same length share a pass.
        """
        loop = asyncio.get_running_loop()
        if k not in self._waiting:
            self._waiting[k] = {}
            loop.call_soon(self._score, k)
        answer = loop.create_future()
        self._waiting[k][answer] = user
        return answer

    def _score(self, k: int) -> None:
        waiting = {answer: user for answer, user in self._waiting.pop(k).items() if not answer.cancelled()}
        try:
            results = self._model.answers.lists(list(waiting.values()), Filtered(k=k))
        except Exception as error:  # raised again in each request
            for answer in waiting:
                answer.set_exception(error)
        else:
            for answer, result in zip(waiting, results, strict=True):
                answer.set_result(result)
