"""The routes. Those that are not `async` run on FastAPI's threads."""

import asyncio
from collections.abc import Callable, Sized
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import FastAPI, HTTPException, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json

from fuserec.serving import schemas
from fuserec.serving.answers import Json
from fuserec.serving.batching import Batcher
from fuserec.serving.fast_path import FastPath
from fuserec.serving.live import LiveModel
from fuserec.serving.page.rendering import page
from fuserec.serving.page.view import View

SMALL = 200  # pairs, such as a page of search results, which need not wait for the batches


def add_routes(app: FastAPI, model: LiveModel) -> None:
    """Give an application its routes.

    Args:
        app: One with no middleware yet.
        model: What answers the queries.
    """
    batcher = Batcher(model)
    # Batches take turns. Together they are no quicker, and the event loop waits behind each for the GIL.
    batch_thread = ThreadPoolExecutor(1)

    async def in_turn(answer: Callable[[], Json]) -> Response:
        return await asyncio.get_running_loop().run_in_executor(batch_thread, lambda: _batch_json(answer()))

    @app.get("/recommend", response_model=schemas.Recommendation)
    async def recommend(question: Annotated[schemas.ForList, Query()]) -> Response:
        """A user's best items. An unknown user gets the popular ones."""
        return _json(await batcher.recommend(question))

    app.add_middleware(FastPath, app.routes[-1], recommend)  # added first, so it runs inside every guard

    @app.post("/recommend", response_model=schemas.Recommendation)
    def recommend_from_history(question: schemas.ForOne) -> Response:
        """The best items for a user, a history or both, under any filters."""
        return _json(model.answers.recommend(question))

    @app.post("/batch", response_model=schemas.Batch)
    async def batch(question: schemas.ForMany) -> Response:
        """A list for each of many users, in their order."""
        _check_size(question.users, question.k)
        return await in_turn(lambda: model.answers.batch(question.users, question))

    @app.get("/complete", response_model=schemas.Recommendation)
    def complete_by_query(question: Annotated[schemas.CartQuery, Query()]) -> Response:
        """What goes with a cart. With one item, what is bought together with it."""
        cart = schemas.Cart(items=list(question.item), user=question.user)
        return _json(model.answers.complete(cart, question))

    @app.post("/complete", response_model=schemas.Recommendation)
    def complete(question: schemas.ForCart) -> Response:
        """What goes with a cart."""
        return _json(model.answers.complete(question, question))

    @app.post("/batch/complete", response_model=schemas.Batch)
    async def complete_each(question: schemas.ForCarts) -> Response:
        """A list for each of many carts, in their order."""
        _check_size(question.baskets, question.k)
        return await in_turn(lambda: model.answers.complete_each(question.baskets, question))

    @app.get("/similar", response_model=schemas.SimilarItems)
    def similar_by_query(question: Annotated[schemas.SimilarQuery, Query()]) -> Response:
        """The items most like an item."""
        return _json(model.answers.similar(question))

    @app.post("/similar", response_model=schemas.SimilarItems)
    def similar(question: schemas.ForItem) -> Response:
        """The items most like an item."""
        return _json(model.answers.similar(question))

    @app.post("/batch/similar", response_model=schemas.SimilarBatch)
    async def similar_to_each(question: schemas.ForItems) -> Response:
        """A list for each of many items, in their order. An unknown item gets an empty one."""
        _check_size(question.items, question.k)
        return await in_turn(lambda: model.answers.similar_to_each(question))

    @app.post("/score", response_model=schemas.Scores)
    async def score(question: schemas.ForPairs) -> Response:
        """The score of each pair, in their order."""
        if len(question.pairs) > SMALL:
            return await in_turn(lambda: model.answers.score(question))
        return _json(await run_in_threadpool(model.answers.score, question))

    @app.get("/history", response_model=schemas.PastItems)
    def history(question: Annotated[schemas.OfUser, Query()]) -> Response:
        """A user's past items, the latest first if the log had an order."""
        return _json({"items": model.answers.rec.history(question.user).to_pylist()})

    @app.get("/similar-users", response_model=schemas.SimilarUsers)
    def similar_users(question: Annotated[schemas.ForUser, Query()]) -> Response:
        """The users most like a user."""
        return _json({"users": model.answers.rec.similar_users(question.user, question.k).to_pylist()})

    @app.post("/explain", response_model=schemas.Explanation)
    def explain(question: schemas.Why) -> Response:
        """An item's score for a user, a history or both, as a sum of contributions."""
        return _json(model.answers.explain(question))

    @app.get("/health")
    async def health() -> schemas.Health:
        """Needs no token."""
        return schemas.Health(status="stale" if model.stale else "ok", saved_at=model.saved_at)

    @app.get("/metrics", response_class=PlainTextResponse)
    def prometheus() -> Response:
        return Response(generate_latest(app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    def show_page(view: Annotated[View, Query()]) -> Response:
        return page(model.answers, view)


def _check_size(lists: Sized, k: int) -> None:
    if len(lists) * k > schemas.MOST_ROWS:
        raise HTTPException(422, f"The number of lists times k must be at most {schemas.MOST_ROWS}.")


def _json(answer: Json) -> Response:
    """Straight to bytes: checking an answer against its schema would take as long as finding it."""
    return Response(to_json(answer), media_type="application/json")


def _batch_json(answer: Json) -> Response:
    """A list at a time, because no other thread runs during a call of `to_json`."""
    results = b",".join([to_json(result) for result in answer.pop("results")])
    others = to_json(answer).removeprefix(b"{")
    return Response(b'{"results":[%b],%b' % (results, others), media_type="application/json")
