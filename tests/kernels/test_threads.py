"""Fits in threads and forks, and under a container's quota. Each needs a new process."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

FIT = """
import numpy as np
from fuserec.datasets.synthetic import synthetic
from fuserec.models import HFGCL

data = synthetic(2000, 1000, 30_000)

def fit(_=None):
    return HFGCL(preset="paper", epochs=2).fit(data, device="cpu", kernels="float32").state["table"]

first = fit()
"""


def run(program, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks safely")
@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_a_forked_child_fits_as_its_parent_did(layer):
    program = """
import multiprocessing
with multiprocessing.get_context("fork").Pool(1) as pool:
    np.testing.assert_allclose(pool.apply_async(fit).get(timeout=240), first, atol=1e-3)
"""
    run(FIT + program, NUMBA_THREADING_LAYER=layer, OMP_NUM_THREADS="2", NUMBA_NUM_THREADS="2")


def test_two_threads_fit_at_once_on_the_workqueue_layer():
    program = """
from concurrent.futures import ThreadPoolExecutor
for table in ThreadPoolExecutor(2).map(fit, range(4)):
    np.testing.assert_allclose(table, first, atol=1e-3)
"""
    run(FIT + program, NUMBA_THREADING_LAYER="workqueue")


LIBRARIES = "import numpy, pyarrow, scipy.linalg, threadpoolctl, torch\n"
QUOTA = """
from fuserec import cgroups
cgroups.cpu_quota = lambda: 0.5
from fuserec.kernels.threads import thread_count
"""
COUNTS = """
import numba
from fuserec import ops
ops.choose("cpu")
print(thread_count(), numba.get_num_threads(), torch.get_num_threads(), pyarrow.cpu_count())
print(*(pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"))
"""


@pytest.mark.skipif(os.cpu_count() == 1, reason="A quota changes nothing on one core")
@pytest.mark.parametrize("start", [LIBRARIES + QUOTA, QUOTA + LIBRARIES], ids=["loaded", "not yet loaded"])
def test_every_library_keeps_to_the_quota(start):
    assert set(run(start + COUNTS)) == {"1"}


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
def test_a_count_that_the_user_sets_overrides_the_quota(variable):
    assert run(QUOTA + "print(thread_count())", **{variable: "3"}) == ["3"]
