"""No point is reported across the gap between two bones."""

import numpy as np
import pytest
from screens import two_bones

import usbone_fast as ub
from usbone_fast.model import serialise

BRIDGING = ub.Model("foroughi").replace(switch_cost=8.0, min_probability=0.0)


def in_gap(surface, gap_px, margin_px=6):
    return int((np.abs(surface.points[:, 1] - 199.5) < gap_px / 2 - margin_px).sum())


def test_improbable_points_are_dropped_and_the_surface_is_split_there():
    frame = two_bones(gap_px=20)
    bridged = ub.Segmenter(BRIDGING)(frame, 0.1)
    parted = ub.Segmenter(BRIDGING.replace(min_probability=0.3))(frame, 0.1)
    assert in_gap(bridged, 20) > 0
    assert in_gap(parted, 20) == 0
    np.testing.assert_array_equal(parted.points, bridged.points[bridged.confidence >= 0.3])
    assert len(bridged.segments) == 1
    assert not any(part[0, 1] < 200 < part[-1, 1] for part in parted.segments)


def test_only_a_model_that_drops_points_needs_the_newer_format():
    model = BRIDGING.replace(min_probability=0.3)
    assert model.description["format_version"] == 3
    assert model.replace(min_probability=0).description == BRIDGING.description
    assert BRIDGING.description["format_version"] == 2
    with pytest.raises(ValueError, match="min_probability needs format version 3"):
        ub.Model(serialise(model.description | {"format_version": 2}, {}))
    with pytest.raises(ValueError, match="min_probability"):
        model.replace(min_probability=1.5)
