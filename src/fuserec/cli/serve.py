"""`fuserec serve`."""

import logging
from typing import Annotated

from cyclopts import Parameter

from fuserec.cli.queries import Model, Recall, tell
from fuserec.errors import FuserecError


def serve(
    model: Model,
    /,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: Annotated[str | None, Parameter(env_var="FUSEREC_TOKEN")] = None,
    workers: int = 1,
    approximate: Recall = None,
) -> None:
    """Answer queries over HTTP, with a page to try them on. A model saved over this one takes its place.

    Args:
        host: The address to listen on. Any but loopback needs a token.
        port: 0 takes a free one.
        token: A secret that every request must carry. The variable keeps it out of the list of processes.
        workers: How many processes answer, at best one for each core. They share the model's memory.
    """
    try:
        from fuserec import serving
    except ModuleNotFoundError as error:
        raise FuserecError(f"Serving needs {error.name}. Install fuserec with its `serve` extra.") from None

    serving.server.check_workers(workers)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("fuserec.serving").setLevel(logging.INFO)
    with serving.listen(host, port, token) as listener:
        app = serving.create_app(model, token, approximate=approximate)
        address = f"[{host}]" if ":" in host else host
        tell(f"Serving {model} at http://{address}:{listener.getsockname()[1]}")
        serving.run(app, listener, workers)
