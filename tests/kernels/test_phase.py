import numpy as np
import oracles
import pytest
from helpers import SHAPES, phasepack, small_scene, speckle

from usbone_fast.kernels import local_phase, phase_symmetry


@pytest.mark.parametrize("shape", [(4, 6), (64, 64), (75, 45), (120, 81), (50, 256), (162, 200)])
@pytest.mark.parametrize("polarity", [1, 0, -1])
def test_symmetry_matches_phasepack_to_rounding(shape, polarity):
    frame = speckle(shape).astype(float)
    oriented = phase_symmetry(frame, polarity=polarity)
    np.testing.assert_allclose(oriented, phasepack.phasesym(frame, polarity=polarity)[0], atol=2e-5)
    monogenic = phase_symmetry(frame, orientations=None, polarity=polarity)
    np.testing.assert_allclose(
        monogenic, phasepack.phasesymmono(frame, polarity=polarity)[0], atol=2e-5
    )


def test_symmetry_with_other_parameters():
    frame = speckle((96, 100)).astype(float)
    found = phase_symmetry(frame, 3, 4, 5.0, multiplier=1.7, sigma_on_f=0.65, noise_sigmas=1)
    expected = phasepack.phasesym(frame, 3, 4, 5.0, mult=1.7, sigmaOnf=0.65, k=1.0, polarity=1)[0]
    assert expected.max() > 0.3
    np.testing.assert_allclose(found, expected, atol=2e-5)


@pytest.mark.parametrize("shape", [(151, 163), (154, 140)])
def test_symmetry_at_other_sizes_matches_away_from_the_borders(shape):
    frame = speckle(shape).astype(float)
    expected = phasepack.phasesym(frame, 3, polarity=1)[0]
    inner = np.s_[35:-35, 35:-35]
    np.testing.assert_allclose(phase_symmetry(frame, 3)[inner], expected[inner], atol=0.02)


@pytest.mark.parametrize("shape", SHAPES)
def test_any_size_gives_values_from_0_to_1_on_any_threads(shape):
    frame = speckle(shape)
    for kernel in (phase_symmetry, lambda image, **options: local_phase(image, 0.2, **options)):
        found = kernel(frame, threads=1)
        assert found.shape == shape
        assert 0 <= found.min() <= found.max() <= 1
        np.testing.assert_array_equal(kernel(frame, threads=3), found)
        assert not kernel(np.full(shape, 80)).any()


@pytest.mark.parametrize("shape", [(128, 160), (131, 97), (32, 48)])
@pytest.mark.parametrize("spacing", [0.2, (0.15, 0.3)])
def test_local_phase_matches_its_definition(shape, spacing):
    frame = speckle(shape)
    error = np.abs(local_phase(frame, spacing) - oracles.local_phase(frame, spacing))
    # The oracle mirrors without end. Where the Laplacian changes sign, a pixel may flip.
    assert np.quantile(error, 0.999) < 0.005
    assert error.max() < 0.05


def test_local_phase_does_not_wrap_round():
    frame = np.zeros((200, 200))
    frame[-4:-1, 50:150] = frame[50:150, -4:-1] = 255
    found = local_phase(frame, 0.2)
    assert found.max() == pytest.approx(1)
    assert max(found[:20].max(), found[:, :20].max()) < 1e-4


def test_bone_stands_out_in_local_phase():
    scene = small_scene(0)
    found = local_phase(scene.frame, 0.2)
    assert found[scene.label].mean() > 20 * found[~scene.label].mean()


@pytest.mark.parametrize("option", [{"scales": 0}, {"orientations": 0}, {"polarity": 2}])
def test_bad_parameters_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        phase_symmetry(np.ones((8, 8)), **option)
