"""Our files in 3D Slicer's own readers, and Slicer's in ours. `.ci/full slicer` runs these.

They need the package slicer-core, so their files are named check_*.py, which pytest runs only
when they are named.
"""

import pytest


@pytest.fixture
def scene():
    import slicer

    return slicer.vtkMRMLScene()
