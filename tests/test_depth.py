"""A scale from the field's depth."""

import numpy as np
import pytest
from recordings import FRAMES, write_config, write_dicom, write_plus

import usbone_fast as ub

FIELDS = {
    "linear": (None, 68),
    "curved": (ub.FanField((-170, 220), (40, 98), (-26, 26)), 58),
    "sector": (ub.FanField((10, 220), (2, 62), (-38, 38)), 60),
    "cut off below": (ub.FanField((-170, 220), (40, 120), (-20, 20)), 61.9),
}


@pytest.mark.parametrize("name", FIELDS)
def test_the_depth_runs_from_the_probe_s_face_to_the_end_of_the_field(tmp_path, name):
    fan, depth_mm = FIELDS[name]
    frame = ub.simulate(0, shape=(340, 440), spacing=0.2, fan=fan).frame
    np.save(tmp_path / "a.npy", np.pad(frame, 40))
    recording = ub.io.read(tmp_path / "a.npy", depth=depth_mm)
    assert recording.spacing == pytest.approx((0.2, 0.2), rel=0.01)
    assert recording.spacing_source == "the given depth"


def test_blank_and_shadowed_frames_do_not_shorten_a_clip_s_field(tmp_path):
    clip = np.stack([FRAMES[0] * 0, FRAMES[1], FRAMES[2]])
    clip[1, 120:] = 0
    np.save(tmp_path / "a.npy", clip)
    assert ub.io.read(tmp_path / "a.npy", depth=48).spacing == (0.25, 0.25)


def test_the_file_gives_the_pixels_shape(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", PixelAspectRatio=[5, 4])
    assert ub.io.read(path, depth=48).spacing == (0.25, 0.2)


def test_a_depth_that_gives_no_certain_scale_is_refused(tmp_path):
    np.save(tmp_path / "blank.npy", FRAMES * 0)
    tracked = {"path": write_plus(tmp_path / "a.mha"), "config": write_config(tmp_path / "c.xml")}
    for arguments, cause in (
        ({"path": tmp_path / "blank.npy", "depth": 40}, "no field"),
        (tracked | {"depth": 60}, "against .* from the given depth"),
        (tracked | {"depth": 40, "spacing": 0.2}, "not both"),
        (tracked | {"depth": -1}, "10 to 500 mm"),
        ({"path": tracked["path"], "depth": 4}, "in centimetres"),
    ):
        with pytest.raises(ValueError, match=cause):
            ub.io.read(**arguments)
