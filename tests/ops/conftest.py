import os
from importlib.util import find_spec

import numpy as np
import pytest
import torch

from fuserec import ops
from fuserec.arrays import Rows

CARD = torch.cuda.is_available()
if not CARD:
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Triton's interpreter takes long over propagation."""
    for item in items:
        case = getattr(getattr(item, "callspec", None), "params", {})
        if case.get("tuned") == "gpu" and not CARD and "test_propagate" in item.name:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(params=["cpu", "cpu-half", "gpu", "gpu-half"])
def tuned(request):
    """Each set of tuned kernels. With no card, the GPU's run in Triton's interpreter."""
    half = request.param.endswith("half")
    if request.param.startswith("cpu"):
        return ops.choose("cpu", "tuned" if half else "float32")
    if not find_spec("triton"):
        pytest.skip("Triton is not installed")
    if half and not CARD:
        pytest.skip("Triton's interpreter has no bfloat16 arithmetic")
    from fuserec.ops.gpu import Gpu

    return Gpu(torch.device("cuda" if CARD else "cpu"), half)


@pytest.fixture
def matrix():
    """A small log with a user who has every item, who is also a hub, and with a sparse rest."""
    dense = np.random.default_rng(0).random((9, 270)) < 0.03
    dense[0] = True
    dense[1:, 5] = True
    return dense


@pytest.fixture
def graph_on(matrix):
    pairs = Rows.from_pairs(*matrix.nonzero(), len(matrix))
    return lambda device: ops.Graph.of(pairs, matrix.shape[1], torch.device(device))
