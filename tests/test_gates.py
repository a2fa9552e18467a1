"""Fitting gates. What they compute is tested in kernels/test_network.py."""

import numpy as np
import pytest
from helpers import agreement, scene

import usbone_fast as ub

pytest.importorskip("torch", reason="needs the 'train' extra")

from usbone_fast.training.network.batches import Batch
from usbone_fast.training.network.gate import with_gates


def batches_of(frames):
    """Frames at the default model's pitch, shifted a little further at each step."""
    images = np.float32(frames)[:, None] / 255

    def batch(step):
        shifted = np.roll(images, step, axis=2)
        return Batch(shifted, shifted, shifted)

    return batch


def test_fitted_gates_close_most_of_a_frame_and_keep_its_bone():
    frames = [scene(seed, shape=(160, 160), spacing=0.3).frame for seed in range(16)]
    plain = ub.Model()
    model = with_gates(plain, batches_of(frames[:12]), pixels=3_000_000)
    description = model.description
    assert len(description["parameters"]["gates"]) == 2
    assert description["format_version"] == 3
    assert description["calibration"] == plain.description["calibration"]
    for frame in frames[12:]:
        gated, whole = (ub.Segmenter(m)(frame, 0.3) for m in (model, model.replace(gates=[])))
        assert np.mean(gated.grid_probability > 0) < 0.4
        assert agreement(gated.points, whole.points, 0.3) >= 0.99


def test_batches_without_bone_give_no_gates():
    model = with_gates(ub.Model(), batches_of(np.zeros((2, 64, 64))), pixels=10_000)
    assert not model.description["parameters"]["gates"]
    assert not any(name.startswith("gate") for name in model.tensors())


def test_turning_gates_off_leaves_a_network_without_any_as_it_is():
    frame, model = scene(0).frame, ub.Model("fusion")
    found, expected = (ub.Segmenter(m)(frame, 0.1) for m in (model.replace(gates=[]), model))
    np.testing.assert_array_equal(found.points, expected.points)
