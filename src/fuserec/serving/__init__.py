"""A saved model behind HTTP. Needs the `serve` extra, and no torch."""

from fuserec.serving.app import create_app
from fuserec.serving.server import listen, run

__all__ = ["create_app", "listen", "run"]
