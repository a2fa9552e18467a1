import numpy as np
import oracles
import pytest
from helpers import random_forest, small_scene

import usbone_fast as ub
from usbone_fast import _core, kernels
from usbone_fast.parameters import FeatureParameters


@pytest.mark.parametrize(
    ("shape", "scales"),
    [((1, 1), [1]), ((9, 70), [1]), ((37, 41), [0.5, 1, 2]), ((20, 300), [1]), ((90, 61), [0.35])],
)
def test_votes_match_descending_each_patch(shape, scales):
    features = np.random.default_rng(1).random((6, *shape), np.float32)
    model = random_forest(shape[0])
    expected = oracles.forest(features, model.tensors(), scales)
    found = kernels.forest(features, model, scales=scales, threads=1)
    assert expected.max() > 0
    # A feature that rounds the other way changes one patch's vote, of 192.
    np.testing.assert_allclose(found, expected, atol=0.006)
    assert np.abs(found - expected).mean() < 2e-4
    np.testing.assert_array_equal(kernels.forest(features, model, scales=scales, threads=3), found)


def test_the_bundled_forest_matches_too():
    features = kernels.features(small_scene(0).frame, 0.2)
    model = ub.Model("forest")
    expected = oracles.forest(features, model.tensors(), model.description["parameters"]["scales"])
    assert expected.max() > 0.05
    np.testing.assert_allclose(kernels.forest(features), expected, atol=0.003)


def test_training_sees_the_features_that_inference_does():
    sampler = _core.FrameSampler(0.2, FeatureParameters())
    sampler.load(small_scene(0).frame[:60, :70], (0.2, 0.2))
    shape = sampler.select_scale(0.5)
    positions = np.int32(list(np.ndindex(*shape)))
    found = sampler.patch_features(positions, range(3336)).T / _core.FEATURE_UNIT
    expected = oracles.patch_features(sampler.features(), 0.5).reshape(found.shape)
    np.testing.assert_allclose(found, expected, atol=2.01 / _core.FEATURE_UNIT)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"\(6, rows, columns\)"):
        kernels.forest(np.zeros((5, 9, 9)))
    with pytest.raises(ValueError, match="scale"):
        kernels.forest(np.zeros((6, 9, 9)), scales=[100])
    with pytest.raises(ValueError, match="must be a forest"):
        kernels.forest(np.zeros((6, 9, 9)), "logistic")
