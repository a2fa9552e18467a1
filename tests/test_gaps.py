"""No point is reported across the gap between two bones, or on a scrap."""

import numpy as np
import pytest
from screens import patchy_bone, two_bones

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


@pytest.mark.parametrize("seed", range(6))
def test_a_segment_is_kept_whole_if_it_reaches_the_peak_and_else_dropped(seed):
    model, frame = BRIDGING.replace(no_bone_cost=1.0, min_probability=0.1), patchy_bone(seed)
    every = ub.Segmenter(model)(frame, 0.1)
    starts = np.cumsum([len(segment) for segment in every.segments])[:-1]
    peaks = [float(part.max()) for part in np.split(every.confidence, starts)]
    assert len(set(peaks)) > 3
    for least in peaks:
        found = ub.Segmenter(model.replace(min_peak=least))(frame, 0.1).segments
        expected = [s for s, peak in zip(every.segments, peaks, strict=True) if peak >= least]
        assert [s.tolist() for s in found] == [s.tolist() for s in expected]


@pytest.mark.parametrize("name", ["min_probability", "min_peak"])
def test_only_a_model_that_drops_points_needs_the_newer_format(name):
    model = BRIDGING.replace(**{name: 0.3})
    assert model.description["format_version"] == 3
    assert model.replace(**{name: 0}).description == BRIDGING.description
    assert BRIDGING.description["format_version"] == 2
    with pytest.raises(ValueError, match=f"{name} needs format version 3"):
        ub.Model(serialise(model.description | {"format_version": 2}, {}))
    with pytest.raises(ValueError, match=name):
        model.replace(**{name: 1.5})
