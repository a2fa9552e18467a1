"""Scale and pose from files: the right millimetres, or a refusal."""

import shutil

import nrrd
import numpy as np
import pytest
from PIL import Image
from recordings import CALIBRATION, FRAMES, POSES, region, write_config, write_dicom, write_plus
from sweeps import (
    MATRIX_COLUMNS,
    WRITERS,
    as_plus,
    as_slicer_files,
    pick,
    random_sweep,
    shift,
    write_transforms,
)

import usbone_fast as ub
from usbone_fast.io.poses import poses_for
from usbone_fast.io.reader import find_recordings


def written(writer, folder, seed, **how):
    folder.mkdir(exist_ok=True)
    sweep = random_sweep(seed, **how)
    return sweep, writer(sweep, folder, np.random.default_rng(seed))


def posed_frames(recording, sweep):
    """Those that have a pose, each of which must put its marker where it is."""
    posed = []
    for index, frame in enumerate(recording.frames):
        placement = recording.placement(index)
        if placement.is_posed:
            ((row, column),) = np.argwhere(frame == 255)
            found = placement.matrix @ (column, row, 0, 1)
            np.testing.assert_allclose(found[:3], sweep.points[index], atol=1e-6)
            np.testing.assert_allclose(placement.spacing, sweep.spacings[index])
            posed.append(index)
    return posed


@pytest.mark.parametrize("writer", WRITERS)
def test_a_sweep_gives_its_points_however_it_is_written(tmp_path, writer):
    for seed in range(90 if writer is as_plus else 30):
        sweep, arguments = written(writer, tmp_path / str(seed), seed)
        recording = ub.io.read(**arguments)
        kept = [index for index in range(len(sweep.frames)) if index not in sweep.lost]
        assert posed_frames(recording, sweep) == kept, seed
        assert recording.space in (sweep.space, "World")
        if recording.spacing is not None:
            np.testing.assert_allclose(sweep.spacings[kept], [recording.spacing] * len(kept))


@pytest.mark.parametrize("writer", WRITERS)
def test_a_wrong_option_or_a_missing_line_never_moves_a_point(tmp_path, writer):
    for seed in range(100, 125):
        sweep, arguments = written(writer, tmp_path / str(seed), seed)
        random = np.random.default_rng(seed)
        arguments |= pick(
            random, [{"spacing": (0.5, 0.5)}, {"spacing": (0.2, 0.2)}, {"config": None}]
        )
        if poses := arguments.get("poses"):
            lines = poses.read_text().splitlines()
            lines[random.integers(1, len(lines))] = pick(random, ["", "," * 15])
            poses.write_text("\n".join(lines))
        try:
            recording = ub.io.read(**arguments)
        except ValueError:
            continue
        assert set(posed_frames(recording, sweep)).isdisjoint(sweep.lost)


def test_a_crop_is_no_calibration_and_two_crops_are_refused(tmp_path):
    sweep, arguments = written(as_plus, tmp_path, 0, chain="probe", crop="recorded")
    bare = ub.io.read(arguments["path"])
    assert (bare.spacing, bare.spacings, bare.poses) == (None, None, None)
    assert bare.no_scale.index("--config") < bare.no_scale.index("--spacing")
    other = ("ImageToImageFull", shift(99, 1)), ("ImageFullToProbe", sweep.fixed["ImageToProbe"])
    write_transforms(arguments["config"], *other)
    with pytest.raises(ValueError, match="records a crop"):
        ub.io.read(**arguments)


def test_where_the_depth_changes_there_is_no_one_spacing(tmp_path):
    scales = [np.diag([step, step, step, 1]) for step in (0.1, 0.25, 0.1)]
    fields = {}
    for i, scale in enumerate(scales):
        fields[f"Seq_Frame{i:04}_ImageToTransducerTransform"] = " ".join(map(str, scale.ravel()))
        fields[f"Seq_Frame{i:04}_ImageToTransducerTransformStatus"] = "OK"
    recording = ub.io.read(write_plus(tmp_path / "a.mha", **fields))
    assert (recording.spacing, recording.poses) == (None, None)
    assert [recording.placement(i).spacing[0] for i in range(3)] == [0.1, 0.25, 0.1]
    with pytest.raises(ValueError, match="spacing is required"):
        ub.Segmenter()(recording.frames[0], recording.spacing)


def test_a_frame_whose_tracker_is_lost_keeps_its_calibration(tmp_path):
    lost = {f"Seq_Frame{i:04}_ProbeToTrackerTransformStatus": "MISSING" for i in range(3)}
    recording = ub.io.read(write_plus(tmp_path / "a.mha", **lost), write_config(tmp_path / "c.xml"))
    assert recording.spacing == pytest.approx((0.2, 0.2))
    assert recording.placement(0).reason == "its pose is invalid"


def test_a_given_spacing_never_disagrees_with_a_pose(tmp_path):
    path, config = write_plus(tmp_path / "a.mha"), write_config(tmp_path / "c.xml")
    assert ub.io.read(path, config, 0.21).spacing == pytest.approx((0.2, 0.2))
    with pytest.raises(ValueError, match=r"0.2 x 0.2 mm.*against 0.3 x 0.3"):
        ub.io.read(path, config, 0.3)


@pytest.mark.parametrize(
    "second", [[("ImageToProbe", CALIBRATION @ shift(9, 0))], [("ProbeToImage", np.eye(4))]]
)
def test_two_calibrations_are_refused(tmp_path, second):
    config = write_transforms(tmp_path / "c.xml", ("ImageToProbe", CALIBRATION), *second)
    with pytest.raises(ValueError, match="given twice"):
        ub.io.read(write_plus(tmp_path / "a.mha"), config)


def test_a_configuration_that_contradicts_the_file_s_poses_is_refused(tmp_path):
    fields = {}
    for i, pose in enumerate(POSES):
        fields[f"Seq_Frame{i:04}_ImageToReferenceTransform"] = " ".join(map(str, pose.ravel()))
        fields[f"Seq_Frame{i:04}_ImageToReferenceTransformStatus"] = "OK"
    path = write_plus(tmp_path / "a.mha", **fields)
    np.testing.assert_allclose(ub.io.read(path, write_config(tmp_path / "c.xml")).poses, POSES)
    moved = write_transforms(tmp_path / "c.xml", ("ImageToProbe", shift(3, 0) @ CALIBRATION))
    with pytest.raises(ValueError, match="up to 3 mm apart"):
        ub.io.read(path, moved)


def test_a_scale_of_1_is_none(tmp_path):
    assert ub.io.read(write_dicom(tmp_path / "a.dcm", PixelSpacing=[1, 1])).spacing is None
    rigid = write_transforms(tmp_path / "c.xml", ("ImageToProbe", shift(1, 2)))
    path, poses = write_plus(tmp_path / "a.mha"), table(tmp_path, "", [("", shift(0, 0, 1))] * 3)
    for recording in (ub.io.read(path, rigid), ub.io.read(path, poses=poses)):
        assert (recording.spacing, recording.poses) == (None, None)
        assert "no calibration" in recording.no_scale
    assert ub.io.read(path, rigid, 0.2).poses is None
    with pytest.raises(ValueError, match=r"must take \(column, row, 0, 1\)"):
        ub.io.read(path, spacing=0.2, poses=poses)


@pytest.mark.parametrize(("step", "is_scale"), [(0.3528, False), (0.264583, False), (0.265, True)])
def test_a_screen_s_dots_per_inch_are_no_scale(tmp_path, step, is_scale):
    recording = ub.io.read(write_dicom(tmp_path / "a.dcm", PixelSpacing=[step, step]))
    assert recording.spacing == ((step, step) if is_scale else None)


@pytest.mark.parametrize(("unit", "spacing"), [("cm", 0.2), ("millimeter", 0.02), ("pixel", None)])
def test_the_unit_of_a_nrrd_spacing(tmp_path, unit, spacing):
    header = {"spacings": [0.02, 0.02, np.nan], "units": [unit, unit, ""]}
    nrrd.write(str(tmp_path / "a.nrrd"), FRAMES.T, header | {"encoding": "raw"})
    assert ub.io.read(tmp_path / "a.nrrd").spacing == (spacing and pytest.approx((spacing,) * 2))


@pytest.mark.parametrize(("right", "bottom"), [(350, 380), (120, 250)])
def test_a_dicom_picture_that_may_be_shrunk_has_no_scale(tmp_path, right, bottom):
    regions = [region(right=right, RegionLocationMaxY1=bottom)]
    path = write_dicom(tmp_path / "a.dcm", SequenceOfUltrasoundRegions=regions)
    recording = ub.io.read(path)
    assert (recording.spacing, recording.geometry) == (None, None)
    assert "shrunk" in recording.no_scale


def table(folder, columns, rows):
    """Each row is its first cells, ending with a comma, and a matrix or None."""
    lines = [
        start + ("," * 15 if matrix is None else ",".join(map(str, matrix.ravel())))
        for start, matrix in rows
    ]
    (folder / "poses.csv").write_text("\n".join([columns + MATRIX_COLUMNS, *lines]))
    return folder / "poses.csv"


@pytest.mark.parametrize(
    ("columns", "rows", "cause"),
    [
        ("", [("", POSES[0]), ("", None), ("", POSES[2])], "3 frames and 2 poses"),
        ("nr,", [("0,", POSES[0]), ("2,", POSES[2])], "add a column 'frame'"),
        ("nr,", [(f"{i},", POSES[i]) for i in (2, 0, 1)], "order of its column 'nr'"),
        ("frame,", [(f"{i + 1},", POSES[i]) for i in range(3)], "counted from 0"),
        ("frame,", [("0.5,", POSES[0])], "whole number"),
        ("frame,", [("0,", POSES[0]), ("0,", POSES[1])], "row 3: .* another pose"),
        ("image,", [("a.npy,", POSES[0])], "3 frames and 1 poses"),
    ],
)
def test_rows_that_cannot_be_paired_are_refused(tmp_path, columns, rows, cause):
    np.save(tmp_path / "a.npy", FRAMES)
    with pytest.raises(ValueError, match=cause):
        ub.io.read(tmp_path / "a.npy", poses=table(tmp_path, columns, rows))


def test_a_row_that_is_missing_or_not_ok_gives_no_pose(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES)
    rows = [("2,OK,", POSES[2]), ("0,MISSING,", POSES[0])]
    recording = ub.io.read(tmp_path / "a.npy", poses=table(tmp_path, "Frame Index,Status,", rows))
    np.testing.assert_array_equal(recording.poses, [POSES[0] * np.nan] * 2 + [POSES[2]])


def test_a_row_belongs_to_one_file(tmp_path):
    files = [tmp_path / "scans/a/1.png", tmp_path / "scans/b/1.png"]
    own, other = poses_for(table(tmp_path, "image,", [("a/1.png,", POSES[0])]), files)
    assert (list(own.by_frame), other.by_frame) == ([0], {})
    with pytest.raises(ValueError, match="fits both"):
        poses_for(table(tmp_path, "image,", [("1.png,", POSES[0])]), files)
    files[0].parent.mkdir(parents=True)
    beside, other = poses_for(table(files[0].parent, "image,", [("1.png,", POSES[0])]), files)
    assert (list(beside.by_frame), other.by_frame) == ([0], {})
    files[0].touch()
    with pytest.raises(ValueError, match="no row"):
        poses_for(files[0].parent / "poses.csv", files[1:])


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1,234.5", 1234.5), ("-1.234,5", -1234.5), ("1\u00a0234,5", 1234.5), ("1,234", None)],
)
def test_thousands_are_read_only_where_they_are_certain(tmp_path, cell, value):
    path = table(tmp_path, "", [("", CALIBRATION)])
    path.write_text(path.read_text().replace("50.0", f'"{cell}"'), encoding="utf-8")
    if value is None:
        with pytest.raises(ValueError, match="m13, '1,234', may be thousands"):
            poses_for(path, [tmp_path])
    else:
        assert poses_for(path, [tmp_path])[0].by_frame[0][1, 3] == value


def test_thousands_of_files_of_one_name_are_paired(tmp_path):
    rows = [(f"{i}/image.png,", CALIBRATION @ shift(i, 0)) for i in range(2000)]
    files = [tmp_path / f"scans/{i}/image.png" for i in range(2000)]
    paired = poses_for(table(tmp_path, "image,", rows[::-1]), files)
    np.testing.assert_allclose([poses.by_frame[0] for poses in paired], [row[1] for row in rows])


def test_slicer_s_transforms_go_only_with_their_own_images(tmp_path):
    sweep, arguments = next(
        found
        for seed in range(20)
        if (found := written(as_slicer_files, tmp_path / str(seed), seed))[1]["poses"] is None
    )
    path = arguments["path"]
    assert find_recordings(path.parent) == [path]
    other_day = shutil.copy(path, path.with_name("Day2-Image.seq.nrrd"))
    assert ub.io.read(other_day).poses is None
    assert posed_frames(ub.io.read(path), sweep)
    shutil.copy(path, path.with_name("Day1-Other.seq.nrrd"))
    assert "give one with --poses" in ub.io.read(path).notes[0]
    Image.fromarray(FRAMES[0]).save(tmp_path / "a.png")
    with pytest.raises(ValueError, match="has the time of one of its frames"):
        ub.io.read(tmp_path / "a.png", poses=next(path.parent.glob("*.mha")))
