"""Requests that arrive together share one pass over the items, on a thread beside the event loop."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from fuserec.serving.answers import Json
from fuserec.serving.live import LiveModel
from fuserec.serving.schemas import Filtered

MOST = 12  # to a pass, so that the loop has one pass's answers to send while the next is scored
Waiting = dict["asyncio.Future[Json]", str]


class Together:
    def __init__(self, model: LiveModel) -> None:
        self._model, self._thread = model, ThreadPoolExecutor(1, "scoring")
        self._waiting: dict[int, Waiting] = {}

    def recommend(self, user: str, k: int) -> "asyncio.Future[Json]":
        """Nobody waits for company: a pass starts when the loop has seen the requests that are already in."""
        loop = asyncio.get_running_loop()
        answer = loop.create_future()
        if k not in self._waiting:
            self._waiting[k] = {}
            loop.call_soon(self._start, k)
        self._waiting[k][answer] = user
        if len(self._waiting[k]) == MOST:
            self._start(k)
        return answer

    def _start(self, k: int) -> None:
        if waiting := self._waiting.pop(k, None):
            self._thread.submit(self._score, waiting, k, asyncio.get_running_loop())

    def _score(self, waiting: Waiting, k: int, loop: asyncio.AbstractEventLoop) -> None:
        results: list[Json] | Exception
        try:
            results = self._model.answers.lists(list(waiting.values()), Filtered(k=k))
        except Exception as error:  # raised again in each request
            results = error
        loop.call_soon_threadsafe(_deliver, waiting, results)


def _deliver(waiting: Waiting, results: list[Json] | Exception) -> None:
    for place, answer in enumerate(waiting):
        if answer.cancelled():
            continue
        if isinstance(results, Exception):
            answer.set_exception(results)
        else:
            answer.set_result(results[place])
