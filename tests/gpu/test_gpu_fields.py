"""The field search and the gaps between bones, whose loops the GPU shares among its threads."""

import numpy as np
import pytest
from helpers import speckle
from screens import SHAPES, patchy_bone, screen, two_bones

import usbone_fast as ub
from usbone_fast import kernels


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("reverse_threads", [False, True])
def test_the_field_on_a_screen_is_the_cpu_s(xp, request, shape, reverse_threads):
    if reverse_threads:
        request.getfixturevalue("twin").twin_set(True, False)
    segmenter = ub.Segmenter(ub.Model("foroughi").replace(max_rows=96))
    pixels = np.pad(screen(int(reverse_threads), shape).pixels[::2, ::2], [(20, 3), (37, 0)])
    found, expected = segmenter(xp.asarray(pixels), 0.04).grid, segmenter(pixels, 0.04).grid
    assert expected.width < pixels.shape[1] - 37
    np.testing.assert_allclose(found[:4], expected[:4], atol=1)
    np.testing.assert_allclose(found.fan, expected.fan, atol=0.01)


@pytest.mark.parametrize("max_step", [0, 7, 8, 9])
@pytest.mark.parametrize("shape", [(5, 9), (300, 20), (6100, 3)])
def test_steps_on_either_side_of_the_unrolled_ones_are_the_cpu_s(xp, shape, max_step):
    probability = np.round(speckle(shape) / 255, 1)
    costs = {"max_step": max_step, "step_cost": 0.002, "switch_cost": 0.3}
    np.testing.assert_array_equal(
        kernels.trace(xp.asarray(probability), **costs).get(), kernels.trace(probability, **costs)
    )


def test_a_gap_stays_as_empty_as_on_the_cpu(xp):
    segmenter = ub.Segmenter(ub.Model("foroughi").replace(switch_cost=8.0, min_probability=0.3))
    frame = two_bones(gap_px=20)[100:300, 120:280]
    found, expected = segmenter(xp.asarray(frame), 0.1).to_host(), segmenter(frame, 0.1)
    assert len(expected.segments) > 1
    assert [len(part) for part in found.segments] == [len(part) for part in expected.segments]
    np.testing.assert_allclose(found.points, expected.points, atol=0.05)


def test_the_same_scraps_are_dropped_as_on_the_cpu(xp):
    model = ub.Model("foroughi").replace(no_bone_cost=1.0, min_probability=0.1)
    segmenter, frame = ub.Segmenter(model.replace(min_peak=0.9)), patchy_bone(0)
    found, expected = segmenter(xp.asarray(frame), 0.1).to_host(), segmenter(frame, 0.1)
    assert 0 < len(expected.segments) < len(ub.Segmenter(model)(frame, 0.1).segments)
    assert [len(part) for part in found.segments] == [len(part) for part in expected.segments]
    np.testing.assert_allclose(found.points, expected.points, atol=0.05)
