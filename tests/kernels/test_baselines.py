import numpy as np
import oracles
import pytest
from helpers import small_scene, speckle
from scipy.special import expit

import usbone_fast as ub
from usbone_fast import _core
from usbone_fast.parameters import FeatureParameters


@pytest.mark.parametrize("shape", [(20, 21), (64, 64), (75, 128), (130, 201)])
@pytest.mark.parametrize(("low", "high"), [(0.03, 0.2), (0, 0.7), (0.1, 0.5), (0.3, 0.3)])
def test_hysteresis_matches_labelled_regions(shape, low, high):
    sampler = _core.FrameSampler(0.3, FeatureParameters())
    sampler.load(speckle(shape, shape[0]), (0.3, 0.3))
    expected = oracles.hysteresis(sampler.features()[1], low, high)
    np.testing.assert_array_equal(sampler.survivors(low, high), expected)


def test_logistic_is_a_regression_on_the_survivors():
    frame, model = small_scene(1).frame[:, :171], ub.Model("logistic")
    features, tensors = ub.kernels.features(frame, 0.2), model.tensors()
    expected = expit(np.tensordot(tensors["weight"], features, 1) + tensors["bias"])
    expected *= oracles.hysteresis(features[1])
    assert expected.max() > 0.9
    np.testing.assert_allclose(ub.Segmenter(model)(frame, 0.2).probability, expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(150, 133), (101, 64)])
def test_foroughi_matches_its_definition(shape):
    frame, model = speckle(shape, 2).astype(np.uint8), ub.Model("foroughi")
    expected = oracles.foroughi(frame, 0.1, model.description["parameters"])
    assert expected.max() > 0.5
    np.testing.assert_allclose(ub.Segmenter(model)(frame, 0.1).probability, expected, atol=2e-3)
