import tracemalloc

import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK
from helpers import real_data
from PIL import Image
from recordings import FRAMES, POSES, region, write_config, write_dicom, write_plus, write_video

import usbone_fast as ub


def assert_frames(recording, expected=FRAMES):
    np.testing.assert_array_equal(list(recording.frames), expected)
    for index in (2, 0, 1, -1):
        np.testing.assert_array_equal(recording.frames[index], expected[index])
    assert len(recording.frames[1:]) == len(expected) - 1


@pytest.mark.parametrize("orientation", ["MF", "UF", "MN", "UN"])
@pytest.mark.parametrize(
    ("name", "compress"), [("a.igs.mha", True), ("a.mhd", False), ("a.igs.nrrd", True)]
)
def test_every_plus_orientation_gives_the_same_frames_and_poses(
    tmp_path, name, compress, orientation
):
    recording = ub.io.read(
        write_plus(tmp_path / name, orientation, compress), write_config(tmp_path / "c.xml")
    )
    assert_frames(recording)
    np.testing.assert_allclose(recording.poses, POSES, atol=1e-9)
    np.testing.assert_allclose(recording.timestamps, [5, 5.1, 5.2])
    assert recording.spacing == pytest.approx((0.2, 0.2))
    assert (recording.spacing_source, recording.notes) == ("the ImageToProbe transform", [])


def test_plus_without_a_calibration_has_no_scale(tmp_path):
    recording = ub.io.read(write_plus(tmp_path / "a.mha"))
    assert (recording.spacing, recording.poses) == (None, None)
    assert "Give its PLUS configuration" in recording.notes[0]
    assert ub.io.read(tmp_path / "a.mha", spacing=0.3).spacing == (0.3, 0.3)


def test_invalid_links_images_and_repeated_poses(tmp_path):
    changes = {
        "Seq_Frame0001_ReferenceToTrackerTransformStatus": "MISSING",
        "Seq_Frame0002_ImageStatus": "INVALID",
    }
    path, config = write_plus(tmp_path / "a.mha", **changes), write_config(tmp_path / "c.xml")
    recording = ub.io.read(path, config)
    assert np.isnan(recording.poses).all(axis=(1, 2)).tolist() == [False, True, False]
    assert recording.valid.tolist() == [True, True, False]
    assert recording.notes == ["ReferenceToTracker is invalid in 1 of 3 frames."]
    assert not np.isnan(ub.io.read(path, config, reference="Tracker").poses).any()
    with pytest.raises(
        ValueError, match=r"Image to Needle; there are ImageToProbe, ProbeToTracker"
    ):
        ub.io.read(path, config, reference="Needle")


@pytest.mark.parametrize(("step", "pinned"), [(0.2, True), (0.15, False)])
def test_scan_conversion_gives_the_fan_unless_the_calibration_disagrees(tmp_path, step, pinned):
    conversion = (
        '<ScanConversion TransducerGeometry="CURVILINEAR" RadiusStartMm="10" RadiusStopMm="40" '
        'ThetaStartDeg="-20" '
        'ThetaStopDeg="20" OutputImageSizePixel="176 192" TransducerCenterPixel="88 5" '
        f'OutputImageSpacingMmPerPixel="{step} {step}"/>'
    )
    recording = ub.io.read(
        write_plus(tmp_path / "a.mha"), write_config(tmp_path / "c.xml", conversion)
    )
    assert recording.geometry == (ub.FanField((-45, 88), (10, 40), (-20, 20)) if pinned else None)
    assert len(recording.notes) == (not pinned)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"UltrasoundImageType": "RF_IQ_LINE"}, "RF data"),
        ({"UltrasoundImageOrientation": "FM"}, "scan lines"),
        ({"UltrasoundImageOrientation": "XX"}, "undefined"),
        ({"DimSize": "0 0 3"}, "only tracking"),
        ({"DimSize": "176 192 1000000000"}, "too short"),
        ({"DimSize": "9000 192 3"}, "8192"),
        ({"DimSize": "176 192 4"}, "ends after 3 of 4"),
        ({"ElementType": "MET_STRING"}, "ElementType"),
        ({"Seq_Frame0001_ProbeToTrackerTransform": "1 2 3"}, "frame 1 is not 16 numbers"),
    ],
)
def test_a_bad_sequence_is_named(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=f"a.mha.*{cause}"):
        list(ub.io.read(write_plus(tmp_path / "a.mha", **changes)).frames)


@pytest.mark.parametrize("frames_first", [True, False])
def test_slicer_sequences(tmp_path, frames_first, monkeypatch):
    monkeypatch.setattr("usbone_fast.io.sequence._BLOCK_BYTES", 2 * FRAMES[0].size)
    data, kinds = FRAMES.T[:, :, None].astype(">u2"), ["domain"] * 3 + ["list"]
    directions = np.vstack([np.diag([0.1, 0.3, 1]), [np.nan] * 3])
    if frames_first:
        data, kinds, directions = (
            np.moveaxis(data, 3, 0),
            np.roll(kinds, 1).tolist(),
            np.roll(directions, 1, 0),
        )
    header = {"kinds": kinds, "space": "left-posterior-superior", "space directions": directions}
    nrrd.write(
        str(tmp_path / "a.seq.nrrd"),
        data,
        header | {f"axis {kinds.index('list')} index values": "0 0.5 1"},
    )
    recording = ub.io.read(tmp_path / "a.seq.nrrd")
    assert_frames(recording)
    assert (recording.spacing, recording.timestamps.tolist()) == ((0.3, 0.1), [0, 0.5, 1])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"syntax": pydicom.uid.RLELossless},
        {"frames": np.stack([FRAMES] * 3, axis=3), "colours": "RGB"},
        {"frames": np.stack([FRAMES, *[FRAMES * 0 + 128] * 2], axis=3), "colours": "YBR_FULL"},
        {"frames": 255 - FRAMES, "colours": "MONOCHROME1"},
    ],
)
def test_dicom_pixels_and_scale(tmp_path, options):
    regions = [region(kind=3, PhysicalDeltaX=9), region(left=10)]
    recording = ub.io.read(
        write_dicom(
            tmp_path / "IM0001", SequenceOfUltrasoundRegions=regions, FrameTime=40, **options
        )
    )
    assert_frames(recording)
    assert recording.spacing == pytest.approx((0.2, 0.21))
    assert recording.geometry == ub.Region(0, 10, 192, 166)
    np.testing.assert_allclose(recording.timestamps, [0, 0.04, 0.08])


def test_dicom_without_a_region_and_with_two(tmp_path):
    assert ub.io.read(write_dicom(tmp_path / "a.dcm")).spacing is None
    deep = ub.io.read(
        write_dicom(tmp_path / "b.dcm", FRAMES.astype("u2"), bits=12, PixelSpacing=[0.1, 0.3])
    )
    assert (deep.spacing, deep.value_range) == ((0.1, 0.3), (0, 4095))
    two = write_dicom(
        tmp_path / "c.dcm",
        SequenceOfUltrasoundRegions=[region(0, 80), region(81, 900, PhysicalDeltaY=0.05)],
    )
    with pytest.raises(ValueError, match="2 tissue regions"):
        ub.io.read(two)
    second = ub.io.read(two, region=1)
    assert (second.spacing[0], second.geometry.width) == (0.5, 95)
    assert "past the image" in second.notes[0]


def test_video(tmp_path):
    recording = ub.io.read(write_video(tmp_path / "a.mp4"))
    assert np.abs(np.array(list(recording.frames), int) - FRAMES).mean() < 3
    np.testing.assert_array_equal(recording.frames[2], list(recording.frames)[2])
    np.testing.assert_allclose(recording.timestamps, [0, 0.04, 0.08])
    assert recording.spacing is None


def test_a_playlist_under_a_video_s_name_is_not_followed(tmp_path):
    write_video(tmp_path / "real.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(ValueError, match=r"list\.mp4"):
        ub.io.read(tmp_path / "list.mp4")


def test_arrays_stacks_and_folders(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES)
    assert_frames(ub.io.read(tmp_path / "a.npy"))
    np.save(tmp_path / "colour.npy", np.dstack([FRAMES[0]] * 3))
    np.testing.assert_array_equal(list(ub.io.read(tmp_path / "colour.npy").frames), FRAMES[:1])
    pages = [Image.fromarray(frame) for frame in FRAMES.astype("u2") * 257]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    assert_frames(ub.io.read(tmp_path / "a.tif"), FRAMES.astype("u2") * 257)
    (tmp_path / "folder").mkdir()
    for number, frame in zip((2, 10, 100), FRAMES, strict=True):
        Image.fromarray(frame).convert("RGB").save(tmp_path / f"folder/f{number}.png")
    assert_frames(ub.io.read(tmp_path / "folder"))


WRITERS = {
    "a.mha": write_plus,
    "a.nrrd": write_plus,
    "a.dcm": write_dicom,
    "a.mp4": write_video,
    "a.npy": lambda path: np.save(path, FRAMES),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("share", [0, 0.003, 0.5, 0.9])
def test_a_truncated_file_is_named(tmp_path, name, share):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"cannot read .*{name}"):
        list(ub.io.read(path).frames)


def test_memory_does_not_grow_with_a_compressed_recording(tmp_path):
    recording = ub.io.read(
        write_plus(tmp_path / "a.mha", frames=np.tile(FRAMES[:1, :64, :64], (10_000, 1, 1)))
    )
    tracemalloc.start()
    count = sum(1 for _ in recording.frames)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000
    assert peak < 2e6


def test_real_sequences_match_simpleitk():
    folder = real_data("plus")
    for path in folder.glob("*.mha"):
        if "Rf" in path.name:
            with pytest.raises(ValueError, match="RF data"):
                ub.io.read(path)
            continue
        expected = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))
        np.testing.assert_array_equal(
            list(ub.io.read(path).frames), expected.reshape(-1, *expected.shape[-2:])
        )
    pair = (ub.io.read(folder / f"NwirePhantomFreehand.igs.{kind}") for kind in ("mha", "nrrd"))
    np.testing.assert_array_equal(*(list(recording.frames) for recording in pair))
    assert ub.io.read(folder / "ColorNrrdSample.igs.nrrd").frames[0].shape == (648, 1152)
    bone = ub.io.read(
        folder / "BoneUltrasound_L14.igs.mha", folder / "BoneUltrasound_L14_config.xml"
    )
    assert bone.spacing == pytest.approx((0.0854, 0.0854), abs=1e-4)
    assert np.isfinite(bone.poses).all()


def test_real_dicom():
    folder = real_data("dicom")
    plain, packed = (
        ub.io.read(folder / name) for name in ("OBXXXX1A.dcm", "OBXXXX1A_rle_2frame.dcm")
    )
    np.testing.assert_array_equal(plain.frames[0], packed.frames[0])
    assert plain.frames[0].max() > 240
    assert plain.spacing == pytest.approx((0.262, 0.262), abs=1e-3)
    for name, options in (
        ("US1_J2KR.dcm", {}),
        ("color-pl.dcm", {}),
        ("gdcm-US-ALOKA-16.dcm", {"region": 1}),
    ):
        (frame,) = ub.io.read(folder / name, **options).frames
        assert (frame.ndim, frame.dtype) == (2, np.uint8)
        assert frame.std() > 10
