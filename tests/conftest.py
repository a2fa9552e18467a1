import pytest
from helpers import scene, write_dataset


@pytest.fixture(scope="session")
def frame():
    return scene(0).frame


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Twelve small simulated frames of four subjects."""
    return write_dataset(tmp_path_factory.mktemp("dataset"), range(12))
