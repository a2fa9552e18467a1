"""The instruction set is chosen once in a process, so the others are tested in new ones."""

import numpy as np
import pytest
from helpers import MODELS, ROOT, agreement, python, scene

import usbone_fast as ub
from usbone_fast import _core

OTHERS = [name for name in _core.instruction_sets() if name != _core.instruction_set()]

SEGMENT = """
import sys, numpy as np, usbone_fast as ub
assert ub._core.instruction_set() == sys.argv[1]
frames = np.load("frames.npy")
np.savez("points.npz", *[ub.Segmenter(m)(f, 0.1).points for m in sys.argv[2:] for f in frames])
"""


@pytest.mark.parametrize("name", OTHERS)
def test_kernels_and_segmenter_pass_their_tests(name):
    targets = ("tests/kernels", "tests/test_segmenter.py", "tests/test_geometry.py")
    result = python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", *targets, cwd=ROOT, USBONE_ISA=name
    )
    assert result.returncode == 0, result.stdout[-4000:]


@pytest.mark.parametrize("name", OTHERS)
def test_surfaces_agree(name, tmp_path):
    frames = [scene(seed).frame for seed in range(3)]
    np.save(tmp_path / "frames.npy", frames)
    result = python("-c", SEGMENT, name, *MODELS, cwd=tmp_path, USBONE_ISA=name)
    assert result.returncode == 0, result.stderr
    ours = [ub.Segmenter(model)(frame, 0.1).points for model in MODELS for frame in frames]
    with np.load(tmp_path / "points.npz") as theirs:
        scores = [agreement(a, b) for a, b in zip(ours, theirs.values(), strict=True)]
    assert np.mean(scores) >= 0.99


def test_an_unknown_name_is_refused():
    result = python("-c", "import usbone_fast as ub; ub.Segmenter()", USBONE_ISA="mmx")
    assert "ValueError: USBONE_ISA must be" in result.stderr
