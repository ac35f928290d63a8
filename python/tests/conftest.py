"""Most tests run once for each kind of array. Those that cannot run here are skipped."""

import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from support import KINDS, Kind

# Seeded, so that all ranks draw the same cases too.
settings.register_profile(
    "sheaf",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=max(1, 2 * int(os.environ.get("SHEAF_TEST_PERCENT", "100"))),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("sheaf")
np.seterr(all="ignore")


@pytest.fixture(scope="session", params=KINDS)
def kind(request):
    return Kind(request.param)


@pytest.fixture(scope="session", params=["cupy", "torch-gpu"])
def gpu(request):
    return Kind(request.param)


@pytest.fixture(scope="session")
def mpi():
    if not pytest.importorskip("sheaf._core").mpi:
        pytest.skip("no MPI in this build")
    return pytest.importorskip("mpi4py.MPI")


@pytest.fixture(scope="session")
def comm(mpi):
    return mpi.COMM_WORLD
