"""The instruction set is chosen once in a process, so the others are tested in new ones."""

from itertools import combinations, product

import numpy as np
import pytest
from helpers import MODELS, ROOT, agreement, python, scene

from usbone_fast import _core

OTHERS = [name for name in _core.instruction_sets() if name != _core.instruction_set()]

#: The others differ from one of these only in the 8-bit convolution.
WHOLE_SETS = ("baseline", "avx2", "avx512")

SEGMENT = """
import sys, numpy as np, usbone_fast as ub
assert ub._core.instruction_set() == sys.argv[1]
frames = np.load("frames.npy")
np.savez("points.npz", *[ub.Segmenter(m)(f, 0.1).points for m in sys.argv[2:] for f in frames])
"""


@pytest.mark.parametrize("name", OTHERS)
def test_kernels_and_segmenter_pass_their_tests(name):
    targets = ["tests/kernels/test_network.py"]
    if name in WHOLE_SETS:
        targets = ["tests/kernels", "tests/test_segmenter.py", "tests/test_geometry.py"]
    result = python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", *targets, cwd=ROOT, USBONE_ISA=name
    )
    assert result.returncode == 0, result.stdout[-4000:]


def test_every_surface_agrees_between_every_two(tmp_path):
    seeds, surfaces = range(3), {}
    np.save(tmp_path / "frames.npy", [scene(seed).frame for seed in seeds])
    for name in _core.instruction_sets():
        result = python("-c", SEGMENT, name, *MODELS, cwd=tmp_path, USBONE_ISA=name)
        assert result.returncode == 0, result.stderr
        with np.load(tmp_path / "points.npz") as points:
            surfaces[name] = dict(zip(product(MODELS, seeds), points.values(), strict=True))
    for first, second in combinations(surfaces, 2):
        for case, points in surfaces[first].items():
            assert agreement(points, surfaces[second][case]) >= 0.99, (first, second, case)


def test_an_unknown_name_is_refused():
    result = python("-c", "import usbone_fast as ub; ub.Segmenter()", USBONE_ISA="mmx")
    assert "ValueError: USBONE_ISA must be" in result.stderr
