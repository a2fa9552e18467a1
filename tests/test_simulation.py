import numpy as np
import pytest
from helpers import scene, small_scene

import usbone_fast as ub
from usbone_fast.simulation import sweep


def test_the_seed_decides_the_frame():
    np.testing.assert_array_equal(
        ub.simulate(3, shape=(192, 176), spacing=0.2).frame, small_scene(3).frame
    )
    assert (small_scene(3).frame != small_scene(4).frame).mean() > 0.8


@pytest.mark.parametrize("seed", range(4))
def test_the_truth_is_the_centre_of_an_echo_with_a_shadow_below(seed):
    frame, (rows, columns) = scene(seed).frame, np.round(scene(seed).points).astype(int).T
    offsets = np.arange(-100, 101)
    profile = frame[rows + offsets[:, None], columns].mean(axis=1)
    assert abs(offsets[profile.argmax()]) <= 1
    assert profile.max() > 2 * profile[:70].mean() > 2.5 * profile[-30:].mean()


def test_without_bone_there_is_bright_fascia_and_no_truth():
    empty = scene(0, bone=False)
    assert len(empty.points) == 0
    assert not empty.label.any()
    assert np.percentile(empty.frame, 99.5) > 2.5 * np.median(empty.frame)


def test_a_sweep_moves_smoothly():
    first, second = sweep(2, seed=1)
    assert 0 < np.nanmedian(np.abs(first.contour - second.contour)) < 5


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="shape"):
        ub.simulate(shape=(3, 3))
    with pytest.raises(ValueError, match="500 mm"):
        ub.simulate(spacing=2)
