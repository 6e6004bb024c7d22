import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

import fuserec


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA card")
    return request.param


@pytest.fixture(scope="session")
def data():
    """Small enough that every batch has repeats, with a popular item and a user of one item."""
    dense = np.random.default_rng(0).random((37, 53)) < 0.15
    dense[1:, 3], dense[0], dense[2, ::2], dense[4, 1::2] = True, np.arange(53) == 7, True, True
    return fuserec.read(csr_array(dense.astype(np.float32)))
