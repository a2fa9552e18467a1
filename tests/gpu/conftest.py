"""These tests run on the CPU twin and, with USBONE_TEST_GPU=1, on both backends instead."""

import os
import sys

import pytest
from twin import fake_cupy

from usbone_fast.gpu import backends

ON_HARDWARE = bool(os.environ.get("USBONE_TEST_GPU"))


@pytest.fixture(params=["native", "cupy"] if ON_HARDWARE else ["twin"])
def xp(request, monkeypatch):
    """The array library to test with."""
    if request.param != "twin":
        import cupy

        monkeypatch.setenv("USBONE_GPU", request.param)
        yield cupy
        return
    monkeypatch.setenv("USBONE_GPU", "cupy")
    monkeypatch.setitem(sys.modules, "cupy", fake_cupy)
    yield fake_cupy
    fake_cupy.twin().twin_set(False, False)
    backends._open.cache_clear()


@pytest.fixture
def twin(xp):
    if xp is not fake_cupy:
        pytest.skip("steers the CPU twin")
    return fake_cupy.twin()
