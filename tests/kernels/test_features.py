import numpy as np
import oracles
import pytest
from helpers import SHAPES, speckle

from usbone_fast import _core, kernels
from usbone_fast.parameters import FeatureParameters


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("spacing", [0.1, (0.13, 0.31), 2.0])
def test_preprocess_matches_its_definition(shape, spacing):
    frame = speckle(shape)
    # A threshold of 0 makes the result continuous, so that rounding cannot flip a pixel.
    found = kernels.preprocess(frame, spacing, gabor_threshold=0)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, oracles.preprocess(frame, spacing, threshold=0), atol=5e-3)


def test_preprocess_with_its_threshold_and_other_parameters():
    frame = speckle((90, 110))
    difference = kernels.preprocess(frame, 0.1) - oracles.preprocess(frame, 0.1)
    assert np.abs(difference).max() < 0.4  # One response that rounds across the threshold.
    found = kernels.preprocess(
        frame,
        0.2,
        sigma_mm=0.5,
        gabor_wavelength_mm=3,
        gabor_sigma_mm=2,
        gabor_threshold=0,
        gabor_weight=4,
    )
    np.testing.assert_allclose(found, oracles.preprocess(frame, 0.2, 0.5, 3, 2, 0, 4), atol=5e-3)


def test_gabor_brightens_oblique_lines_and_not_level_ones():
    y, x = np.indices((160, 160))

    def gain(distance):
        line = 150 * np.exp(-((distance / 4) ** 2))
        return (kernels.preprocess(line, 0.1) - kernels.preprocess(line, 0.1, gabor_weight=0))[
            80, 80
        ]

    assert gain(y - 80) == 0
    assert min(gain((y - x) / 2**0.5), gain((y + x - 160) / 2**0.5)) > 30


@pytest.mark.parametrize("shape", [*SHAPES[1:3], *SHAPES[4:]])
@pytest.mark.parametrize("spacing", [0.1, (0.23, 0.15)])
def test_features_match_their_definitions(shape, spacing):
    frame = speckle(shape, seed=1)
    expected = oracles.features(kernels.preprocess(frame, spacing).astype(float), spacing)
    np.testing.assert_allclose(kernels.features(frame, spacing), expected, atol=2e-3)


@pytest.mark.parametrize("level", [0, 77])
def test_a_flat_frame_has_finite_features_and_no_ridges(level):
    features = kernels.features(np.full((50, 70), level), 0.1)
    assert np.isfinite(features).all()
    assert not features[1].any()


@pytest.mark.parametrize("shape", [(16, 16), (97, 45), (200, 333)])
@pytest.mark.parametrize("spacing", [(0.3, 0.3), (0.26, 0.71)])
def test_resampling_matches_its_definition(shape, spacing):
    frame = speckle(shape).astype(np.uint8)
    for pitch_mm in (0.2, 0.6):
        sampler = _core.FrameSampler(pitch_mm, FeatureParameters())
        *area, rows, columns, _, _ = sampler.load(frame, spacing)
        assert area == [0, 0, *shape]
        np.testing.assert_allclose(
            (rows, columns), np.multiply(shape, spacing) / pitch_mm, atol=0.5
        )
        np.testing.assert_allclose(
            sampler.image(), oracles.resize(frame, (rows, columns)), atol=1e-3
        )


def test_threads_and_earlier_calls_do_not_change_features():
    frame = speckle((131, 77))
    first = kernels.features(frame, 0.1, threads=1)
    for threads in (1, 2, 5):
        kernels.features(speckle((200, 190), threads), 0.2, threads=threads)
        np.testing.assert_array_equal(kernels.features(frame, 0.1, threads=threads), first)


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (np.full((9, 9), np.nan), {}, "NaN"),
        (np.full((9, 40), np.inf), {}, "infinite"),
        (np.zeros((0, 9)), {}, "empty"),
        (np.zeros(9), {}, "2 dimensions"),
        (np.zeros((1, 8193)), {}, "8192"),
        (np.zeros((9, 9)), {"sigma_mm": -0.4}, "sigma_mm.*-0.4"),
        (np.zeros((9, 9)), {"threads": 0}, "threads"),
    ],
)
def test_bad_input_is_named(frame, options, cause):
    with pytest.raises(ValueError, match=cause):
        kernels.features(frame, 0.1, **options)
