from contextlib import ExitStack

import pytest

from tests.serving.running import serving


@pytest.fixture(scope="module")
def start_server():
    with ExitStack() as running:
        yield lambda *arguments: running.enter_context(serving(*arguments))
