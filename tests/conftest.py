from pathlib import Path

import pytest
from dask_cluster import LoopbackCluster

from bkmref import kernels

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(params=["python", *kernels.instruction_sets()])
def variant(request):
    """Runs a test on numpy, and on C with each instruction set that this processor has."""
    with kernels.use(request.param):
        yield request.param


@pytest.fixture
def data():
    """The folder of real pictures, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real pictures in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def cluster():
    """A real Dask cluster of two worker processes, on loopback."""
    pytest.importorskip("distributed")
    with LoopbackCluster() as started:
        yield started


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
